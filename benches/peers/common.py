"""The shared problem, timer and TSV output. rust/src/common.rs mirrors this file."""

import os
import sys
import time
from itertools import pairwise

import numpy as np

BATCH, DRAWS, LR = 128, 200, 1e-4
SIZES = (10_000, 1_000_000)
MAX_DRAWN_WEIGHTS = 500_000_000  # In all draws together: 2 GB.
SECONDS = float(os.environ.get("PEERS_SECONDS", "0.4"))
MAX_GFLOP = float(os.environ.get("PEERS_MAX_GFLOP", "20"))


def uniform(stream, count):
    """SplitMix64 of (stream, index), so that every language sees the same numbers."""
    u = np.uint64
    z = (np.arange(count, dtype=u) + u((stream << 32) + 1)) * u(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
    return (((z ^ (z >> u(31))) >> u(11)) + 0.5) / 2.0**53


def normal(stream, count):
    return np.sqrt(-2 * np.log(uniform(stream, count))) * np.cos(
        2 * np.pi * uniform(stream + 1, count)
    )


class Problem:
    """Flat parameters: per layer, row-major W[fan_in, fan_out], then the bias.

    log p = -sum((y - f(x))^2) / 2 - 2 sum(log1p(c theta^2)), with c = 1 / (3 scale^2).
    """

    def __init__(self, shape):
        self.shape = shape
        self.n, d, self.width, depth = map(int, shape.split(","))
        dims = [d] + [self.width] * depth + [1]
        self.layers = list(pairwise(dims))
        self.sizes = [s for i, o in self.layers for s in (i * o, o)]
        self.weights = sum(self.sizes[::2])
        sd = np.repeat([s for i, _ in self.layers for s in ((2 / i) ** 0.5, 0.1)], self.sizes)
        scale = sd * (0.5 + uniform(2, sd.size))
        f32 = np.float32
        self.theta = f32(sd * normal(0, sd.size))
        self.scale, self.c, self.rho = (
            f32(scale),
            f32(1 / (3 * scale**2)),
            f32(np.log(0.01 * scale)),
        )
        self.x, self.y = f32(normal(3, self.n * d)).reshape(-1, d), f32(normal(5, self.n))

    def pairs(self, parts):
        """[(W, b)] from a flat array split by self.sizes; leading axes are kept."""
        return [
            (w.reshape(*w.shape[:-1], *io), b)
            for w, b, io in zip(parts[::2], parts[1::2], self.layers)
        ]

    def split(self, flat):
        return self.pairs(np.split(flat, np.cumsum(self.sizes)[:-1], axis=-1))

    def draws(self, rows):
        """DRAWS stacked parameter sets, or fewer where they would take too much time or memory."""
        affordable = min(MAX_GFLOP * 1e9 / (2 * rows), MAX_DRAWN_WEIGHTS) / self.weights
        gain = np.float32(1 + 1e-4 * np.arange(int(np.clip(affordable, 2, DRAWS))))
        return [
            (gain[:, None, None] * w, gain[:, None, None] * b) for w, b in self.split(self.theta)
        ]


def best(call):
    """Best seconds per call over at least 3 samples of at least 5 ms, after a warm-up."""

    def sample(reps):
        start = time.perf_counter()
        for _ in range(reps):
            call()
        return (time.perf_counter() - start) / reps

    call()
    times = [sample(1)]
    reps, end = int(5e-3 / times[0]) + 1, time.perf_counter() + SECONDS
    while len(times) < 3 or time.perf_counter() < end:
        times.append(sample(reps))
    return min(times)


def report(peer, job, shape, seconds, flop=None):
    """The last column is GFLOP/s, or ns for each weight or row where the shape is their count."""
    rate = flop / seconds / 1e9 if flop else seconds * 1e9 / shape
    print(f"{peer}\t{job}\t{shape}\t{seconds * 1e6:.3f}\t{rate:.3f}", flush=True)


def dump(peer, job, shape, *arrays):
    """Save a timed function's result for check.py, if PEERS_DUMP names a folder."""
    if folder := os.environ.get("PEERS_DUMP"):
        name = f"{job}@{shape}@{peer.replace('/', '+')}"
        np.concatenate([np.asarray(a, np.float32).ravel() for a in arrays]).tofile(
            os.path.join(folder, name)
        )


def elementwise_inputs(size):
    return np.float32(normal(0, size)), np.float32(1 / (3 * (0.5 + uniform(2, size)) ** 2))


def main(jobs):
    """Usage: SCRIPT job,job,... n,d,width,depth ..."""
    names = sys.argv[1].split(",")
    for shape in sys.argv[2:]:
        problem = Problem(shape)
        for name in names:
            if name in jobs and name != "elementwise" and (name != "vb_step" or problem.n >= BATCH):
                jobs[name](problem)
    if "elementwise" in names and "elementwise" in jobs:
        for size in SIZES:
            jobs["elementwise"](size)
