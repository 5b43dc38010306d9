"""Checking parameters, and finding results by them."""

from typing import Annotated

import numpy as np
import pytest

from gwforecast.errors import InputError
from gwforecast.settings.base import parameter
from gwforecast.settings.bns import Fit, Forecast


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"n_event": 5}, "nearest is 'n_events'"),
        ({"n_events": "many"}, "n_events = 'many'"),
        ({"n_events": 100.5}, "n_events = 100.5"),
        ({"n_events": 10**9}, "n_events = 1000000000"),
        ({"seed": True}, "true and false"),
        ({"alpha": float("nan")}, "alpha = nan"),
        ({"scenario": "three"}, "'single' or 'two'"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, cause):
    with pytest.raises(InputError, match=cause):
        Fit(**values)


def test_a_value_has_one_key_however_it_is_written():
    assert (
        len({Fit(n_events=n, alpha=a).key() for n, a in [(10_000, -2), ("1e4", -2.0), (np.int64(1e4), "-2")]})
        == 1
    )
    assert Fit(alpha=-1).key() == Fit().key() != Fit(alpha=-1.001).key()


def test_a_new_parameter_changes_no_key_or_seed_at_its_default():
    class Later(Fit):
        spin: Annotated[float, parameter("Something new")] = 0.0

    assert Later(seed=3).key() == Fit(seed=3).key() != Later(seed=3, spin=0.1).key()
    assert Later(seed=3).entropy("seed", "alpha") == Fit(seed=3).entropy("seed", "alpha")
    assert Forecast(export=True).key() == Fit().key()


def test_a_file_counts_by_its_content(tmp_path):
    first, second = tmp_path / "a.prior", tmp_path / "b.prior"
    for file in (first, second):
        file.write_text("alpha = -1")
    key = Fit(prior_file=first).key()
    assert Fit(prior_file=second).key() == key
    first.write_text("alpha = -2")
    assert Fit(prior_file=first).key() != key
