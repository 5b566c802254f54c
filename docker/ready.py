"""Exits with 0 if a cluster can run jobs, or says what it waits for: ready.py MASTER WORKERS"""

import json
import sys
import urllib.request


def get_json(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=10) as reply:
        return json.load(reply)


def awaited(master, workers):
    """What is not ready yet, or None."""

    def datanodes():
        info = get_json(f"http://{master}:9870/jmx?qry=Hadoop:service=NameNode,name=NameNodeInfo")["beans"][0]
        nodes = json.loads(info["LiveNodes"]).values()
        return not info["Safemode"] and sum(node["capacity"] > 0 for node in nodes) >= workers

    def node_managers():
        metrics = get_json(f"http://{master}:8088/ws/v1/cluster/metrics")
        return metrics["clusterMetrics"]["activeNodes"] >= workers

    def history_server():
        return get_json(f"http://{master}:19888/ws/v1/history/info")

    for check in (datanodes, node_managers, history_server):
        try:
            if check():
                continue
        except (OSError, LookupError, ValueError):
            pass
        return "the " + check.__name__.replace("_", " ")
    return None


if __name__ == "__main__":
    sys.exit(awaited(sys.argv[1], int(sys.argv[2])))
