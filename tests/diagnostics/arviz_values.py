"""Prints the table of ArviZ's results in mixing.rs, for the same chains."""

import math

import arviz
import numpy as np


def autoregressive(chains, length, memory, change=lambda chain, draw: draw):
    state, rows = 1, []
    for chain in range(chains):
        value, row = 0.0, []
        for _ in range(length):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            value = memory * value + (state >> 11) / 2**53 - 0.5
            row.append(change(chain, value))
        rows.append(row)
    return np.array(rows)


CASES = {
    "independent": autoregressive(4, 250, 0.0),
    "slow": autoregressive(4, 1000, 0.95),
    "antithetic": autoregressive(2, 200, -0.7),
    "odd length": autoregressive(3, 101, 0.5),
    "shortest": autoregressive(4, 4, 0.0),
    "shifted": autoregressive(8, 64, 0.5, lambda chain, draw: draw + 0.3 * chain),
    "scaled": autoregressive(4, 200, 0.2, lambda chain, draw: draw * 3**chain),
    "tied": autoregressive(4, 100, 0.6, lambda _, draw: math.floor(3 * draw)),
    "heavy": autoregressive(4, 300, 0.3, lambda _, draw: 1 / draw),
}

for name, draws in CASES.items():
    results = [arviz.rhat(draws), *(arviz.ess(draws, method=kind) for kind in ("bulk", "tail"))]
    print(name, [float(f"{result:.9g}") for result in results])
