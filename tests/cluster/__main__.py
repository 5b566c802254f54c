"""python -m tests.cluster up | env | down"""

import argparse
import shlex
import sys

from . import ClusterError, down, environment, is_up, up


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cluster", description="A one-node Hadoop cluster.")
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("up", help="start an empty cluster, unless one is running")
    start.add_argument("--hadoop", metavar="VERSION", help="for the daemons, in place of the one in pom.xml")
    start.add_argument("--streaming", metavar="VERSION", help="the same for the Streaming jar")
    commands.add_parser("env", help="print the shell exports that make -r hadoop use it")
    commands.add_parser("down", help="stop it")
    options = parser.parse_args()

    if options.command == "up":
        up(hadoop=options.hadoop, streaming=options.streaming)
        print('The cluster is up. To use it: eval "$(python -m tests.cluster env)"', file=sys.stderr)
    elif options.command == "down":
        down()
    elif is_up():
        for name, value in environment().items():
            print(f"export {name}={shlex.quote(value)}")
    else:
        raise ClusterError("the cluster is not running; start it with `python -m tests.cluster up`")


try:
    main()
except ClusterError as error:
    sys.exit(f"error: {error}")
