"""python -m tests.cluster up | env | down"""

import argparse
import math
import shlex
import sys

from . import ClusterError, Shape, down, environment, running, up
from .isolation import cores_of
from .shape import MOST_WORKERS


def positive(text):
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def speeds(text):
    if text.count(",") >= MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"at most {MOST_WORKERS} nodes")
    return tuple(map(positive, text.split(",")))


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.cluster", description="A Hadoop cluster for tests."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("up", help="start an empty cluster, unless it is running")
    start.add_argument("--speeds", type=speeds, default=(), help="uneven workers, as 1,0.5,0.33; needs root")
    start.add_argument("--link-mbit", type=positive, metavar="N", help="cap each uneven worker's link")
    start.add_argument("--hadoop", metavar="VERSION", help="for the daemons, in place of the one in pom.xml")
    start.add_argument("--streaming", metavar="VERSION", help="the same for the Streaming jar")
    commands.add_parser("env", help="print the shell exports that make -r hadoop use it")
    commands.add_parser("down", help="stop it, and remove its data")
    options = parser.parse_args()

    if options.command == "up":
        if options.link_mbit and not options.speeds:
            parser.error("--link-mbit goes with --speeds")
        shape = Shape(options.speeds, options.link_mbit)
        up(shape, hadoop=options.hadoop, streaming=options.streaming)
        for node, cores in cores_of(shape).items() if shape.speeds else ():
            print(f"{node} has {cores:.2f} of a core", file=sys.stderr)
        print('The cluster is up. To use it: eval "$(python -m tests.cluster env)"', file=sys.stderr)
    elif options.command == "down":
        down()
    elif shapes := running():
        for name, value in environment(shapes[0]).items():
            print(f"export {name}={shlex.quote(value)}")
    else:
        raise ClusterError("the cluster is not running; start it with `python -m tests.cluster up`")


try:
    main()
except (ClusterError, OSError) as error:
    sys.exit(f"error: {error}")
