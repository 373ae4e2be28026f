"""JAX peer. Small jobs run inside lax.scan, so that Python dispatch is not counted."""

import functools
import os

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from common import BATCH, LR, best, dump, elementwise_inputs, main, report

jax.config.update("jax_cpu_enable_async_dispatch", False)
PEER = "jax" + os.environ.get("PEERS_TAG", "")


def forward(params, h):
    for w, b in params[:-1]:
        h = jax.nn.relu(h @ w + b)
    w, b = params[-1]
    return (h @ w + b)[..., 0]


def log_t3(w, c):
    return -2 * jnp.log1p(c * w * w).sum()


def log_posterior(params, cs, x, y):
    prior = sum(map(log_t3, jax.tree.leaves(params), jax.tree.leaves(cs)))
    return prior - 0.5 * ((y - forward(params, x)) ** 2).sum()


def bailey(key, nu, size):
    """Exact Student-t draws from two uniforms, without rejection (Bailey 1994)."""
    if size > 2**14:  # In chunks, so that the generator's passes stay in cache.
        keys = jax.random.split(key, -(-size // 2**13))
        return lax.map(lambda k: bailey(k, nu, 2**13), keys).ravel()[:size]
    u, v = jax.random.uniform(key, (2, size))
    # XLA's CPU sine is scalar, so use its Taylor series on [-pi/2, pi/2] (error 6e-8).
    a = jnp.pi * (v - 0.5)
    sine = a * functools.reduce(
        lambda s, k: 1 - a * a * s * (1 / (k * (k + 1))), (10, 8, 6, 4, 2), 1.0
    )
    return jnp.sqrt(nu * (jnp.exp(-2 / nu * jnp.log(1 - u)) - 1)) * sine


def time_steps(step, state, consts, steps):
    """Seconds per `state, out = step(state, *consts)`, updating the state in place."""
    if steps > 1:
        run = lambda s, *a: lax.scan(lambda s, _: step(s, *a), s, length=steps)
    else:
        run = step
    run = jax.jit(run, donate_argnums=0)
    box, consts = [jax.tree.map(jnp.array, state), None], jax.device_put(consts)

    def call():
        box[:] = jax.block_until_ready(run(box[0], *consts))

    seconds = best(call)
    assert np.isfinite(box[1]).all()
    return seconds / max(steps, 1)


def time_call(f, *args):
    f, args = jax.jit(f), jax.device_put(args)
    return best(lambda: jax.block_until_ready(f(*args))), f(*args)


def grad(p):
    params, consts, flop = p.split(p.theta), (p.split(p.c), p.x, p.y), 6 * p.n * p.weights
    f = jax.value_and_grad(log_posterior)
    seconds, out = time_call(f, params, *consts)
    report(PEER + "/jit", "grad", p.shape, seconds, flop)
    dump(PEER, "grad", p.shape, *jax.tree.leaves(out))

    def step(
        params, *consts
    ):  # The tiny move keeps XLA from hoisting the gradient out of the loop.
        value, g = f(params, *consts)
        return jax.tree.map(lambda w, g: w + 1e-12 * g, params, g), value

    if flop < 2e8:
        report(PEER + "/scan", "grad", p.shape, time_steps(step, params, consts, 50), flop)


def vb_step(p):
    def loss(q, eps, c, x, y):
        w = q[0] + jnp.exp(q[1]) * eps
        f = forward(p.pairs(lax.split(w, p.sizes)), x)
        return (
            0.5 * p.n / BATCH * ((y - f) ** 2).sum()
            + log_t3(eps, 1 / 3)
            - q[1].sum()
            - log_t3(w, c)
        )

    def step(state, key, c, x, y):
        q, m, v, t = state
        eps = lax.optimization_barrier(bailey(jax.random.fold_in(key, t), 3, c.size))
        x, y = (lax.dynamic_slice_in_dim(a, t % (p.n // BATCH) * BATCH, BATCH) for a in (x, y))
        value, g = jax.value_and_grad(loss)(q, eps, c, x, y)
        t += 1
        rate = LR * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        q = jax.tree.map(lambda q, m, v: q - rate * m / (jnp.sqrt(v) + 1e-8), q, m, v)
        return (q, m, v, t), value

    zeros = (0 * p.theta, 0 * p.theta)
    state, consts = (
        ((p.theta, p.rho), zeros, zeros, np.int32(0)),
        (jax.random.key(0), p.c, p.x, p.y),
    )
    steps = 50 if p.weights < 2e5 else 1
    report(PEER, "vb_step", p.shape, time_steps(step, state, consts, steps), 6 * BATCH * p.weights)


def predict(p):
    for job, x in (("predict", p.x), ("predict_1row", p.x[:1])):
        draws = jax.device_put(p.draws(len(x)))
        count = len(draws[0][0])
        ways = {"map": lambda d, x: lax.map(lambda w: forward(w, x), d)}
        if count * len(x) * p.width < 2e7:
            ways["vmap"] = jax.vmap(forward, (0, None))
        for way, f in ways.items():
            seconds, out = time_call(f, draws, x)
            report(
                f"{PEER}/{way}", f"{job}/{count}", p.shape, seconds, 2 * count * len(x) * p.weights
            )
            dump(f"{PEER}/{way}", job, p.shape, out[-1], count)
    prepared(p, draws)


def prepared(p, draws):
    """One row as fused products and sums, from draws that were converted for it, untimed."""

    def products(params, h):
        for index, (w, b) in enumerate(params):
            h = (h[..., None] * jnp.float32(w)).sum(1) + jnp.float32(b[:, 0])
            h = jax.nn.relu(h) if index + 1 < len(params) else h
        return h.ravel()

    count = len(draws[0][0])
    for peer, dtype in ((PEER, jnp.float32), (PEER + "-bf16", jnp.bfloat16)):
        params = [(w.astype(dtype), b.astype(dtype)) for w, b in draws]
        seconds, out = time_call(products, params, p.x[:1])
        report(f"{peer}/fused", f"predict_1row/{count}", p.shape, seconds, 2 * count * p.weights)
        dump(f"{peer}/fused", "predict_1row", p.shape, out[-1], count)


def elementwise(size):
    w, c = elementwise_inputs(size)
    steps = max(1, 500_000 // size)

    def density(state, c):  # Writes the gradient over the weights; it stays bounded.
        value, g = jax.value_and_grad(log_t3)(state, c)
        return g, value

    report(PEER, "t_logp_grad", size, time_steps(density, w, (c,), steps))
    samplers = {"builtin": lambda k, nu, size: jax.random.t(k, nu, (size,)), "bailey": bailey}
    for name, sampler in samplers.items():
        for nu in (3, 4.5):

            def step(state, key, sampler=sampler, nu=nu):
                draws = lax.optimization_barrier(
                    sampler(jax.random.fold_in(key, state[0]), nu, size)
                )
                return (state[0] + 1, draws), draws[0]

            slow = name == "builtin"
            seconds = time_steps(step, (np.int32(0), w), (jax.random.key(0),), 1 if slow else steps)
            report(f"{PEER}/{name}", f"t_sample_{nu}", size, seconds)


if __name__ == "__main__":
    main({"grad": grad, "vb_step": vb_step, "predict": predict, "elementwise": elementwise})
