<?xml version="1.0"?>
<!-- YARN with one node manager. -->
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>${cluster.host}</value></property>
  <property><name>yarn.nodemanager.hostname</name><value>${cluster.host}</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property><name>yarn.nodemanager.log-dirs</name><value>${cluster.dir}/logs/userlogs</value></property>

  <!-- The defaults assume the layout of Hadoop's tarball. -->
  <property><name>yarn.application.classpath</name><value>${cluster.dir}/etc/hadoop,${cluster.dir}/lib/*</value></property>
  <property><name>yarn.nodemanager.env-whitelist</name><value>JAVA_HOME,HADOOP_CONF_DIR,LANG,LD_PRELOAD</value></property>
  <property><name>yarn.nodemanager.admin-env</name><value>PATH=${cluster.dir}/python/bin:/usr/bin:/bin</value></property>

  <!-- Room for an application master and three tasks. -->
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>4096</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name><value>99.5</value></property>

  <!-- Test jobs are short, so waiting for heartbeats would be most of their time. -->
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
</configuration>
