<?xml version="1.0"?>
<!-- MapReduce on YARN, with a history server. -->
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.application.classpath</name><value>${cluster.dir}/lib/*</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>${cluster.master}:10020</value></property>
  <property><name>mapreduce.jobhistory.admin.address</name><value>${cluster.master}:10033</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>${cluster.master}:19888</value></property>
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>512</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-Xmx400m ${cluster.jvm.options}</value></property>
  <property><name>mapreduce.map.memory.mb</name><value>1024</value></property>
  <property><name>mapreduce.reduce.memory.mb</name><value>1024</value></property>
  <property><name>mapreduce.map.java.opts</name><value>-Xmx512m ${cluster.jvm.options}</value></property>
  <property><name>mapreduce.reduce.java.opts</name><value>-Xmx512m ${cluster.jvm.options}</value></property>

  <!-- Test jobs are short, so polling would be most of their time. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>200</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>200</value></property>
</configuration>
