"""The shapes that a black-hole population is made of: the heavier body's mass, and the merger rate.

A model is a function whose keyword arguments are its parameters, and whose defaults are their true
values. It need not be normalised.

A mass model takes the source-frame `mass` in Msun, and optionally `redshift`. `BlackHoles` tapers
it and pairs each black hole with a lighter one. It may step at `mmax`; anywhere else a step would be
invisible to the sampler's gradients.

A rate model takes `redshift`, and gives the mergers per comoving volume and source-frame time.
"""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Any

import numpy as np
from jax import Array
from jax.scipy.special import ndtr

from gwforecast.populations.parameters import model_defaults
from gwforecast.runtime import jnp

#: The start of the names of a spline's coefficients, which mean nothing one by one.
COEFFICIENT = "spline_"
# The distance in ln m over which a spline's departures from a power law are correlated.
_CORRELATION_LENGTH = 0.4


def drift_profile(redshift: Any) -> Any:
    """2z / (1 + z): how many times its drift a mass scale has moved. It is 1 at z = 1."""
    return 2 * redshift / (1 + redshift)


def power_law(mass: Any, slope: Any, low: Any, high: Any) -> Array:
    """mass^slope, normalised between `low` and `high` and zero above. Exact at slope = -1."""
    span = jnp.log(high / low)
    rise = (1 + slope) * span
    flat = jnp.abs(rise) < 1e-5
    safe_rise = jnp.where(flat, 1.0, rise)
    area = low * span * jnp.where(flat, 1 + rise / 2, jnp.expm1(safe_rise) / safe_rise)
    return jnp.where(mass <= high, jnp.exp(slope * jnp.log(mass / low)) / area, 0.0)


def peak(mass: Any, mean: Any, sd: Any, low: Any, high: Any) -> Array:
    """A Gaussian, normalised between `low` and `high` and zero above."""
    area = (2 * jnp.pi) ** 0.5 * sd * (ndtr((high - mean) / sd) - ndtr((low - mean) / sd))
    return jnp.where(mass <= high, jnp.exp(-0.5 * ((mass - mean) / sd) ** 2) / area, 0.0)


def power_law_peak(
    mass: Any,
    *,
    alpha: float = 3.4,
    mmin: float = 5.1,
    mmax: float = 87.0,
    mu_g: float = 34.0,
    sigma_g: float = 3.6,
    lambda_peak: float = 0.034,
) -> Array:
    """A power law and a Gaussian peak (Califano et al., Eq. 3; Talbot & Thrane 2018).

        p(m) = (1 - lambda_peak) P(m | -alpha, mmin, mmax) + lambda_peak N(m | mu_g, sigma_g)

    As in icarogw, the peak is normalised between mmin and mu_g + 5 sigma_g, and is zero above.

    Parameters
    ----------
    alpha
        The power law falls as m^-alpha.
    mmin, mmax
        Its ends, in Msun.
    mu_g, sigma_g
        The peak's mean and s.d., in Msun.
    lambda_peak
        The peak's share of the mergers, before the taper.
    """
    bump = peak(mass, mu_g, sigma_g, mmin, mu_g + 5 * sigma_g)
    return (1 - lambda_peak) * power_law(mass, -alpha, mmin, mmax) + lambda_peak * bump


def power_law_peak_gwtc3(
    mass: Any,
    *,
    alpha: float = 3.4,
    mmin: float = 5.1,
    mmax: float = 87.0,
    mu_g: float = 34.0,
    sigma_g: float = 3.6,
    lambda_peak: float = 0.034,
) -> Array:
    """`power_law_peak` with its Gaussian cut at 100 Msun, as in gwpopulation and the GWTC-3 fit."""
    bump = peak(mass, mu_g, sigma_g, mmin, 100.0)
    return (1 - lambda_peak) * power_law(mass, -alpha, mmin, mmax) + lambda_peak * bump


def drifting_peak(
    mass: Any,
    redshift: Any,
    *,
    alpha: float = 3.4,
    mmin: float = 5.1,
    mmax: float = 87.0,
    mu_g: float = 34.0,
    sigma_g: float = 3.6,
    lambda_peak: float = 0.034,
    drift: float = 2.0,
) -> Array:
    """`power_law_peak` with the peak's mean at mu_g + drift × 2z / (1 + z).

    Parameters
    ----------
    drift
        How far the peak has moved by z = 1, in Msun.
    """
    mean = mu_g + drift * drift_profile(redshift)
    return power_law_peak(
        mass, alpha=alpha, mmin=mmin, mmax=mmax, mu_g=mean, sigma_g=sigma_g, lambda_peak=lambda_peak
    )


