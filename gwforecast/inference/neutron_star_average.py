"""The neutron-star likelihood as the paper computes it: an average over samples (its Appendix C)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jax import Array

from gwforecast.catalogues.frames import Samples
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.sample_average import Guard, sample_average
from gwforecast.populations.neutron_stars import NeutronStars, ln_density_given
from gwforecast.populations.parameters import Parameters


def neutron_star_average(
    model: NeutronStars,
    samples: Samples,
    injections: Samples,
    n_drawn: float,
    *,
    counts: np.ndarray | None = None,
    guard: Guard | None = Guard(),  # noqa: B008
) -> Likelihood:
    """Both sets hold `total_mass_source`, `mass_ratio`, `redshift`, and `ln_prior`, their density."""
    return sample_average(
        _ln_density, samples, injections, n_drawn, counts=counts, guard=guard, prepare=_Tabulate(model)
    )


@dataclass(frozen=True)
class _Tabulate:
    model: NeutronStars

    def __call__(self, parameters: Parameters, _: None) -> tuple[Parameters, Array]:
        return dict(parameters), self.model.redshift_density(parameters)


def _ln_density(tabulated: tuple[Parameters, Array], samples: Mapping[str, Array]) -> Array:
    return ln_density_given(*tabulated, samples)
