"""The neutron-star likelihood as the paper computes it: an average over samples (its Appendix C)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jax import Array

from gwforecast.catalogues.export import export
from gwforecast.catalogues.frames import Samples, Variables, to_detector
from gwforecast.catalogues.neutron_stars import Catalogue, Observatory, draw_catalogue, posterior_samples
from gwforecast.catalogues.samples import Events, Injections, check_sample_count
from gwforecast.inference.likelihood import Likelihood, Parameters
from gwforecast.inference.sample_average import Guard, sample_average
from gwforecast.populations.neutron_stars import NeutronStars, ln_density_given
from gwforecast.runtime import jax

VARIABLES: Variables = ("total_mass_source", "mass_ratio", "redshift")
_EVENTS_AT_ONCE = 256


def neutron_star_average(
    model: NeutronStars,
    samples: Samples,
    injections: Samples,
    n_drawn: float,
    *,
    counts: np.ndarray | None = None,
    guard: Guard | None = Guard(),  # noqa: B008
) -> Likelihood:
    """Both sets hold `VARIABLES` and `ln_prior`, the density in those three."""
    return sample_average(
        _ln_density, samples, injections, n_drawn, counts=counts, guard=guard, prepare=_Tabulate(model)
    )


def mock_samples(
    rng: np.random.Generator,
    model: NeutronStars,
    observatory: Observatory,
    catalogue: Catalogue,
    n_samples: int,
) -> dict[str, np.ndarray]:
    """Posterior samples of a mock catalogue, with shape (events, samples)."""
    n_events = len(catalogue["observed_snr"])
    check_sample_count(n_events, n_samples)
    samples = {name: np.empty((n_events, n_samples)) for name in (*VARIABLES, "prior")}
    for start in range(0, n_events, _EVENTS_AT_ONCE):
        rows = slice(start, start + _EVENTS_AT_ONCE)
        events = {name: values[rows] for name, values in catalogue.items()}
        for name, values in posterior_samples(rng, model, observatory, events, n_samples).items():
            samples[name][rows] = values
    samples["ln_prior"] = np.log(samples.pop("prior"))
    return samples


def mock_injections(
    rng: np.random.Generator,
    model: NeutronStars,
    observatory: Observatory,
    population: Parameters,
    n_found: int,
) -> tuple[dict[str, np.ndarray], int]:
    """Found injections, and the number drawn. The paper draws them from the true `population`."""
    found, n_drawn = draw_catalogue(
        rng, model, lambda rng, n: model.draw(rng, population, n), observatory, n_found
    )
    injections = {name: found[name] for name in VARIABLES}
    return injections | {"ln_prior": np.asarray(jax.jit(model.ln_density)(population, injections))}, n_drawn


def average_likelihood(
    model: NeutronStars,
    observatory: Observatory,
    catalogue: Catalogue,
    simulated: Parameters,
    rng: np.random.Generator,
    n_samples: int,
    n_found: int,
    max_variance: float,
) -> Likelihood:
    """The paper's likelihood of a mock catalogue, with its variance cut."""
    samples = mock_samples(rng, model, observatory, catalogue, n_samples)
    injections, n_drawn = mock_injections(rng, model, observatory, simulated, n_found)
    return neutron_star_average(model, samples, injections, n_drawn, guard=Guard(max_variance))


def export_mock(
    folder: Path,
    model: NeutronStars,
    observatory: Observatory,
    catalogue: Catalogue,
    simulated: Parameters,
    rng: np.random.Generator,
    n_samples: int,
    n_found: int,
) -> None:
    """Write what `average_likelihood` sums over, given the same arguments, for other codes to read."""
    samples = mock_samples(rng, model, observatory, catalogue, n_samples)
    found, n_drawn = mock_injections(rng, model, observatory, simulated, n_found)
    flat = {name: values.ravel() for name, values in samples.items()}
    events = Events.of_equal_size(to_detector(flat, VARIABLES, model.cosmology), n_samples)
    injections = Injections(to_detector(found, VARIABLES, model.cosmology), n_drawn)
    export(folder, catalogue, events, injections, model.cosmology)


@dataclass(frozen=True)
class _Tabulate:
    model: NeutronStars

    def __call__(self, parameters: Parameters, _: None) -> tuple[Parameters, Array]:
        return dict(parameters), self.model.redshift_density(parameters)


def _ln_density(tabulated: tuple[Parameters, Array], samples: Mapping[str, Array]) -> Array:
    return ln_density_given(*tabulated, samples)
