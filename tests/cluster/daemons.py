"""Starts, finds and stops the cluster's daemons."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request

import psutil

from .install import HOME, HOST, ClusterError, install, java_home, missing_requirement

DAEMONS = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
    "historyserver": "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer",
}
NAMENODE_URL = f"http://{HOST}:9870"
RESOURCEMANAGER_URL = f"http://{HOST}:8088"
HISTORY_URL = f"http://{HOST}:19888"
PIDS = HOME / "daemons.json"
START_SECONDS = 180


def environment():
    """The variables that make `hadoop` and `-r hadoop` use this cluster."""
    return {
        "HADOOP_HOME": str(HOME),
        "HADOOP_CONF_DIR": str(HOME / "etc/hadoop"),
        "JAVA_HOME": java_home(),
        "PATH": f"{HOME / 'bin'}:{os.environ['PATH']}",
    }


def is_up():
    return len(_living_daemons()) == len(DAEMONS)


def up(**versions):
    """Starts an empty cluster, unless one is running."""
    if reason := missing_requirement():
        raise ClusterError(reason)
    if is_up():
        return
    down()
    install(**versions)
    try:
        if _launch("format", DAEMONS["namenode"], "-format").wait():
            raise _failure("format", "failed")
        started = {name: _launch(name, main_class) for name, main_class in DAEMONS.items()}
        PIDS.write_text(json.dumps({daemon.pid: daemon.create_time() for daemon in started.values()}))
        _wait_until_ready(started)
    except BaseException:
        down()
        raise


def down():
    """Stops the daemons that `up` started, and their containers."""
    daemons = _living_daemons()
    processes = daemons + [child for daemon in daemons for child in daemon.children(recursive=True)]
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()  # the data is thrown away, so there is nothing to flush
    psutil.wait_procs(processes, timeout=5)
    PIDS.unlink(missing_ok=True)


def get_json(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=10) as reply:
        return json.load(reply)


def _living_daemons():
    living = []
    for pid, started in json.loads(PIDS.read_text()).items() if PIDS.exists() else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(pid))
            # The start time tells our daemon from a stranger that has since been given its id.
            if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def _launch(name, *arguments):
    variables = environment() | {
        "PATH": os.defpath,
        "LD_PRELOAD": str(HOME / "loopback.so"),
        "LANG": "C.UTF-8",
    }
    with open(HOME / f"logs/{name}.log", "wb") as log:
        return psutil.Popen(
            [HOME / "bin/hadoop", *arguments],
            env=variables,
            cwd=HOME,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _wait_until_ready(started):
    state = f"{NAMENODE_URL}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
    metrics = f"{RESOURCEMANAGER_URL}/ws/v1/cluster/metrics"
    checks = {
        "datanode": lambda: get_json(state)["beans"][0]["NumLiveDataNodes"],
        "nodemanager": lambda: get_json(metrics)["clusterMetrics"]["activeNodes"],
        "historyserver": lambda: get_json(f"{HISTORY_URL}/ws/v1/history/info"),
    }
    deadline = time.monotonic() + START_SECONDS
    for awaited, check in checks.items():
        while True:
            for name, daemon in started.items():
                if daemon.poll() is not None:
                    raise _failure(name, "stopped")
            with contextlib.suppress(OSError, LookupError):
                if check():
                    break
            if time.monotonic() > deadline:
                raise _failure(awaited, f"was not ready after {START_SECONDS} s")
            time.sleep(0.5)


def _failure(name, what):
    log = HOME / f"logs/{name}.log"
    return ClusterError(f"{name} {what}. The end of {log}:\n{log.read_text()[-3000:]}")
