"""Writes nuts.json: NumPyro's NUTS, in f64, on the posterior of a network of 31 weights.

It samples the standardised weights θ/σ, so it shares no change of variables with the library.
"""

import json
from itertools import pairwise
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Normal, StudentT
from numpyro.infer import MCMC, NUTS

WIDTHS = [2, 4, 3, 1]
ROWS, NOISE, DOF, DELTA, ALPHA = 20, 0.6, 3.0, 0.05, 0.9
CHAINS, DRAWS = 64, 24000
PROBES = np.array([[0.0, 0.0], [-0.7, 0.5], [0.8, -0.4], [0.9, 0.9], [-1.5, -1.5]])


def directed_scales(inputs, outputs):
    """Equation (16), with the biases as input 0."""
    index = np.maximum.outer(np.arange(inputs + 1), np.arange(1, outputs + 1))
    return np.exp(-(np.log(index) ** (2 * (1 + DELTA))))


def model(x, y):
    values = jnp.concatenate([x, PROBES])
    for layer, shape in enumerate(pairwise(WIDTHS)):
        scales = directed_scales(*shape)
        weights = scales * numpyro.sample(f"layer {layer}", StudentT(DOF).expand(scales.shape))
        values = weights[0] + (jax.nn.relu(values) if layer else values) @ weights[1:]
    numpyro.deterministic("f", values[ROWS:, 0])
    numpyro.factor("fit", ALPHA * Normal(values[:ROWS, 0], NOISE).log_prob(y).sum())


def statistics(draws):
    return np.array([draws.mean(), *np.quantile(draws, [0.05, 0.95])])


def summary(chains):
    """The mean and two quantiles, with their errors by the jackknife over chains."""
    left_out = [statistics(np.delete(chains, chain, axis=0)) for chain in range(CHAINS)]
    errors = np.std(left_out, axis=0) * np.sqrt(CHAINS - 1)
    parts = {"values": statistics(chains), "errors": errors, "sd": chains.std()}
    return {name: value.round(5).tolist() for name, value in parts.items()}


def main():
    numpyro.enable_x64()
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, (ROWS, 2)).round(2)
    y = (2 * np.abs(x[:, 0]) + x[:, 1] + random.normal(0, NOISE, ROWS)).round(2)
    kernel = NUTS(model, target_accept_prob=0.9, max_tree_depth=7)
    mcmc = MCMC(
        kernel,
        num_warmup=500,
        num_samples=DRAWS,
        num_chains=CHAINS,
        chain_method="vectorized",
        progress_bar=False,
    )
    mcmc.run(jax.random.key(1), x, y)
    f = np.asarray(mcmc.get_samples(group_by_chain=True)["f"])
    reference = {
        "numpyro": numpyro.__version__,
        "divergences": int(mcmc.get_extra_fields()["diverging"].sum()),
        "hidden": WIDTHS[1:-1],
        "noise": NOISE,
        "dof": DOF,
        "delta": DELTA,
        "alpha": ALPHA,
        "x": x.ravel().tolist(),
        "y": y.tolist(),
        "probes": PROBES.ravel().tolist(),
        "f": [summary(chains) for chains in np.moveaxis(f, 2, 0)],
    }
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in reference.items())
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
