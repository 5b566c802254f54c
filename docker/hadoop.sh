#!/bin/sh
# Stands in for Hadoop's bin/hadoop, which is in none of the Maven artifacts.
home=$(dirname "$(dirname "$0")")
case $1 in
    fs) class=org.apache.hadoop.fs.FsShell ;;
    jar) class=org.apache.hadoop.util.RunJar ;;
    job) class=org.apache.hadoop.mapred.JobClient ;;
    version) class=org.apache.hadoop.util.VersionInfo ;;
    *) class=$1 ;;
esac
shift
export CLASSPATH="${HADOOP_CONF_DIR:-$home/etc/hadoop}:$home/lib/*"
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" "@$home/etc/jvm.options" -Xmx768m $HADOOP_OPTS "$class" "$@"
