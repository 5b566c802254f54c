<?xml version="1.0"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>${cluster.master}</value></property>
  <property><name>yarn.nodemanager.hostname</name><value>${cluster.node}</value></property>
  <property><name>yarn.nodemanager.address</name><value>${cluster.node}:8041</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property><name>yarn.nodemanager.log-dirs</name><value>${cluster.dir}/logs/${cluster.node}</value></property>

  <!-- The defaults assume the layout of Hadoop's tarball. -->
  <property><name>yarn.application.classpath</name><value>${cluster.dir}/etc/hadoop,${cluster.dir}/lib/*</value></property>
  <property><name>yarn.nodemanager.env-whitelist</name><value>JAVA_HOME,HADOOP_CONF_DIR,LANG,LD_PRELOAD,MRSKEW_TEST_NODE</value></property>
  <property><name>yarn.nodemanager.admin-env</name><value>PATH=${cluster.dir}/python/bin:/usr/bin:/bin</value></property>

  <property><name>yarn.nodemanager.resource.memory-mb</name><value>${cluster.node.mb}</value></property>
  <property><name>yarn.scheduler.minimum-allocation-mb</name><value>512</value></property>
  <property><name>yarn.nodemanager.container-monitor.enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.pmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name><value>99.5</value></property>

  <!-- Test jobs are short, so waiting for heartbeats would be most of their time. -->
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
</configuration>
