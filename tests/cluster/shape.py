"""The two clusters: one node on loopback, and uneven nodes in network namespaces."""

import os
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrskew"
SUBNET = "198.18.77"  # of the range that is set aside for benchmarks
MOST_WORKERS = 16


class ClusterError(Exception):
    pass


@dataclass(frozen=True)
class Shape:
    speeds: tuple[float, ...] = ()  # of the workers; none for the one-node cluster
    link_mbit: float | None = None

    @property
    def home(self):
        return CACHE / ("uneven" if self.speeds else "cluster")

    @property
    def master(self):
        """Addresses serve as names, so that this machine can reach the nodes with no change to its hosts."""
        return f"{SUBNET}.1" if self.speeds else "localhost"

    @property
    def workers(self):
        return [f"{SUBNET}.{11 + number}" for number in range(len(self.speeds))] or [self.master]

    @property
    def nodes(self):
        return list(dict.fromkeys([self.master, *self.workers]))

    @property
    def namenode_url(self):
        return f"http://{self.master}:9870"

    @property
    def resourcemanager_url(self):
        return f"http://{self.master}:8088"

    @property
    def history_url(self):
        return f"http://{self.master}:19888"


ONE_NODE = Shape()