def two_peaks(
    mass: Any,
    *,
    alpha: float = 3.4,
    mmin: float = 5.1,
    mmax: float = 87.0,
    mu_g: float = 34.0,
    sigma_g: float = 3.6,
    lambda_peak: float = 0.034,
    mu_low: float = 10.0,
    sigma_low: float = 1.0,
    lambda_low: float = 0.1,
) -> Array:
    """`power_law_peak` with a second, lighter peak.

        p(m) = (1 - lambda_low) power_law_peak(m) + lambda_low N(m | mu_low, sigma_low)

    Parameters
    ----------
    mu_low, sigma_low
        The second peak's mean and s.d., in Msun.
    lambda_low
        Its share of the mergers, before the taper.
    """
    rest = power_law_peak(
        mass, alpha=alpha, mmin=mmin, mmax=mmax, mu_g=mu_g, sigma_g=sigma_g, lambda_peak=lambda_peak
    )
    return (1 - lambda_low) * rest + lambda_low * peak(mass, mu_low, sigma_low, mmin, mu_low + 5 * sigma_low)


def broken_power_law(
    mass: Any, *, alpha: float = 1.6, alpha_high: float = 5.6, m_break: float = 40.0, mmax: float = 87.0
) -> Array:
    """Two power laws that meet with no step (Abbott et al. 2021, arXiv:2010.14533).

        p(m) ∝ (m / m_break)^-alpha below m_break, and (m / m_break)^-alpha_high above

    Parameters
    ----------
    alpha, alpha_high
        The two slopes.
    m_break, mmax
        Where they meet, and where the second ends, in Msun.
    """
    ln_ratio = jnp.log(mass / m_break)
    return jnp.where(mass <= mmax, jnp.exp(-jnp.where(ln_ratio < 0, alpha, alpha_high) * ln_ratio), 0.0)


def gwtc4(
    mass: Any,
    *,
    alpha: float = 1.72,
    alpha_high: float = 4.51,
    m_break: float = 35.6,
    mu_low: float = 9.76,
    sigma_low: float = 0.649,
    lambda_low: float = 0.586,
    mu_g: float = 32.8,
    sigma_g: float = 3.92,
    lambda_peak: float = 0.128,
    mmin: float = 5.06,
    beta: float = 1.2,
    delta_m: float = 4.32,
    mmin_2: float = 3.6,
    delta_m_2: float = 4.9,
) -> Array:
    """A broken power law B and two peaks, at the medians of GWTC-4 (arXiv:2508.18083).

        p(m) = lambda_low N(m | mu_low, sigma_low)
               + (1 - lambda_low) [lambda_peak N(m | mu_g, sigma_g) + (1 - lambda_peak) B(m)]

    Each part is normalised between mmin and 300 Msun. That paper's λ1 is `lambda_low`, and its λ0 is
    (1 - lambda_low) (1 - lambda_peak): in this form, any two shares between 0 and 1 are allowed. The last
    four parameters are for `BlackHoles`, which tapers the companion in its own way.
    """
    mmax = 300.0
    parts = [(alpha, mmin, m_break), (alpha_high, m_break, mmax)]
    area = sum(1 / power_law(m_break, -slope, low, high) for slope, low, high in parts)
    broken = broken_power_law(mass, alpha=alpha, alpha_high=alpha_high, m_break=m_break, mmax=mmax) / area
    rest = lambda_peak * peak(mass, mu_g, sigma_g, mmin, mmax) + (1 - lambda_peak) * broken
    return lambda_low * peak(mass, mu_low, sigma_low, mmin, mmax) + (1 - lambda_low) * rest


gwtc4.priors = {"lambda_low": (0, 1), "sigma_low": (0.2, 4)}  # type: ignore[attr-defined]


