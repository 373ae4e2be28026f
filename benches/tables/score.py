"""Scores the `fit` command beside five peers, on one thread. See docs/measurements/accuracy.md.

Usage: OMP_NUM_THREADS=1 python -W ignore score.py FIT TABLE.csv ...

A table's last column is its target. Each score goes to the standard error as it comes.
"""

import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import peers
from peers import LEVELS

PEERS = {
    own.__name__: own for own in (peers.ridge, peers.forest, peers.catboost, peers.gp, peers.bart)
}


def heavytail(command, method, x, y, test):
    with tempfile.TemporaryDirectory() as folder:
        train, new = Path(folder, "train.csv"), Path(folder, "new.csv")
        x[~test].assign(target=y).to_csv(train, index=False)
        x[test].to_csv(new, index=False)
        call = [command, train, "--predict", new, "--method", method, "--threads", "1"]
        call += ["--quantiles", ",".join(map(str, LEVELS))]
        out = pd.read_csv(io.BytesIO(subprocess.run(call, capture_output=True, check=True).stdout))
    return out["mean"].to_numpy(), out.filter(regex="^q0").to_numpy()


def cpu_seconds():
    return sum(os.times()[:4])


def score(method, x, y):
    """Fold k tests on the rows whose number is k modulo 5. A method may give its own time."""
    rows = len(y)
    tests = [
        np.arange(rows) % 5 == fold for fold in range(5 if rows < 400 else 2 if rows < 2500 else 1)
    ]
    start = cpu_seconds()
    results = [method(x, y[~test], test) for test in tests]
    if results[0] is None:
        return None
    means, quantiles, *times = zip(*results)
    seconds = sum(times[0]) if times else max(cpu_seconds() - start, 0.01)
    targets = np.concatenate([y[test] for test in tests])
    errors = targets[:, None] - np.concatenate(quantiles)
    return {
        "crps": 2 * np.mean(errors * (LEVELS - (errors < 0))),
        "rmse": np.sqrt(np.mean((targets - np.concatenate(means)) ** 2)),
        "coverage": np.mean((errors[:, 0] >= 0) & (errors[:, -1] <= 0)),
        "seconds": seconds / len(tests),
    }


def main(command, *paths):
    methods = {name: partial(heavytail, command, name) for name in ("mcmc", "vb")} | PEERS
    scores = []
    for path in map(Path, paths):
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        for name, method in methods.items():
            if own := score(method, table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)):
                scores.append({"table": path.stem, "method": name, **own})
                print(*scores[-1].values(), sep="\t", file=sys.stderr)

    scores = pd.DataFrame(scores).set_index(["table", "method"])
    best = scores.query("method in @PEERS.keys()").groupby("table").min()
    for key in "crps", "rmse":
        scores[key] = scores[key].div(best[key], level="table")
    by_method = scores.groupby("method", sort=False)
    summary = by_method[["crps", "rmse", "seconds"]].agg(lambda own: np.exp(np.log(own).mean()))
    worst = {"worst_crps": by_method.crps.max(), "least_coverage": by_method.coverage.min()}
    print(scores.query("method not in @PEERS.keys()").unstack().round(2).to_string())
    print(summary.assign(**worst, tables=by_method.size()).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
