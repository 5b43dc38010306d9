from pathlib import Path

import black_hole_brute_force as brute_force
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

from gwforecast.inference.model_priors import PRIORS, population_priors
from gwforecast.inference.priors import Priors, UnitNormal
from gwforecast.populations.black_hole_models import MASS_MODELS, power_law, spline, spline_with
from gwforecast.populations.black_holes import BlackHoles
from gwforecast.populations.mixture import Population
from gwforecast.runtime import jax

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference" / "power_law_peak.csv")


def from_priors(population, rng):
    priors = Priors(population_priors(Population((population,), 15), PRIORS))
    drawn = {
        name: rng.normal() if prior == UnitNormal() else prior.quantile(rng.uniform())
        for name, prior in priors.free.items()
    }
    return drawn | priors.fixed


def test_power_law_peak_matches_the_reference_table():
    columns = {name: values.to_numpy(float) for name, values in REFERENCE.items()}
    density = jax.jit(jax.vmap(BlackHoles().mass_density))
    ours = density(columns, columns["mass_1_source"], columns["mass_2_source"])
    np.testing.assert_allclose(np.log(ours), columns["log_p_quadrature"], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", MASS_MODELS)
def test_primary_masses_integrate_to_one_over_random_parameters(name):
    population, rng = BlackHoles(MASS_MODELS[name]), np.random.default_rng(0)
    density, mass = jax.jit(population.marginal_density), np.geomspace(2, population.heaviest, 100_000)
    for changes in [{"alpha": 1.0}, {"delta_m": 0.0}, *20 * [{}]]:
        values = density(from_priors(population, rng) | changes, mass, rng.uniform(0, 15))
        assert np.trapezoid(np.asarray(values), mass) == pytest.approx(1, abs=1e-3)


def test_gwtc4_matches_an_independent_density():
    population, rng = BlackHoles(MASS_MODELS["gwtc4"], heaviest=300), np.random.default_rng(2)
    medians, density = population.defaults, jax.jit(population.mass_density)
    assert (1 - medians["lambda_low"]) * (1 - medians["lambda_peak"]) == pytest.approx(0.361, abs=5e-4)
    for point in [medians, *(from_priors(population, rng) for _ in range(8))]:
        point |= {"mmin": max(point["mmin"], point["mmin_2"]), "H0": 70, "Om0": 0.3}
        ((expected, _),) = brute_force.BlackHoles(point, heaviest=300).components
        mass_1 = point["mmin"] + np.geomspace(2, 250, 50)
        mass_2 = rng.uniform(point["mmin_2"] + 1, mass_1)
        np.testing.assert_allclose(density(point, mass_1, mass_2), expected(mass_1, mass_2), rtol=3e-3)


def test_a_drifting_gwtc4_is_gwtc4_with_its_masses_moved():
    drifting = BlackHoles(MASS_MODELS["drifting_gwtc4"], heaviest=300)
    point = drifting.defaults | {"drift_low": 0.6, "drift": -2.0, "drift_all": 0.1}
    moved = drifting.defaults | {"mu_low": 9.76 + 0.9, "mu_g": 32.8 - 3, "H0": 70, "Om0": 0.3}  # at z = 3
    ((expected, _),) = brute_force.BlackHoles(moved, heaviest=300).components
    mass_1 = np.geomspace(7, 200, 50)
    ours = jax.jit(drifting.mass_density)(point, 1.15 * mass_1, 0.92 * mass_1, 3.0)
    np.testing.assert_allclose(1.15**2 * ours, expected(mass_1, 0.8 * mass_1), rtol=3e-3)


def ln_curve(model, ln_mass, **values):
    coefficients = {f"spline_{i}": x for i, x in enumerate(np.random.default_rng(0).standard_normal(56))}
    return np.log(jax.jit(model)(np.exp(ln_mass), slope=0.0, **coefficients | values))


def test_the_spline_is_scipys_on_its_knots_and_hardly_depends_on_them():
    ln_mass = np.linspace(1, 5, 2000)
    curve, knots = ln_curve(spline, ln_mass), np.log(100) / 128 * np.arange(24, 144)
    basis = BSpline.design_matrix(ln_mass, knots, 3).toarray()
    np.testing.assert_allclose(basis @ np.linalg.lstsq(basis, curve)[0], curve, atol=1e-9)
    for model, is_dense in (spline, True), (spline_with(n_knots=57), False):
        change = ln_curve(model, ln_mass, knot_shift=0.5) - ln_curve(model, ln_mass)
        assert (change.std() < 1e-3) == is_dense
    np.testing.assert_allclose(ln_curve(spline, ln_mass + 0.3, curve_shift=0.3), curve, atol=3e-3)


def test_the_splines_prior_is_the_same_at_every_mass():
    ln_mass, names = np.linspace(1, 6, 501), [f"spline_{i}" for i in range(56)]
    each = jax.jit(jax.vmap(lambda values: spline(np.exp(ln_mass), slope=0.0, **values)))
    waves = np.log(each(dict(zip(names, np.eye(56), strict=True))))
    covariance = waves.T @ waves
    np.testing.assert_allclose(np.diag(covariance), 2.0**2, rtol=1e-4)
    np.testing.assert_allclose(np.diag(covariance, 10), covariance[0, 10], rtol=1e-4)


def test_companions_integrate_to_one_for_every_primary():
    population, rng = BlackHoles(), np.random.default_rng(1)
    conditional = jax.jit(
        lambda p, m1, m2: population.mass_density(p, m1, m2) / population.marginal_density(p, m1)
    )
    for changes in [{"beta": -1.0}, {"delta_m": 0.0}, *40 * [{}]]:
        parameters = from_priors(population, rng) | changes
        mass_1 = parameters["mmin"] + np.exp(rng.uniform(0, np.log(50)))
        mass_2 = np.linspace(parameters["mmin"], mass_1, 100_000)
        area = np.trapezoid(np.asarray(conditional(parameters, mass_1, mass_2)), mass_2)
        assert area == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", ["broken_power_law", "drifting_peak"])
def test_gradients_are_the_finite_differences(name):
    population = Population((BlackHoles(MASS_MODELS[name]),), 15)
    mass_1, redshift = np.array([7.0, 11, 33, 60]), np.array([0.1, 1, 2, 6])

    def ln_rate(p):
        return jax.numpy.log(population.merger_density(p, mass_1, 0.9 * mass_1, redshift)).sum()

    both, point = jax.jit(jax.value_and_grad(ln_rate)), population.defaults | {"H0": 67.7, "Om0": 0.3}
    for key, slope in both(point)[1].items():
        up, down = (both(point | {key: point[key] + step})[0] for step in (1e-6, -1e-6))
        assert float(slope) == pytest.approx(float(up - down) / 2e-6, rel=1e-3, abs=1e-6), key


def test_a_power_law_is_exact_and_smooth_at_slope_minus_one():
    value, slope = jax.value_and_grad(power_law, 1)(10.0, -1.0, 5.0, 80.0)
    assert value == pytest.approx(1 / (10 * np.log(16)))
    assert slope / value == pytest.approx(np.log(10 / 20))  # ln m less its mean, ln √(5 × 80)


def test_each_model_has_the_feature_that_names_it():
    mass = np.linspace(6, 80, 7401)

    def maxima(shape):
        shape = np.asarray(shape)
        return mass[1:-1][(shape[1:-1] > shape[2:]) & (shape[1:-1] > shape[:-2])]

    pure = {"lambda_peak": 1.0}
    np.testing.assert_allclose(maxima(MASS_MODELS["two_peaks"](mass, **pure)), [10, 34])
    np.testing.assert_allclose(maxima(MASS_MODELS["drifting_peak"](mass, 1.0, drift=5.0, **pure)), [39])
    ln_shape = np.log(MASS_MODELS["broken_power_law"](np.array([20.0, 40, 80])))
    np.testing.assert_allclose(np.diff(ln_shape) / np.log(2), [-1.6, -5.6])


def test_the_rate_is_the_papers_equation_8():
    population, z = Population((BlackHoles(),), 15), np.array([0, 0.5, 2, 10])
    expected = (1 + 3**-5.7) * (1 + z) ** 2.7 / (1 + ((1 + z) / 3) ** 5.7)
    np.testing.assert_allclose(population.rate_shape(population.defaults, z), expected)
