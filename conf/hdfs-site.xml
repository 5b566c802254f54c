<?xml version="1.0"?>
<!-- HDFS with one datanode. -->
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.namenode.http-address</name><value>${cluster.host}:9870</value></property>
  <property><name>dfs.datanode.hostname</name><value>${cluster.host}</value></property>
  <property><name>dfs.datanode.address</name><value>${cluster.host}:9866</value></property>
  <property><name>dfs.datanode.http.address</name><value>${cluster.host}:9864</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>${cluster.host}:9867</value></property>
</configuration>
