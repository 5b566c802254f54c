<?xml version="1.0"?>
<configuration>
  <!-- One queue. Half of it may go to application masters, so that `mrskew profile` times nodes at once. -->
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.5</value></property>

  <!-- Locality: see docs/placement.md. A map waits for its own node while this many offers go by... -->
  <property><name>yarn.scheduler.capacity.node-locality-delay</name><value>40</value></property>
  <!-- ...and an offer is a heartbeat, not a turn of a loop that runs every few milliseconds. -->
  <property><name>yarn.scheduler.capacity.schedule-asynchronously.enable</name><value>false</value></property>
  <!-- One container for each heartbeat, so that the first node to call does not take a whole wave. -->
  <property><name>yarn.scheduler.capacity.per-node-heartbeat.multiple-assignments-enabled</name><value>false</value></property>
</configuration>
