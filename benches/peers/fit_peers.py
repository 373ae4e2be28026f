"""Whole fits by other libraries: test RMSE, log density, 90% coverage and CPU seconds.

Usage: fit_peers.py PEER DATA.csv SPLITS      (PEER: gp, ngboost, mile, nuts)
The last column is the target; DATA.splits holds one line of test rows per split.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

# Each peer takes standardised (x, y, x_test) and returns (means, sds), one row per mixture component.


def gp(x, y, x_test):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.Matern(
        np.ones(x.shape[1]), nu=2.5
    ) + kernels.WhiteKernel(0.1)
    mean, sd = GaussianProcessRegressor(kernel).fit(x, y).predict(x_test, return_std=True)
    return mean[None], sd[None]


def ngboost(x, y, x_test):
    from ngboost import NGBRegressor

    model = NGBRegressor(
        n_estimators=2000, verbose=False, early_stopping_rounds=100, random_state=0
    ).fit(x, y)
    params = model.pred_dist(x_test, max_iter=model.best_val_loss_itr).params
    return params["loc"][None], params["scale"][None]


def mile(x, y, x_test):
    """Microcanonical Langevin ensembles (sklearn-contrib-bde): 4 chains, a fifth of its paper's warm-up."""
    from bde import BdeRegressor

    model = BdeRegressor(
        n_members=4,
        hidden_layers=[16] * 4,
        epochs=1000,
        patience=20,
        lr=1e-3,
        warmup_steps=10_000,
        n_samples=1000,
        n_thinning=10,
    )
    raw = np.asarray(model.fit(x, y).predict(x_test, raw=True)).reshape(-1, len(x_test), 2)
    return raw[..., 0], np.logaddexp(0, raw[..., 1]) + 1e-6


def nuts(x, y, x_test):
    """NumPyro's default NUTS on two hidden layers of 16 with Student-t weights: one chain, 300 + 300 draws."""
    import jax
    import numpyro
    import numpyro.distributions as dist

    def model(h, y=None):
        for layer, width in enumerate([16, 16, 1]):
            prior = dist.StudentT(3, 0, h.shape[1] ** -0.5).expand([h.shape[1] + 1, width])
            w = numpyro.sample(f"w{layer}", prior)
            h = h @ w[1:] + w[0]
            h = jax.nn.relu(h) if width > 1 else numpyro.deterministic("f", h[:, 0])
        numpyro.sample("y", dist.Normal(h, numpyro.sample("noise", dist.HalfNormal(1))), obs=y)

    chain = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model), num_warmup=300, num_samples=300, progress_bar=False
    )
    chain.run(jax.random.key(0), x, y)
    draws = {name: value for name, value in chain.get_samples().items() if name != "f"}
    f = numpyro.infer.Predictive(model, draws, return_sites=["f"])(jax.random.key(1), x_test)["f"]
    return np.asarray(f), np.asarray(draws["noise"])[:, None]


def main(peer, path, splits):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    scores = []
    for line in path.with_suffix(".splits").read_text().splitlines()[:splits]:
        rows = np.array(line.split(), int)
        train, test = np.delete(table, rows, 0), table[rows]
        centre, spread = train.mean(0), np.where(np.ptp(train, axis=0) > 0, train.std(0), 1)
        train, test = (train - centre) / spread, (test - centre) / spread
        start = time.process_time()
        mean, sd = peer(train[:, :-1], train[:, -1], test[:, :-1])
        seconds, y = time.process_time() - start, test[:, -1]
        scores.append(
            [
                np.sqrt(np.mean((mean.mean(0) - y) ** 2)) * spread[-1],
                np.mean(logsumexp(norm.logpdf(y, mean, sd), 0)) - np.log(len(mean) * spread[-1]),
                np.mean(abs(norm.cdf(y, mean, sd).mean(0) - 0.5) < 0.45),
                seconds,
            ]
        )
    print(
        peer.__name__,
        path.stem,
        splits,
        *(f"{value:.3f}" for value in np.mean(scores, 0)),
        sep="\t",
    )


if __name__ == "__main__":
    main(
        {f.__name__: f for f in (gp, ngboost, mile, nuts)}[sys.argv[1]],
        Path(sys.argv[2]),
        int(sys.argv[3]),
    )
