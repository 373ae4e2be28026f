"""JAX on the passes of benches/versus/fused.rs, by the plain formulas and with no guards."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from bench_jax import PEER, bailey, log_t3, time_call, time_steps
from common import LR, SIZES, dump, elementwise_inputs, normal, report, uniform

ROWS = (1_000, 100_000)
COLUMNS, HATS, LEVELS, UNITS = 8, 63, 20, 16


def normals(stream, *shape):
    return np.float32(normal(stream, np.prod(shape))).reshape(shape)


def sampler_passes(size):
    def step(state, scale, gradient):
        u, velocity, force, metric, squares, _ = state
        velocity = 0.9 * velocity + 0.1 * force
        u += 0.01 * metric * velocity
        rise = jnp.exp(u)
        sinh, cosh = (rise - 1 / rise) / 2, (rise + 1 / rise) / 2
        log_prior = log_t3(sinh, 1 / 3) + jnp.log(cosh).sum()
        total = (gradient * scale - 4 * sinh / (3 + sinh * sinh)) * cosh + sinh / cosh
        metric = jnp.minimum(metric, 30 / abs(total))
        force = total * metric
        sums = jnp.stack([velocity @ velocity, velocity @ force, force @ force, log_prior])
        return (u, velocity, force, metric, squares + total * total, scale * sinh), sums

    u, c = elementwise_inputs(size)
    state, consts = (
        (u, normals(7, size), 0 * u, c, 0 * u, 0 * u),
        ((3 * c) ** -0.5, normals(9, size)),
    )
    dump(PEER, "sampler_passes", size, jax.jit(step)(state, *consts)[1][:3])
    seconds = time_steps(step, state, (consts[0], 0 * u), max(1, 500_000 // size))
    report(PEER, "sampler_passes", size, seconds)


def vb_passes(size):
    def step(state, key, c, gradient):
        q, m, v, t, _ = state
        eps = lax.optimization_barrier(bailey(jax.random.fold_in(key, t), 3, size))
        noise = jnp.exp(q[1]) * eps
        w = q[0] + noise
        by_weight = gradient - 4 * c * w / (1 + c * w * w)
        g = (by_weight, by_weight * noise + 1)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.99 * v + 0.01 * g * g, v, g)
        divergence = log_t3(eps, 1 / 3) - q[1].sum() - log_t3(w, c)
        q = jax.tree.map(lambda q, m, v: q + LR * m / (jnp.sqrt(v) + 1e-8), q, m, v)
        return (q, m, v, t + 1, w), divergence

    w, c = elementwise_inputs(size)
    state = ((w, 0 * w - 3), (0 * w, 0 * w), (0 * w, 0 * w), np.int32(0), w)
    seconds = time_steps(step, state, (jax.random.key(0), c, 0 * w), max(1, 500_000 // size))
    report(PEER, "vb_passes", size, seconds)


def mixture(rows):
    def log_likelihood(settings, outputs, y):
        ln_scale, c1, c2, ln_w1, ln_w2, b1, b2 = settings
        f, g, a1, d, a2 = outputs
        scale = 0.01 + jnp.exp(ln_scale + g)
        odds, z = (1, jnp.exp(b1 + a1), jnp.exp(b2 + a2)), (y - f) / scale
        density = 0
        for chance, offset, ln_width in zip(odds, (0, c1 + d, c2), (0.0, ln_w1, ln_w2)):
            fall = jnp.exp(-abs(z - offset) * jnp.exp(-ln_width))
            density += chance * jnp.exp(-ln_width) * fall / (1 + fall) ** 2
        return jnp.log(density / (scale * sum(odds))).sum()

    f = jax.value_and_grad(log_likelihood, (0, 1))
    settings = np.float32([-0.5, 0.5, -1, np.log(3), np.log(20), -1.5, -3])
    outputs, y = tuple(normals(0, 5, rows)), normals(5, rows)
    dump(PEER, "mixture_grad", rows, *jax.tree.leaves(jax.jit(f)(settings, outputs, y)))

    def step(state, y):  # The tiny move keeps XLA from hoisting the gradient out of the loop.
        value, g = f(*state, y)
        return jax.tree.map(lambda own, g: own + 1e-12 * g, state, g), value

    seconds = time_steps(step, (settings, outputs), (y,), max(1, 100_000 // rows))
    report(PEER, "mixture_grad", rows, seconds)


def lookup(rows):
    # Hat k peaks at knot k + 1, and reaches as far as the largest power of two that divides that.
    peaks, knots = np.arange(1, HATS + 1), np.arange(HATS + 2)[:, None]
    hats = np.float32(np.maximum(0, 1 - abs(knots - peaks) / (peaks & -peaks)))
    shares = uniform(2, rows * 2 * COLUMNS).reshape(rows, 2, COLUMNS)
    at = np.float32(shares[:, 0] * (HATS + 1)), np.int32(shares[:, 1] * LEVELS)
    weights = normals(0, COLUMNS * (HATS + LEVELS), UNITS)

    def tables(weights):
        of_hats, of_levels = jnp.split(weights, [COLUMNS * HATS])
        return hats @ of_hats.reshape(COLUMNS, HATS, UNITS), of_levels.reshape(COLUMNS, -1, UNITS)

    def gathered(weights, position, level):
        (at_knots, at_levels), below, column = (
            tables(weights),
            jnp.int32(position),
            np.arange(COLUMNS),
        )
        share = (position - below)[..., None]
        blend = (1 - share) * at_knots[column, below] + share * at_knots[column, below + 1]
        return (blend + at_levels[column, level]).sum(1)

    def dense(weights, position, level):
        values = (
            jnp.maximum(0, 1 - abs(position[..., None] - knots.T)),
            jax.nn.one_hot(level, LEVELS),
        )
        return sum(jnp.einsum("rck,cku->ru", *pair) for pair in zip(values, tables(weights)))

    for way, forward in {"gather": gathered, "dense": dense}.items():

        def backward(dy, *at, forward=forward):
            return jax.vjp(lambda own: forward(own, *at), weights)[1](dy)[0]

        for job, f, given in (
            ("lookup_forward", forward, weights),
            ("lookup_backward", backward, normals(7, rows, UNITS)),
        ):
            seconds, out = time_call(f, given, *at)
            report(f"{PEER}/{way}", job, rows, seconds)
            dump(f"{PEER}/{way}", job, rows, out)


if __name__ == "__main__":
    for size in SIZES:
        sampler_passes(size)
        vb_passes(size)
    for rows in ROWS:
        mixture(rows)
        lookup(rows)
