"""Forecasts with no sampling, from the population Fisher matrix of a large simulated catalogue.

An event's score s is the gradient of its term of ln L at the truth. N events give the covariance C with

    1 / C = prior + N ⟨ w s sᵀ ⟩.

The plain Fisher forecast has w = 1. But one merger just past the edge of the mass distribution has a huge
score, and most small catalogues have no such event. The mean covariance over catalogues has
w = 1 / (1 + sᵀ C s), by the Sherman-Morrison formula and to leading order in the number of parameters over
N. Then no event counts for more than all the others together.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import ndtri

from gwforecast.errors import InputError, unknown_name
from gwforecast.inference.information import around, differences
from gwforecast.inference.posterior import EXPANSION, Posterior, hubble_rate, summarise
from gwforecast.inference.priors import Prior, Priors, Uniform
from gwforecast.inference.quadrature import Quadrature
from gwforecast.populations.mixture import Component
from gwforecast.populations.parameters import Parameters, evaluate, model_defaults
from gwforecast.runtime import jax, jnp

#: A forecast is trusted where the data leave less than this share of the prior's s.d.
DATA_DOMINATED = 1 / 3
#: Grids are doubled until no s.d. changes by more than this share.
GRID_TOLERANCE = 0.05
# In normal variables. Past this a prior is flat against its edge, and a Gaussian says nothing.
_EDGE = 3.0
_INFLUENTIAL_EVENTS = 256
_ITERATIONS = 12
# Equally likely values of a unit normal, which stand in for draws and have no noise.
_DEVIATES = ndtri(np.arange(0.5, 4096) / 4096)
_DEVIATES /= _DEVIATES.std()
# The sizes of catalogue among which a target is sought.
_LN_EVENTS = np.log(10) * np.arange(-3, 13)
# A spline follows the true masses as closely as it would follow this many exact ones.
_IMITATED_EVENTS = 100_000
# In ln m, and far more than the data let a cosmology move the masses.
_SLIDE = 1.0
_HUBBLE_NAME = re.compile(r"H\((\d{1,2}(?:\.\d+)?)\)")


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Posterior):
    """The posterior that `n_events` detections would give, as a Gaussian in the priors' normal variables.

    `scores` has shape (free parameters, simulated events), as has `score_errors`, their change between grids.
    Each simulated event `stands_for` so many detections. `truth` has each parameter that has a true value.
    """

    priors: Priors
    truth: dict[str, float]
    centre: np.ndarray
    scores: np.ndarray
    n_events: float
    events_per_year: float | None = None
    is_typical: bool = False
    refinement: int = 1
    stands_for: np.ndarray | None = None
    score_errors: np.ndarray | None = None

    @classmethod
    def of(
        cls, quadrature: Quadrature, priors: Priors, simulated: Parameters, truth: Parameters, **run: Any
    ) -> Self:
        """From the events of `quadrature`, drawn at `simulated`, on a grid refined until it serves."""
        _require_allowed(priors, truth)
        normal = priors.to_normal(simulated)
        centre = np.where(priors.unbounded, normal, normal.clip(-_EDGE, _EDGE))
        known = {name: float(truth[name]) for name in priors.free if name in truth}

        def scores(refinement: int, rows: np.ndarray | None = None) -> np.ndarray:
            return differences(quadrature.terms(priors, around(centre), refinement, rows))

        grids = quadrature.refinements()
        coarse = cls(priors, known, centre, scores(next(grids)), **run)
        # The few events at the population's edges hold much of the information, and converge last.
        finest = 0
        while True:
            fine = replace(coarse, scores=scores(refinement := next(grids)), refinement=refinement)
            if finest < (finer := min(4 * refinement, quadrature.finest)):
                rows = np.argsort(-coarse._leverage() - fine._leverage())[:_INFLUENTIAL_EVENTS]
                finest, settled = finer, scores(finer, rows)
            errors = fine.scores - coarse.scores
            errors[:, rows] = fine.scores[:, rows] - settled
            coarse, fine = coarse._with_scores(rows, settled), fine._with_scores(rows, settled)
            change = np.sqrt(np.diag(fine.covariance()) / np.diag(coarse.covariance())) - 1
            if np.abs(change).max() <= GRID_TOLERANCE:
                return replace(fine, score_errors=errors)
            coarse = fine

    def with_events(self, n_events: float) -> Self:
        """The same forecast for another number of detections."""
        return replace(self, n_events=n_events)

    def holding(self, names: Collection[str]) -> Self:
        """The same forecast with the parameters `names` known exactly."""
        values = self.priors.free_values(self.centre)
        kept = np.array([name not in names for name in values])
        priors = Priors({**self.priors, **{name: float(values[name]) for name in values if name in names}})
        truth = {name: value for name, value in self.truth.items() if name not in names}
        errors = None if self.score_errors is None else self.score_errors[kept]
        rest: dict[str, Any] = {
            "centre": self.centre[kept],
            "scores": self.scores[kept],
            "score_errors": errors,
        }
        return replace(self, priors=priors, truth=truth, **rest)

    @cached_property
    def shares(self) -> np.ndarray:
        """The share of all detections that each simulated event stands for."""
        counts = np.ones(self.scores.shape[1]) if self.stands_for is None else self.stands_for
        return counts / counts.sum()

    @cached_property
    def centred_scores(self) -> np.ndarray:
        """s, with the mean taken out."""
        return self.scores - (self.scores @ self.shares)[:, None]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each simulated event's w."""
        scores, weights = self.centred_scores, np.ones_like(self.shares)
        for _ in range(_ITERATIONS if self.is_typical else 0):
            weights = 1 / (1 + np.sum(scores * (self._given(weights) @ scores), axis=0))
        return weights

    def covariance(self) -> np.ndarray:
        """C, in normal variables."""
        return self._given(self.weights)

    def draws(self, n_draws: int = 20_000) -> dict[str, np.ndarray]:
        """Draws of each parameter that can be forecast, which keep within the priors."""
        deviates = np.random.default_rng(0).standard_normal((n_draws, len(self.centre)))
        return self._values(deviates @ np.linalg.cholesky(self.covariance()).T)

    def sd(self) -> dict[str, float]:
        """Each standard deviation, prior included. It is NaN with no truth, or one on the prior's edge."""
        values = self._marginals()
        return {name: float(values[name].std()) if name in values else np.nan for name in self.free}

    def simulation_error(self) -> dict[str, float]:
        """The fractional standard error of each of `sd`, from the finite number of simulated events."""
        covariance, counts = self.covariance(), self.n_events * self.shares * self.weights
        # Each event's part in each variance. They add up to 1, less the prior's part.
        parts = counts * (covariance @ self.centred_scores) ** 2 / np.diag(covariance)[:, None]
        scatter = parts - parts.sum(axis=1, keepdims=True) * self.shares
        # An event with much leverage hides some of its own effect, and a larger C lowers every w further.
        variance = scatter**2 @ (1 / np.maximum(1 - self.weights * self._leverage(), 1e-6))
        errors = np.sqrt(variance) / 2 / (1 - parts @ (1 - self.weights))
        known = self._marginals()
        return {name: float(errors[i]) if name in known else np.nan for i, name in enumerate(self.free)}

    def years_to_target(self, target: Mapping[str, float]) -> dict[str, float | Literal["never"]]:
        """The observing time at which each s.d. falls to a fraction of its true value.

        Parameters
        ----------
        target : dict
            The fraction for each parameter, or for H(z) at a redshift, as in `{"H0": 0.01, "H(1.5)": 0.005}`.

        Returns
        -------
        dict
            Years, with twice the fractional error of the s.d.; 0 if the prior alone is that narrow; or
            "never", if what the events tell of it cannot be told from the quadrature's error.
        """
        check_target(target, self.priors, self.truth)
        if self.events_per_year is None:
            raise InputError("the years to a target need a merger rate: give instant_forecast a local_rate")
        counts = {name: self._events_to_reach(name, fraction) for name, fraction in target.items()}
        return {name: "never" if n == np.inf else n / self.events_per_year for name, n in counts.items()}

    def numbers(self) -> dict[str, Any]:
        """What an instant forecast reports."""
        return {
            "n_events": self.n_events,
            "truth": self.truth,
            "widths": self.sd(),
            "simulation_error": self.simulation_error(),
            "prior_dominated": self.prior_dominated(),
            "refinement": self.refinement,
        } | self._hubble_numbers()

    def prior_dominated(self) -> dict[str, bool]:
        """Whether each parameter's forecast says more about the prior than about the data."""
        is_wide = np.sqrt(np.diag(self.covariance())) > DATA_DOMINATED
        return dict(zip(self.priors.free, is_wide.tolist(), strict=True))

    _LABEL = "Forecast"

    @property
    def free(self) -> list[str]:
        return list(self.priors.free)

    def _statistics(self) -> dict[str, dict[str, Any]]:
        values, errors = self._marginals(), self.simulation_error()
        return {
            name: summarise(values.get(name, np.array(np.nan)), self.truth.get(name))
            | {"prior_dominated": by_prior, "simulation_error": errors[name]}
            for name, by_prior in self.prior_dominated().items()
        }

    def _hubble_slopes(self, redshifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true H(z), and the gradient of its logarithm in normal variables."""
        points = np.vstack([self.centre, around(self.centre)])
        rates = hubble_rate(self.priors.fixed | self.priors.free_values(points), redshifts)
        return rates[:, 0], differences(np.log(rates[:, 1:].T))

    def _hubble(self, redshifts: np.ndarray) -> list[dict[str, float | None]]:
        """By linear propagation. Draws of a Gaussian would leave the curved ridge of H0 and Om0."""
        rates, slopes = self._hubble_slopes(redshifts)
        shares = np.sqrt(np.sum(slopes * (self.covariance() @ slopes), axis=0))
        return [
            {"truth": rate, "median": rate, "sd": rate * share}
            | {"q05": rate * np.exp(-1.645 * share), "q95": rate * np.exp(1.645 * share)}
            for rate, share in zip(rates, shares, strict=True)
        ]

    def _plotted(self) -> dict[str, np.ndarray]:
        return self.draws()

    def _headline(self) -> str:
        return f"Fisher forecast for {self.n_events:,.0f} events"

    def _values(self, offsets: np.ndarray) -> dict[str, np.ndarray]:
        values = self.priors.free_values(self.centre + offsets)
        return {
            name: values[name]
            for name, place in zip(values, self.centre, strict=True)
            if name in self.truth and abs(place) < _EDGE
        }

    def _marginals(self) -> dict[str, np.ndarray]:
        return self._values(np.outer(_DEVIATES, np.sqrt(np.diag(self.covariance()))))

    def _given(self, weights: np.ndarray) -> np.ndarray:
        information = self.n_events * (self.shares * weights * self.centred_scores) @ self.centred_scores.T
        return np.linalg.inv(information + np.eye(len(information)))

    def _leverage(self) -> np.ndarray:
        """sᵀ C s, times the detections that each event stands for."""
        scores = self.centred_scores
        return self.n_events * self.shares * np.sum(scores * (self.covariance() @ scores), axis=0)

    def _with_scores(self, rows: np.ndarray, values: np.ndarray) -> Self:
        scores = self.scores.copy()
        scores[:, rows] = values
        return replace(self, scores=scores)

    def _events_to_reach(self, name: str, fraction: float) -> float:
        if redshift := _HUBBLE_NAME.fullmatch(name):
            slope = self._hubble_slopes(np.array([float(redshift[1])]))[1][:, 0]
        elif name in self._marginals():
            slope = 1.0 * np.equal(self.free, name)
        else:
            raise InputError(f"the true {name} is on its prior's edge, so it has no forecast and no target")

        def excess(ln_events: float) -> float:
            run = self.with_events(np.exp(ln_events))
            if redshift:
                return np.sqrt(slope @ run.covariance() @ slope) - fraction
            return run.sd()[name] / abs(self.truth[name]) - fraction

        if excess(_LN_EVENTS[0]) <= 0:
            return 0.0
        # In steps, since round-off spoils the inverse long before the end if a direction has no information.
        for low, high in pairwise(_LN_EVENTS):
            if excess(high) <= 0:
                n_events = float(np.exp(brentq(excess, low, high, xtol=1e-4)))
                return np.inf if self.with_events(n_events)._is_noise(slope) else n_events
        return np.inf

    def _is_noise(self, slope: np.ndarray) -> bool:
        """Whether the scores' errors could be half of the information on the quantity with this gradient."""
        if self.score_errors is None:
            return False
        direction = self.covariance() @ slope
        signal, noise = (
            np.cov(direction @ each, aweights=self.shares * self.weights)
            for each in (self.scores, self.score_errors)
        )
        return bool(noise > signal / 2)


def imitation(
    spline: Component, priors: Priors, true: Component, truth: Parameters, others: Parameters
) -> tuple[Priors, dict[str, float]]:
    """The priors under which to forecast a fit of `spline`, and the values at which it is most like `true`.

    `others` has the values that are not the spline's own.

    A spline's prior is the same if its curve slides in mass. A Gaussian at one point cannot know that, and
    would take the curve's place for a ruler, so in a forecast `curve_shift` is free.
    """
    own = Priors({name: priors[name] for name in model_defaults(spline.mass_model)})
    mass = np.geomspace(*spline.mass_range(others), 2048)
    density = evaluate(true.marginal_density, truth, mass) * mass
    counts = _IMITATED_EVENTS * density / density.sum()

    @jax.jit
    @jax.value_and_grad
    def misfit(normal: Any) -> Any:
        shape = spline.tapered_shape({**others, **own.from_normal(normal)}, mass, 0.0) * mass
        return normal @ normal / 2 - counts @ jnp.log(shape / shape.sum() + 1e-300)

    best = minimize(lambda x: jax.device_get(misfit(x)), np.zeros(len(own.free)), jac=True).x
    values = {name: float(value) for name, value in own.free_values(best).items()} | own.fixed
    sliding = Uniform(values["curve_shift"] - _SLIDE, values["curve_shift"] + _SLIDE)
    return Priors({**priors, "curve_shift": sliding}), {**others, **values}


def check_target(target: Mapping[str, float], priors: Priors, truth: Parameters) -> None:
    """Refuse a target that has no fractional s.d."""
    for name, fraction in target.items():
        if not (isinstance(fraction, Real) and 0 < float(fraction) < np.inf):
            raise InputError(f"the target of {name} must be a fraction above 0, such as 0.01, not {fraction}")
        if _HUBBLE_NAME.fullmatch(str(name)):
            is_fixed = not priors.free.keys() & (["H0"] if float(name[2:-1]) == 0 else EXPANSION)
        elif name in priors:
            is_fixed = name in priors.fixed
        else:
            raise unknown_name("parameter in the target", str(name), [*priors.free, "H(1.5)"])
        if is_fixed:
            raise InputError(f"{name} is held fixed, so it can have no target")
        if name in priors and not truth.get(name):
            raise InputError(f"{name} has no true value other than 0, so it has no fractional s.d.")


def _require_allowed(priors: Priors, truth: Parameters) -> None:
    """A prior that shuts out the truth biases a fit, which a forecast at the truth cannot show."""
    for name in priors.keys() & truth.keys():
        prior, value = priors[name], truth[name]
        if not (prior.allows(value) if isinstance(prior, Prior) else np.isclose(prior, value, 1e-9, 1e-12)):
            raise InputError(
                f"the true {name} is {value:g}, which its prior, {prior}, rules out. An instant forecast "
                "cannot show the bias: change the prior or the true value, or fit a catalogue"
            )