def _with_parameters(defaults: dict[str, float], priors: dict[str, Any]) -> Callable[..., Any]:
    """Spell out a model's `**` argument as these parameters, and declare its priors."""

    def attach(model: Any) -> Any:
        own = [each for each in signature(model).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
        model.__signature__, model.priors = Signature([*own, *added]), priors
        return model

    return attach


@_with_parameters(model_defaults(gwtc4), vars(gwtc4)["priors"] | {"drift_low": (-2, 2), "drift_all": 0.0})
def drifting_gwtc4(
    mass: Any,
    redshift: Any,
    *,
    drift_low: float = 0.0,
    drift: float = 0.0,
    drift_all: float = 0.0,
    **today: Any,
) -> Array:
    """`gwtc4`, with masses that move in proportion to 2z / (1 + z).

    Parameters
    ----------
    drift_low, drift
        How far the light and the heavy peak have moved by z = 1, in Msun.
    drift_all
        The fraction by which every mass has grown by then. It is for `BlackHoles`, which scales both masses.
        It is nearly the same as a change of H0, so it is held at 0 unless it is given a prior.
    **today
        The parameters of `gwtc4`.
    """
    today, moved = model_defaults(gwtc4) | today, drift_profile(redshift)
    peaks = {"mu_low": today["mu_low"] + drift_low * moved, "mu_g": today["mu_g"] + drift * moved}
    return gwtc4(mass, **today | peaks)


def spline_with(n_knots: int = 128, n_waves: int = 28, mass_ratio: float = 100.0) -> Callable[..., Array]:
    """`spline` with so many knots and waves, over a range of masses in this ratio."""
    spacing, order = np.log(mass_ratio) / n_knots, np.arange(1, n_waves + 1)
    wavenumbers = 2 * np.pi * order / np.log(mass_ratio)
    amplitudes = 1 / (1 + (wavenumbers * _CORRELATION_LENGTH) ** 2)
    # The second factor undoes the smoothing by B, so that the prior does not depend on the knots.
    amplitudes /= np.linalg.norm(amplitudes) * np.sinc(order / n_knots) ** 4
    names = [f"{COEFFICIENT}{index}" for index in range(2 * n_waves)]
    priors = {"slope": (0, 6), "roughness": 2.0, "knot_shift": 0.0, "curve_shift": 0.0}

    @_with_parameters(dict.fromkeys(names, 0.0), priors | dict.fromkeys(names, "Normal(mu=0, sigma=1)"))
    def spline(
        mass: Any,
        *,
        slope: float = 3.0,
        roughness: float = 2.0,
        knot_shift: float = 0.0,
        curve_shift: float = 0.0,
        **coefficients: Any,
    ) -> Array:
        """A power law times any smooth curve, for masses whose form is not known.

            ln p(m) = -slope ln m + Σ_j c_j B(ln m - x_j)

        B is the cubic B-spline, on evenly spaced knots x_j. The c_j are a sum of sines and cosines in ln m,
        with the spectrum of a Matérn-3/2 process. That prior is the same at every mass, so it gives a fit
        no scale to read redshifts by. The curve repeats after a factor of 100 in mass.

        Parameters
        ----------
        slope
            The power law falls as m^-slope.
        roughness
            The curve's prior s.d. It is held fixed.
        knot_shift, curve_shift
            How far the knots slide under the curve, in spacings, and the curve over the knots, in ln m. Both
            are held fixed, since neither should matter.
        **coefficients
            `spline_0`, `spline_1` and so on: those of each wave's cosine and sine, with unit normal priors.
        """
        cosines, sines = jnp.array([coefficients.get(name, 0.0) for name in names]).reshape(-1, 2).T
        phases = (spacing * (np.arange(n_knots) + knot_shift) - curve_shift)[:, None] * wavenumbers
        heights = jnp.cos(phases) @ (amplitudes * cosines) + jnp.sin(phases) @ (amplitudes * sines)
        cell, t = jnp.divmod(jnp.log(mass) / spacing - knot_shift, 1)
        basis = (1 - t) ** 3, 4 - 6 * t**2 + 3 * t**3, 1 + 3 * (t + t**2 - t**3), t**3
        curve = sum(b * heights[(cell.astype(int) - 1 + i) % n_knots] for i, b in enumerate(basis)) / 6
        return jnp.exp(roughness * curve - slope * jnp.log(mass / 20))

    return spline


spline = spline_with()


def log_normal(mass: Any, *, m_median: float = 60.0, sigma_ln: float = 0.25) -> Array:
    """One broad peak, as is often taken for first-star or primordial black holes.

    Parameters
    ----------
    m_median, sigma_ln
        The median mass in Msun, and the s.d. of ln m.
    """
    return jnp.exp(-0.5 * (jnp.log(mass / m_median) / sigma_ln) ** 2) / mass


def madau_dickinson(redshift: Any, *, gamma: float = 2.7, kappa: float = 3.0, z_p: float = 2.0) -> Array:
    """A rate that rises and then falls (Califano et al., Eq. 8; Madau & Dickinson 2014).

        ψ(z) ∝ (1 + z)^gamma / [1 + ((1 + z) / (1 + z_p))^(gamma + kappa)]

    Parameters
    ----------
    gamma, kappa
        It rises as (1 + z)^gamma and falls as (1 + z)^-kappa. gwpopulation's `kappa` is their sum.
    z_p
        The redshift at which it turns.
    """
    ln_stretch = jnp.log1p(redshift)
    return jnp.exp(gamma * ln_stretch) / (1 + jnp.exp((gamma + kappa) * (ln_stretch - jnp.log1p(z_p))))


def power_law_rate(redshift: Any, *, gamma: float = 2.7) -> Array:
    """ψ(z) ∝ (1 + z)^gamma (Fishbach, Holz & Farr 2018)."""
    return jnp.exp(gamma * jnp.log1p(redshift))


def burst(redshift: Any, *, z_mean: float = 12.0, sigma_z: float = 2.5) -> Array:
    """A Gaussian in redshift, of mean `z_mean` and s.d. `sigma_z`: one episode of mergers."""
    return jnp.exp(-0.5 * ((redshift - z_mean) / sigma_z) ** 2)


MASS_MODELS: dict[str, Any] = {
    model.__name__: model
    for model in (
        power_law_peak,
        power_law_peak_gwtc3,
        drifting_peak,
        two_peaks,
        broken_power_law,
        gwtc4,
        drifting_gwtc4,
        spline,
        log_normal,
    )
}
RATE_MODELS: dict[str, Any] = {
    "madau_dickinson": madau_dickinson,
    "power_law": power_law_rate,
    "burst": burst,
}
