import argparse
import sys

from benchmarks import against_stock, scaling, snapshots

parser = argparse.ArgumentParser(prog="bench", description="Compare with the stock bridge. Exits 1 on a missed target.")
parser.add_argument("--rounds", type=int, default=9, help="runs of each side (default 9)")
parser.add_argument("--scaling", action="store_true", help="instead, compare the usual size with ten times that")
parser.add_argument("--snapshots", action="store_true", help="instead, time /undo's snapshots in large projects")
arguments = parser.parse_args()
if arguments.rounds < 2:
    parser.error("--rounds must be 2 or more")
if arguments.scaling:
    scaling.run()
else:
    sys.exit(0 if (snapshots if arguments.snapshots else against_stock).run(arguments.rounds) else 1)
