"""Usage: check.py FOLDER. Compares the results dumped there with an f64 NumPy reference."""

import functools
import pathlib
import sys

import numpy as np

from common import Problem, normal

# Relative L2 error. In f32 a few ReLUs near zero flip, which moves the gradient.
TOLERANCE = 1e-3
BF16_TOLERANCE = 5e-2
# Here JAX's plain formulas are the reference.
FUSED = ("sampler_passes", "mixture_grad", "lookup_forward", "lookup_backward")


def activations(params, x):
    hs = [np.float64(x)]
    for w, b in params[:-1]:
        hs.append(np.maximum(hs[-1] @ w + b, 0))
    return hs, hs[-1] @ params[-1][0] + params[-1][1]


@functools.lru_cache(1)
def gradient(shape):
    p = Problem(shape)
    theta = np.float64(p.theta)
    params, z = p.split(theta), 1 + p.c * theta**2
    hs, f = activations(params, p.x)
    delta, g = p.y[:, None] - f, -4 * p.c * theta / z
    value = -0.5 * (delta**2).sum() - 2 * np.log(z).sum()
    for (w, _), (gw, gb), h in reversed(list(zip(params, p.split(g), hs))):
        gw += h.T @ delta
        gb += delta.sum(0)
        delta = delta @ w.T * (h > 0)
    return value, g


@functools.lru_cache(1)
def last_prediction(job, shape, draws):
    p = Problem(shape)
    params = p.split(np.float64(p.theta) * (1 + 1e-4 * (draws - 1)))
    return activations(params, p.x if job == "predict" else p.x[:1])[1]


@functools.lru_cache(1)
def square_layer(job, shape):
    n, _, width, _ = map(int, shape.split(","))
    p = Problem(f"{n},{width},{width},1")
    (w, b), x = p.split(np.float64(p.theta))[0], np.maximum(np.float64(p.x), 0)
    if job == "layer_forward":
        return [np.maximum(x @ w + b, 0)]
    dy = normal(7, n * width).reshape(n, width)
    return [x.T @ dy, dy.sum(0), dy @ w.T * (x > 0)]


def error(path):
    """The largest relative error among the parts of one dump."""
    job, shape, peer = path.name.split("@")
    got = np.float64(np.fromfile(path, np.float32))
    if job == "grad":
        parts = gradient(shape)
        if peer == "numpyro":  # Its value includes constants.
            got, parts = got[1:], parts[1:]
    elif job in FUSED:
        parts = [np.fromfile(min(path.parent.glob(f"{job}@{shape}@jax*")), np.float32)]
    elif job.startswith("layer"):
        parts = square_layer(job, shape)
    else:
        got, parts = got[:-1], [last_prediction(job, shape, got[-1])]
    pieces = np.split(got, np.cumsum([part.size for part in parts])[:-1])
    norm, tiny = np.linalg.norm, np.finfo(float).tiny
    return np.max([norm(a - b.ravel()) / (norm(b) + tiny) for a, b in zip(pieces, parts)])


def main(folder):
    paths = sorted(folder.iterdir())
    if not paths:
        sys.exit(f"{folder} holds no results")
    failed = False
    for path in paths:
        size = error(path)
        agrees = size < (BF16_TOLERANCE if "bf16" in path.name else TOLERANCE)
        failed |= not agrees
        verdict = "ok" if agrees else "MISMATCH"
        print(*path.name.split("@"), f"{size:.1e}", verdict, sep="\t")
    sys.exit(int(failed))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
