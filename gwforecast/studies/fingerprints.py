"""A few numbers that follow the physics, for a `stored_table` whose own small forecast would cost too much.

They need no error calibration, which takes longer than all the rest of a page.
"""

from functools import partial

import numpy as np

from gwforecast.catalogues import mock
from gwforecast.catalogues.event_table import EXAMPLE_EVENTS, read_event_table
from gwforecast.detectors.calibration import LN_SNR_KNOTS, QUANTITIES, ErrorCalibration
from gwforecast.detectors.event_errors import event_errors
from gwforecast.detectors.networks import load_network
from gwforecast.studies import bbh, bns

_N_EVENTS = 32


def of_network(name: str) -> list[float]:
    """One merger's S/N and Fisher errors."""
    errors = event_errors(read_event_table(EXAMPLE_EVENTS).iloc[:1], load_network(name))
    return errors.table.drop(columns="well_conditioned").to_numpy().ravel().tolist()


def of_neutron_stars() -> list[float]:
    """The likelihoods of a few mock events, by the quadrature that serves any population."""
    settings = bns.Fit(n_events=_N_EVENTS, free_cosmology=["H0"])
    likelihood = bns.likelihood(settings, bns.mock_catalogue(settings))
    return np.exp(likelihood.per_event(bns.true_parameters(settings))).tolist()


def of_black_holes() -> list[float]:
    """The same for black holes, with an error of 2 / (S/N) on all that is measured."""
    settings, scales = bbh.Fit(snr_threshold=12), np.full((2, len(LN_SNR_KNOTS)), np.log(2))
    errors = ErrorCalibration(np.array([0.0, 10.0]), dict.fromkeys(QUANTITIES, scales))
    (events,) = bbh.mergers(settings).first(
        partial(mock.observe, bbh.survey(settings), errors), {12: _N_EVENTS}
    )
    return np.exp(bbh.likelihood(settings, events).per_event(bbh.true_parameters(settings))).tolist()
