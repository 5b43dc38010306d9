"""The parameters of the page that fits neutron stars as their paper does."""

from typing import Annotated, ClassVar

from gwforecast.settings import common
from gwforecast.settings.base import parameter
from gwforecast.settings.bns import EventCount, Measured, Scenario, Slope


class PaperRoute(Measured):
    """One small catalogue, fitted by quadrature and by the sample average."""

    notebook: ClassVar[str] = "bns/paper_route"

    scenario: Scenario = "single"
    alpha: Slope = -0.5
    n_events: EventCount = 100
    seed: common.Seed = 0
    held: Annotated[list[str], parameter("Parameters that both fits hold at their true values")] = [
        "sigma_m_light",
        "sigma_m_heavy",
        "mu_q_light",
        "mu_q_heavy",
        "sigma_q_light",
        "sigma_q_heavy",
    ]
    n_samples: common.SampleCount = 1024
    n_injections: common.InjectionCount = 50_000
    max_variance: common.MaxVariance = 1.0
    sampler: common.Sampler = "eryn"
