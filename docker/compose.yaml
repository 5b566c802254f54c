# A master and three workers of different speeds: docker compose -f docker/compose.yaml up --detach --wait
# The cluster has no authentication and runs any code that it is sent, so ports are published on loopback only.
name: mrskew

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true

x-worker: &worker
  <<: *node
  command: [worker]
  depends_on: [master]

services:
  master:
    <<: *node
    hostname: master
    command: [master]
    ports:
      - "127.0.0.1:9870:9870" # namenode
      - "127.0.0.1:8088:8088" # resource manager
      - "127.0.0.1:19888:19888" # history server
    healthcheck:
      test: [CMD, python3, /src/docker/ready.py, master, "3"]
      interval: 5s
      retries: 60

  worker1:
    <<: *worker
    hostname: worker1
    cpus: 1

  worker2:
    <<: *worker
    hostname: worker2
    cpus: 0.5

  worker3:
    <<: *worker
    hostname: worker3
    cpus: 0.33
