import numpy as np
import pytest
from astropy.cosmology import Flatw0waCDM

from gwforecast.cosmology import SPEED_OF_LIGHT_KM_S, Cosmology
from gwforecast.runtime import jax

REDSHIFTS = np.geomspace(1e-3, 15, 30)


@jax.jit
def tabulate(cosmology):
    return {
        "distance": cosmology.luminosity_distance_mpc(REDSHIFTS),
        "slope": cosmology.luminosity_distance_slope_mpc(REDSHIFTS),
        "volume": cosmology.comoving_volume_slope_gpc3(REDSHIFTS),
        "lookback": cosmology.lookback_time_gyr(REDSHIFTS),
        "redshift": cosmology.redshift_at(cosmology.luminosity_distance_mpc(REDSHIFTS)),
    }


def table_of(*values):
    return tabulate(Cosmology(*map(float, Cosmology(*values))))


@pytest.mark.parametrize("free", [(), ("w0",), ("w0", "wa")])
def test_distances_volumes_and_times_are_astropys_across_the_priors(free):
    rng = np.random.default_rng(len(free))
    for _ in range(8):
        drawn = {"w0": rng.uniform(-3, -0.3), "wa": rng.uniform(-3, 1)}
        values = {"H0": rng.uniform(20, 120), "Om0": rng.uniform(0.01, 0.9), "w0": -1.0, "wa": 0.0}
        values |= {name: drawn[name] for name in free}
        theirs, ours = Flatw0waCDM(**values), table_of(*values.values())
        volume = 4 * np.pi * theirs.differential_comoving_volume(REDSHIFTS).to_value("Gpc3/sr")
        np.testing.assert_allclose(ours["distance"], theirs.luminosity_distance(REDSHIFTS).value, rtol=1e-4)
        np.testing.assert_allclose(ours["volume"], volume, rtol=2e-4)
        np.testing.assert_allclose(ours["lookback"], theirs.lookback_time(REDSHIFTS).value, rtol=1e-4)
        np.testing.assert_allclose(ours["redshift"], REDSHIFTS, rtol=1e-5)


@pytest.mark.parametrize(("xi0", "n"), [(1.0, 2.0), (1.8, 1.9), (0.6, 0.5)])
def test_modified_propagation_has_its_closed_form_in_a_universe_of_matter(xi0, n):
    stretch, hubble_mpc = 1 + REDSHIFTS, SPEED_OF_LIGHT_KM_S / 70
    light, light_slope = 2 * hubble_mpc * (stretch - stretch**0.5), hubble_mpc * (2 - stretch**-0.5)
    ratio, ratio_slope = xi0 + (1 - xi0) / stretch**n, n * (xi0 - 1) / stretch ** (n + 1)
    ours = table_of(70, 1, -1, 0, xi0, n)
    np.testing.assert_allclose(ours["distance"], light * ratio, rtol=1e-10)
    np.testing.assert_allclose(ours["slope"], light_slope * ratio + light * ratio_slope, rtol=1e-10)
    np.testing.assert_allclose(ours["redshift"], REDSHIFTS, rtol=1e-5)
    np.testing.assert_array_equal(ours["volume"], table_of(70, 1)["volume"])


def test_gradients_are_the_finite_differences():
    point = Cosmology(67.7, 0.308, -0.9, 0.2, 1.3, 1.5)
    both = jax.jit(jax.value_and_grad(lambda cosmology: cosmology.luminosity_distance_mpc(3.0)))
    for name, slope in both(point)[1]._asdict().items():
        up, down = (both(point._replace(**{name: getattr(point, name) + h}))[0] for h in (1e-6, -1e-6))
        assert float(slope) == pytest.approx(float(up - down) / 2e-6, rel=1e-6), name
