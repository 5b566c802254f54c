"""Gives each node of the uneven cluster a network namespace, a CPU cap and a link cap.

The namespaces hang on a bridge in the master's, and have no route to anywhere else. All that is made here
has a name that says so, which lets `remove` work from what it finds and not from a record.
"""

import os
import shlex
from pathlib import Path

from .install import run
from .shape import SUBNET

PREFIX = "mrskew-node-"
HOST_LINK = "mrskew-host"
NAMESPACES = Path("/run/netns")
_IS_CGROUP_V2 = Path("/sys/fs/cgroup/cgroup.controllers").exists()
CGROUPS = Path("/sys/fs/cgroup" if _IS_CGROUP_V2 else "/sys/fs/cgroup/cpu")
_PERIOD = 100_000  # microseconds, as under Docker
_USABLE = 0.9  # of this machine's cores; the master and the client need the rest


def create(shape):
    hub = _name(shape.master)
    for node in shape.nodes:
        (CGROUPS / _name(node)).mkdir()
        run("ip", "netns", "add", _name(node))
        _ip(_name(node), "link set lo up")
    _ip(hub, "link add hub type bridge", f"address add {shape.master}/24 dev hub", "link set hub up")
    _plug_in(hub, None, HOST_LINK, f"{SUBNET}.254")
    for node in shape.workers:
        port = _plug_in(hub, _name(node), "eth0", node)
        for namespace, link in [(hub, port), (_name(node), "eth0")] if shape.link_mbit else ():
            cap = f"root tbf rate {shape.link_mbit:f}mbit burst 256kb latency 50ms"
            run("tc", "-n", namespace, "qdisc", "add", "dev", link, *cap.split())


def cores_of(shape):
    """Each worker's cap. None passes one core, so that a single task feels it."""
    scale = min(1 / max(shape.speeds), _USABLE * len(os.sched_getaffinity(0)) / sum(shape.speeds))
    return {node: speed * scale for node, speed in zip(shape.workers, shape.speeds)}


def cap(node, cores):
    """With None, it lifts the cap. A worker's weight puts it before the master and the client."""
    quota = cores and max(1000, round(cores * _PERIOD))
    if _IS_CGROUP_V2:
        (CGROUPS / "cgroup.subtree_control").write_text("+cpu")
        settings = {"max": f"{quota or 'max'} {_PERIOD}", "weight": 800 if cores else 100}
    else:
        settings = {"cfs_period_us": _PERIOD, "cfs_quota_us": quota or -1, "shares": 8192 if cores else 1024}
    for name, value in settings.items():
        (CGROUPS / _name(node) / f"cpu.{name}").write_text(str(value))


def inside(node, command, small_disk=None):
    """A command that runs `command` as the node. `small_disk` is a directory, and the megabytes it holds."""
    steps = [
        f"echo $$ > {CGROUPS / _name(node)}/cgroup.procs",
        f"echo {node} > /proc/sys/kernel/hostname",
    ]
    if small_disk:
        folder = shlex.quote(str(small_disk[0]))
        steps.append(f"mount -t tmpfs -o size={small_disk[1]}m tmpfs {folder}")
    entry = ["nsenter", f"--net={NAMESPACES / _name(node)}", "unshare", "--uts", "--mount"]
    return [*entry, "sh", "-ec", "; ".join([*steps, 'exec "$@"']), "sh", *command]


def leftovers():
    link = Path("/sys/class/net", HOST_LINK)
    return [*[link] * link.exists(), *NAMESPACES.glob(PREFIX + "*"), *CGROUPS.glob(PREFIX + "*")]


def remove():
    """The nodes' processes must have ended."""
    for path in leftovers():
        if path.parent == CGROUPS:
            path.rmdir()
        else:
            run("ip", "netns" if path.parent == NAMESPACES else "link", "delete", path.name)


def _plug_in(hub, namespace, link, address):
    port = "port" + address.rpartition(".")[2]
    _ip(namespace, f"link add {link} type veth peer name {port} netns {hub}")
    _ip(namespace, f"address add {address}/24 dev {link}", f"link set {link} up")
    _ip(hub, f"link set {port} master hub up")
    return port


def _ip(namespace, *commands):
    run("ip", *(["-n", namespace] if namespace else []), "-batch", "-", input="\n".join(commands))


def _name(node):
    return PREFIX + node.rpartition(".")[2]
