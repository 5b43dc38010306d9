"""The shipped fits of one catalogue by both routes. The page checks that they are not stale."""

import pytest

from gwforecast import store
from gwforecast.errors import InputError
from gwforecast.settings.paper_route import PaperRoute
from gwforecast.studies.paper_route import agreement, both_routes


def test_eryn_on_the_sample_average_agrees_with_nuts_on_the_quadrature():
    fast, average = (next(store.candidates("bns", route.key())) for route in both_routes(PaperRoute()))
    assert (average.settings["likelihood"], average.settings["sampler"]) == ("sample_average", "eryn")
    table = agreement(fast, average)
    assert table["shift [s.d.]"].abs().max() < 0.3
    assert table["ratio of widths"].between(0.85, 1.15).all()


def test_an_unknown_parameter_cannot_be_held():
    with pytest.raises(InputError, match="the nearest is 'alpha'"):
        both_routes(PaperRoute(held=["alpah"]))
