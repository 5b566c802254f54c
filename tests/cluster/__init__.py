"""A real one-node Hadoop cluster (HDFS, YARN, history server, Streaming) that listens on loopback."""

from .daemons import down, environment, is_up, up
from .install import ClusterError, missing_requirement

__all__ = ["ClusterError", "down", "environment", "is_up", "missing_requirement", "up"]
