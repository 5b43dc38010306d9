"""The settings of one neutron-star forecast."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

from gwforecast.settings import common
from gwforecast.settings.base import Settings, parameter
from gwforecast.settings.models import Model

_RECIPE = ("mass_error", "log_mass_error", "mass_ratio_error", "theta_error")
_TWO_COMPONENTS = ("fraction_light", "delay_heavy", "truth_from_prior")

# The names in `true_values` that would replace each of these parameters.
_ALSO_TRUE_VALUES = {
    "alpha": ("alpha", "alpha_light"),
    "delay_min": ("delay_min", "delay_min_light"),
    "delay_max": ("delay_span", "delay_span_light"),
    "delay_heavy": ("delay_min_heavy",),
}


class Added(BaseModel, frozen=True, extra="forbid"):
    """One of `components`. If it is not `fitted`, it is in the catalogue but the fit knows nothing of it."""

    fraction: common.Fraction
    mass_model: Model = "normal"
    delay_model: Model | None = None
    fitted: bool = Field(True, exclude_if=bool)  # so that its default is no part of a stored fit's key


class Fit(Settings):
    """A population of merging neutron stars, a catalogue of its detections, and the fit of that.

    The defaults are those of Toubiana & Dvorkin (arXiv:2512.02296).
    """

    study: ClassVar[str] = "bns"

    fraction_light: Annotated[float, parameter("Share of all mergers that are light, λ", gt=0, lt=1)] = 0.5
    delay_min: Annotated[float, parameter("Shortest delay of the power law", unit="Myr", ge=1, le=1000)] = (
        10.0
    )
    delay_max: Annotated[
        float, parameter("Longest delay of the power law", unit="Myr", gt=1000, le=13_500)
    ] = 13_000.0
    delay_heavy: Annotated[
        float, parameter("Delay of the heavy binaries in scenario two", unit="Myr", ge=1, le=1000)
    ] = 30.0
    delay_model: Annotated[
        Model | None, parameter("Your own FILE.py:FUNCTION in place of the power law of delays", file=True)
    ] = None
    mass_model: Annotated[
        Model | None,
        parameter("Your FILE.py:FUNCTION of the total mass, in place of light and heavy", file=True),
    ] = None
    components: Annotated[
        dict[common.ComponentName, Added],
        parameter(
            "Further sub-populations, such as {middle: {fraction: 0.2}}",
            file=True,
            max_length=common.MAX_COMPONENTS,
        ),
    ] = {}
    true_values: Annotated[
        dict[str, float], parameter("True values that replace the defaults, such as {mu_m_heavy: 3.4}")
    ] = {}
    H0: common.HubbleConstant = 67.66
    Om0: common.MatterDensity = 0.3111
    network: common.NetworkName = "ET-10"
    noise_curve: common.NoiseCurveName = None
    duty_cycle: common.DutyCycle = 1.0
    snr_threshold: common.SnrThreshold = 8.0
    measurement: Annotated[
        Literal["paper", "consistent"],
        parameter("paper: its recipe, with the errors below; consistent: errors that follow Fisher matrices"),
    ] = "paper"
    mass_error: Annotated[
        float,
        parameter("Error on the detector-frame total mass at S/N 8", unit="Msun", ge=0.001, le=0.2),
    ] = 0.1
    log_mass_error: Annotated[bool, parameter("Take `mass_error` as the error on ln M instead")] = False
    mass_ratio_error: Annotated[float, parameter("Error on the mass ratio at S/N 8", ge=0.05, le=0.5)] = 0.15
    theta_error: Annotated[float, parameter("Error on the projection Θ at S/N 8", ge=0.02, le=0.5)] = 0.21
    scenario: Annotated[
        Literal["single", "two"],
        parameter("single: one delay law for all binaries; two: the heavy ones merge after one short delay"),
    ] = "two"
    alpha: Annotated[float, parameter("True slope of the power law of delays", ge=-3, le=0)] = -1.0
    n_events: Annotated[int, parameter("Detections in the catalogue", ge=10, le=common.MAX_EVENTS)] = 1000
    seed: common.Seed = 0
    fitted_scenario: Annotated[
        Literal["single", "two"] | None, parameter("The scenario that is fitted, if not the true one")
    ] = None
    free_cosmology: Annotated[
        list[Literal["H0", "Om0", "w0", "wa", "Xi0", "n", "star_formation"]],
        parameter("Cosmological parameters to fit as well"),
    ] = []
    truth_from_prior: Annotated[
        bool, parameter("Draw the truth from the narrower calibration prior, and fit with that prior")
    ] = False
    sources: common.SourceTable = None
    columns: common.Columns = {}
    priors: common.PriorOverrides = {}
    prior_file: common.PriorFile = None
    likelihood: common.LikelihoodName = "fast"
    n_samples: common.SampleCount = 2048
    n_injections: common.InjectionCount = 100_000
    max_variance: common.MaxVariance = 1.0
    sampler: common.Sampler = "auto"
    refinement: common.Refinement = 1

    @model_validator(mode="after")
    def _uses_every_value(self) -> Self:
        common.refuse_idle_columns(self.columns, self.sources)
        void = {
            "measurement = consistent": self.measurement == "consistent" and _RECIPE,
            "a mass_model of your own": self.mass_model and _TWO_COMPONENTS,
            "one component": self.mass_model and not self.components and ("fitted_scenario",),
            "truth_from_prior": self.truth_from_prior and ("true_values", "components", "free_cosmology"),
            "a table of sources": self.sources and ("true_values",),
        }
        for name, rivals in _ALSO_TRUE_VALUES.items():
            # An added component may still follow the power law that the parameter sets.
            if name == "delay_heavy" or not self.components:
                void |= {f"{rival} in true_values": (name,) for rival in rivals if rival in self.true_values}
        for cause, names in void.items():
            for name in self.model_dump(include=set(names or ()), exclude_defaults=True):
                raise ValueError(f"{name} does not apply with {cause}")
        if "alpha_heavy" in self.true_values and not self.true_values.get("delay_span_heavy"):
            raise ValueError("a single delay has no slope: give delay_span_heavy with alpha_heavy")
        return self

    @model_validator(mode="after")
    def _has_distinct_components(self) -> Self:
        for name in sorted({"light", "heavy"} & self.components.keys()):
            raise ValueError(f"{name} is one of the paper's two components; give yours another name")
        papers = [] if self.mass_model else ["light"]
        common.refuse_true_fractions(self.true_values, [*papers, *self.components])
        light = 0 if self.mass_model else self.fraction_light
        if light + sum(added.fraction for added in self.components.values()) >= 1:
            raise ValueError("fraction_light and the fractions of the components must add up to less than 1")
        return self
