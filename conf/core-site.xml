<?xml version="1.0"?>
<!-- The test cluster. Starting it fills in the cluster.* variables of these files. -->
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://${cluster.host}:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>${cluster.dir}/data</value></property>
</configuration>
