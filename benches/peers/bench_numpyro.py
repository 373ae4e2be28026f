"""NumPyro SVI, and NUTS time per leapfrog step in NumPyro and BlackJAX."""

import blackjax
import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import lax
from numpyro.infer import NUTS, SVI, Trace_ELBO

from bench_jax import forward, log_t3, time_call, time_steps
from common import BATCH, LR, dump, main, report

STEP_SIZE, TREE_DEPTH = 1e-5, 8  # Small enough that every tree is full: 255 leapfrog steps.


def make_model(p):
    def model(x, y):
        w = numpyro.sample("w", dist.StudentT(3.0, 0.0, p.scale).to_event(1))
        f = forward(p.pairs(lax.split(w, p.sizes)), x)
        with numpyro.handlers.scale(scale=p.n / len(y)):
            numpyro.sample("y", dist.Normal(f, 1.0).to_event(1), obs=y)

    return model


def vb_step(p):
    def guide(x, y):
        mu, rho = numpyro.param("mu", p.theta), numpyro.param("rho", p.rho)
        numpyro.sample("w", dist.StudentT(3.0, mu, jnp.exp(rho)).to_event(1))

    svi = SVI(make_model(p), guide, numpyro.optim.Adam(LR), Trace_ELBO())

    def step(state, x, y):
        start = state[0] % (p.n // BATCH) * BATCH
        new, loss = svi.update(
            state[1], *(lax.dynamic_slice_in_dim(a, start, BATCH) for a in (x, y))
        )
        return (state[0] + 1, new), loss

    state = (jnp.int32(0), jax.jit(svi.init)(jax.random.PRNGKey(0), p.x[:BATCH], p.y[:BATCH]))
    report(
        "numpyro",
        "vb_step",
        p.shape,
        time_steps(step, state, (p.x, p.y), 20),
        6 * BATCH * p.weights,
    )


def nuts(p):
    flop, key = 6 * p.n * p.weights, jax.random.PRNGKey(0)
    kernel = NUTS(
        make_model(p),
        step_size=STEP_SIZE,
        max_tree_depth=TREE_DEPTH,
        adapt_step_size=False,
        adapt_mass_matrix=False,
    )
    state = kernel.init(key, 0, {"w": jnp.array(p.theta)}, (p.x, p.y), {})
    seconds, out = time_call(lambda s, x, y: kernel.sample(s, (x, y), {}), state, p.x, p.y)
    assert out.num_steps == 2**TREE_DEPTH - 1
    report("numpyro", "nuts_leapfrog", p.shape, seconds / int(out.num_steps), flop)
    dump("numpyro", "grad", p.shape, jnp.nan, -state.z_grad["w"])  # Its value includes constants.

    def density(w):
        return (
            log_t3(w, p.c) - 0.5 * ((p.y - forward(p.pairs(lax.split(w, p.sizes)), p.x)) ** 2).sum()
        )

    kernel = blackjax.nuts(density, STEP_SIZE, jnp.ones(p.theta.size), max_num_doublings=TREE_DEPTH)
    seconds, (_, info) = time_call(kernel.step, key, jax.jit(kernel.init)(p.theta))
    assert info.num_integration_steps == 2**TREE_DEPTH - 1
    report("blackjax", "nuts_leapfrog", p.shape, seconds / int(info.num_integration_steps), flop)


if __name__ == "__main__":
    main({"vb_step": vb_step, "nuts": nuts})
