#!/bin/bash
# Runs one machine's daemons until any of them stops: entrypoint [master] [worker]
set -euo pipefail
home=$(dirname "$(dirname "$0")")
node=${CLUSTER_NODE:-$HOSTNAME}
export HADOOP_CONF_DIR=$home/etc/hadoop HADOOP_OPTS=-Dcluster.node=$node
hadoop=$home/bin/hadoop package=org.apache.hadoop

trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
for role in "$@"; do
    case $role in
        master)
            [[ -d $home/data/$node/dfs/name ]] || "$hadoop" $package.hdfs.server.namenode.NameNode -format
            "$hadoop" $package.hdfs.server.namenode.NameNode &
            "$hadoop" $package.yarn.server.resourcemanager.ResourceManager &
            "$hadoop" $package.mapreduce.v2.hs.JobHistoryServer &
            ;;
        worker)
            "$hadoop" $package.hdfs.server.datanode.DataNode &
            "$hadoop" $package.yarn.server.nodemanager.NodeManager &
            ;;
        *)
            echo "entrypoint: a role is master or worker, not $role" >&2
            exit 2
            ;;
    esac
done
wait -n
