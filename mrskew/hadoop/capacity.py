"""Asks YARN how many reducers the cluster can run at once."""

import json
import urllib.request
from contextlib import suppress

from .site import Site, resourcemanager_urls

SLOTS_IF_UNKNOWN = 32


def reducer_slots(site: Site) -> int:
    stated = site.get("mapreduce.reduce.memory.mb", "")
    reducer_mb = max(1, int(stated)) if stated.isdecimal() else 1024
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for url in resourcemanager_urls(site):
        with (
            suppress(OSError, ValueError, KeyError),
            opener.open(f"{url}/ws/v1/cluster/metrics", timeout=5) as reply,
        ):
            # One container goes to the application master.
            return max(1, json.load(reply)["clusterMetrics"]["totalMB"] // reducer_mb - 1)
    return SLOTS_IF_UNKNOWN
