<?xml version="1.0"?>
<configuration>
  <property><name>dfs.replication</name><value>${cluster.replication}</value></property>
  <property><name>dfs.namenode.http-address</name><value>${cluster.master}:9870</value></property>
  <property><name>dfs.namenode.datanode.registration.ip-hostname-check</name><value>false</value></property>
  <!-- With so few nodes, passing over a busy one leaves a block a replica short. -->
  <property><name>dfs.namenode.redundancy.considerLoad</name><value>false</value></property>

  <!-- Nor is there a spare to take the place of one that dies in the middle of a write. -->
  <property><name>dfs.client.block.write.replace-datanode-on-failure.best-effort</name><value>true</value></property>
  <!-- Locality compares names, so this must equal yarn.nodemanager.hostname. -->
  <property><name>dfs.datanode.hostname</name><value>${cluster.node}</value></property>
  <property><name>dfs.datanode.address</name><value>${cluster.node}:9866</value></property>
  <property><name>dfs.datanode.http.address</name><value>${cluster.node}:9864</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>${cluster.node}:9867</value></property>
</configuration>
