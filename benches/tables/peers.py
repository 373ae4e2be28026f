"""Five untuned peers. Each takes all the inputs, the training targets and a mask of the test rows,
and returns the means and the quantiles at LEVELS, or None if the table is too large for it.
"""

import time

import numpy as np
from catboost import CatBoostRegressor
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import BayesianRidge
from stochtree import BARTModel

LEVELS = np.arange(1, 20) / 20


def normal(mean, sd):
    return mean, mean[:, None] + sd[:, None] * norm.ppf(LEVELS)


def is_text(values):
    return is_bool_dtype(values) or not is_numeric_dtype(values)


def dense(x, test):
    """One-hot levels, and medians with a flag for missing numbers."""
    columns = []
    for values in (x[name] for name in x):
        if is_text(values):
            values = values.fillna("?").astype(str)
            levels = sorted(set(values[~test]))
            columns += [values == level for level in levels[len(levels) == 2 :]]
        else:
            columns += [values.fillna(values[~test].median())] + [values.isna()] * int(
                values[~test].isna().any()
            )
    both = np.stack(columns, 1).astype(float)
    return both[~test], both[test]


def standard(x, test):
    train, new = dense(x, test)
    centre, sd = train.mean(0), np.where(train.std(0) > 0, train.std(0), 1)
    return (train - centre) / sd, (new - centre) / sd


def ridge(x, y, test):
    train, new = standard(x, test)
    mean, sd = BayesianRidge().fit(train, (y - y.mean()) / y.std()).predict(new, return_std=True)
    return normal(mean * y.std() + y.mean(), sd * y.std())


def gp(x, y, test):
    train, new = standard(x, test)
    rows, columns = train.shape
    if rows > 900:
        return None
    length = (
        np.full(columns, columns**0.5)
        if columns <= 20 and rows**2 * columns < 5e6
        else columns**0.5
    )
    kernel = kernels.ConstantKernel() * kernels.Matern(
        length, (1e-2, 1e4), nu=2.5
    ) + kernels.WhiteKernel(0.1, (1e-6, 2))
    return normal(
        *GaussianProcessRegressor(kernel, normalize_y=True)
        .fit(train, y)
        .predict(new, return_std=True)
    )


def forest(x, y, test):
    """A quantile regression forest of extremely randomised trees."""
    train, new = dense(x, test)
    leaf = 2 if len(set(y)) > len(y) / 8 else 8
    model = ExtraTreesRegressor(200, min_samples_leaf=leaf, max_features=0.6, random_state=0).fit(
        train, y
    )
    order = np.argsort(y)
    leaves = model.apply(train[order])
    shares = (
        np.cumsum((same / same.sum(0)).mean(1))
        for same in (leaves == own for own in model.apply(new))
    )
    return model.predict(new), np.array([y[order][np.searchsorted(own, LEVELS)] for own in shares])


def catboost(x, y, test):
    """The mean is the default fit's, which alone is timed. Quantiles come from a second, stopped early."""
    text = [name for name in x if is_text(x[name])]
    x = x.assign(**{name: x[name].fillna("?").astype(str) for name in text})
    settings = {
        "verbose": 0,
        "thread_count": 1,
        "cat_features": text,
        "allow_writing_files": False,
        "one_hot_max_size": 100,
        "border_count": 128,
    }
    train, z, held, start = (
        x[~test],
        (y - y.mean()) / y.std(),
        np.arange(len(y)) % 6 == 0,
        time.process_time(),
    )
    mean = CatBoostRegressor(**settings).fit(train, z).predict(x[test])
    seconds = time.process_time() - start
    second = CatBoostRegressor(loss_function="RMSEWithUncertainty", **settings)
    centre, variance = (
        second.fit(
            train[~held], z[~held], eval_set=(train[held], z[held]), early_stopping_rounds=60
        )
        .predict(x[test])
        .T
    )
    return mean * y.std() + y.mean(), normal(centre, variance**0.5)[1] * y.std() + y.mean(), seconds


def bart(x, y, test):
    train, new = dense(x, test)
    used, model = train.std(0) > 0, BARTModel()
    model.sample(
        X_train=train[:, used],
        y_train=y,
        X_test=new[:, used],
        num_gfr=5,
        num_burnin=50,
        num_mcmc=200,
        general_params={"random_seed": 1, "num_threads": 1},
    )
    noise = (
        np.random.default_rng(0).normal(size=(len(new), 200, 10))
        * np.sqrt(model.global_var_samples)[:, None]
    )
    draws = (model.y_hat_test[..., None] + noise).reshape(len(new), -1)
    return model.y_hat_test.mean(1), np.quantile(draws, LEVELS, axis=1).T
