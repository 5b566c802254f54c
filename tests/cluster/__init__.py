"""Real Hadoop clusters (HDFS, YARN, history server, Streaming) that only this machine can reach."""

from docker.ready import get_json

from .daemons import down, environment, kill, restart, running, started, up
from .install import missing_requirement
from .shape import ONE_NODE, ClusterError, Shape

__all__ = [
    "ONE_NODE",
    "ClusterError",
    "Shape",
    "down",
    "environment",
    "get_json",
    "kill",
    "missing_requirement",
    "restart",
    "running",
    "started",
    "up",
]
