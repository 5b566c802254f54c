<?xml version="1.0"?>
<!-- The Docker cluster and the test cluster. docker/install.sh fills in the cluster.* variables of these files. -->
<configuration>
  <!-- All but this one, which each machine's entry point sets for its daemons. -->
  <property><name>cluster.node</name><value>${cluster.master}</value></property>

  <property><name>fs.defaultFS</name><value>hdfs://${cluster.master}:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>${cluster.dir}/data/${cluster.node}</value></property>
</configuration>
