"""The statistics of the pages on the papers' open questions, against closed forms."""

import ast

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import gaussian_kde, norm, truncnorm

from gwforecast.workflow.notebooks import find_notebook


def functions(name):
    """A page's functions, without running the page."""
    code = ast.parse("\n".join(find_notebook(name).sources("code")))
    code.body = [node for node in code.body if isinstance(node, ast.FunctionDef)]
    namespace = {"np": np, "pd": pd, "minimize": minimize, "gaussian_kde": gaussian_kde, "softmax": softmax}
    exec(compile(code, name, "exec"), namespace)
    return namespace


def test_t_is_the_likelihood_ratio_with_the_ordinary_population_refitted():
    """Unit Gaussians, with the added one two s.d. above an ordinary one whose mean is free."""
    page, rng = functions("bbh/first_stars"), np.random.default_rng(0)
    x = np.append(rng.normal(0.05, 1, 3900), rng.normal(2, 1, 100))

    def cost(mean, share):
        return -2 * np.log((1 - share) * norm.pdf(x, mean) + share * norm.pdf(x, 2)).sum()

    exact = cost(x.mean(), 0) - minimize(lambda at: cost(*at), [0, 0.02], bounds=[(-1, 1), (0, 1)]).fun
    each = page["parts"](np.exp(2 * x - 2)[:, None], x[:, None] / len(x) ** 0.5, len(x))
    assert page["statistic"](each.sum(axis=0)[None])[0] == pytest.approx(exact, rel=0.15)
    assert cost(0, 0) - cost(0, 0.025) > 1.5 * exact  # what it would be without the refit


def test_a_pool_is_weighted_back_to_the_ordinary_population():
    rng, component = np.random.default_rng(0), np.repeat([0, 1], 4000)
    x = rng.normal(4 * component)
    chance, _ = functions("bbh/first_stars")["weigh"]({"component": component}, np.exp(4 * x - 8)[:, None])
    assert chance @ (x > 4) == pytest.approx(norm.sf(4), rel=0.1)


def test_the_mean_delay_is_that_of_a_power_law():
    values = {"alpha_x": [-1, -2, -1], "delay_min_x": [10, 10, 30], "delay_span_x": [12_990, 990, 0]}
    expected = [12_990 / np.log(1300), np.log(100) / (1 / 10 - 1 / 1000), 30]
    assert functions("bns/third_population")["mean_delay_myr"](values, "x") == pytest.approx(
        expected, rel=1e-3
    )


def test_two_posteriors_multiply_as_gaussians_do():
    page, rng = functions("bns/joint_cosmology"), np.random.default_rng(0)
    first, second = 0.01 * np.array([[[1, 0.8], [0.8, 1]], [[1, -0.5], [-0.5, 2]]])
    expected = np.linalg.inv(np.linalg.inv(first) + np.linalg.inv(second))
    draws, others = (rng.multivariate_normal([0, 0], each, 3000) for each in (first, second))
    weights = page["product_weights"](draws, others)
    assert np.cov(draws.T, aweights=weights) == pytest.approx(expected, rel=0.1)
    assert page["joined"](first, np.eye(2)) == pytest.approx(first)  # the prior alone adds nothing


def test_a_flat_prior_cuts_a_correlated_likelihood_to_a_truncated_normal():
    grid = np.stack(np.meshgrid(np.linspace(-8, 8, 161), np.arange(0.5, 200) / 200), axis=-1).reshape(-1, 2)
    information, peaks = np.linalg.inv([[1, 0.3], [0.3, 0.25]]), np.array([[0, 0.3], [1, 1.5]])
    widths = functions("bns/joint_cosmology")["widths_on_grid"](information, peaks, grid, grid[:, 1:])
    cut = truncnorm(-peaks[:, 1] / 0.5, (1 - peaks[:, 1]) / 0.5, peaks[:, 1], 0.5)
    assert widths[:, 0] == pytest.approx(100 * cut.std() / cut.mean(), rel=1e-3)


def test_the_level_is_where_half_of_the_catalogues_pass():
    rng = np.random.default_rng(0)
    values = np.exp(rng.uniform(0, 5, 2000))
    passes = values * rng.lognormal(0, 0.5, 2000) > 8
    assert functions("bns/realistic_errors")["half_passing"](values, passes) == pytest.approx(8, rel=0.08)
