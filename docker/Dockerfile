# One image for the master and the workers. Its context is the repository: see compose.yaml.
FROM debian:12

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless maven procps python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-17-openjdk-* /opt/java

ENV JAVA_HOME=/opt/java HADOOP_HOME=/opt/hadoop HADOOP_CONF_DIR=/opt/hadoop/etc/hadoop LANG=C.UTF-8
ENV PATH=/opt/mrskew/bin:/opt/hadoop/bin:$PATH

COPY conf /src/conf
COPY docker /src/docker
RUN /src/docker/install.sh /opt/hadoop && rm -rf /root/.m2

COPY . /src
RUN python3 -m venv /opt/mrskew && pip install --no-cache-dir /src

WORKDIR /src
ENTRYPOINT ["/opt/hadoop/bin/entrypoint"]
