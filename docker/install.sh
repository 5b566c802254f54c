#!/bin/bash
# Lays out a Hadoop home from Maven's jars and conf/: install.sh DIRECTORY [MAVEN OPTIONS]
# The image and the test cluster are both made by this.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
home=$1
shift
jars=${CLUSTER_JARS:-$home/jars} # resolved only if it does not exist

mkdir -p "$home/bin" "$home/etc/hadoop"
if [[ ! -d $jars ]]; then
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$jars.unfinished" "$@"
    mv "$jars.unfinished" "$jars"
fi
ln -s "$jars" "$home/lib"
ln -s "$jars"/hadoop-streaming-*.jar "$home" # mrjob searches the home for it, and takes the shallowest
install "$here/hadoop.sh" "$home/bin/hadoop"
install "$here/entrypoint.sh" "$home/bin/entrypoint"

# Most of these JVMs live for seconds: start quickly rather than peak high.
options="-Djava.net.preferIPv4Stack=true -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
for package in io lang lang.reflect net util util.concurrent; do
    options+=" --add-opens=java.base/java.$package=ALL-UNNAMED"
done
options+=" ${CLUSTER_JVM_OPTIONS:-}"
echo "$options" >"$home/etc/jvm.options"

for template in "$here"/../conf/*; do
    text=$(<"$template")
    text=${text//'${cluster.dir}'/"$home"}
    text=${text//'${cluster.jvm.options}'/"$options"}
    text=${text//'${cluster.master}'/"${CLUSTER_MASTER:-master}"}
    text=${text//'${cluster.replication}'/"${CLUSTER_REPLICATION:-3}"}
    text=${text//'${cluster.node.mb}'/"${CLUSTER_NODE_MB:-1536}"} # an application master and one task
    echo "$text" >"$home/etc/hadoop/${template##*/}"
done

# Tasks get an interpreter with no packages, which proves that mrskew ships what they need.
"${CLUSTER_PYTHON:-python3}" -m venv --without-pip "$home/python"
