"""Prints random shapes n,d,width,depth for run.sh, each size log-uniform over its range."""

import argparse
import math
import random

from common import BATCH

RANGES = [(1, 100_000), (1, 500), (3, 2048), (1, 15)]


def log_uniform(rng, low, high):
    return int(low * math.pow((high + 1) / low, rng.random()))


def gigaflop(n, d, width, depth):
    """The cost of a gradient, of the network or of its square layer, on at least one batch."""
    weights = width * max(d + (depth - 1) * width + 1, width)
    return 6e-9 * max(n, BATCH) * weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--max-gflop", type=float, default=10, help="of one gradient (10)")
    args = parser.parse_args()
    if not args.max_gflop >= 0.001:
        parser.error("--max-gflop must be at least 0.001")
    rng, shapes = random.Random(args.seed), []
    while len(shapes) < args.count:
        shape = [log_uniform(rng, *bounds) for bounds in RANGES]
        if gigaflop(*shape) <= args.max_gflop and shape not in shapes:
            shapes.append(shape)
            print(*shape, sep=",")


if __name__ == "__main__":
    main()
