"""A merger that the fitted model cannot explain stops the fit, which would otherwise pass over it."""

from dataclasses import replace

import pytest

from gwforecast.errors import InputError
from gwforecast.studies import bbh, bns


def test_black_holes_beyond_every_prior_are_refused_before_sampling(tmp_path, monkeypatch):
    path = tmp_path / "sources.csv"
    path.write_text("m1_source,m2_source,z\n30,20,0.1\n190,180,0.1\n")
    settings = bbh.Fit(sources=path, n_events=30)
    n_heavy = (bbh.mock_catalogue(settings)["mass_1_source"] == 190).sum()
    monkeypatch.delattr("gwforecast.inference.chains.sample")
    with pytest.raises(InputError, match=f"cannot explain {n_heavy} of the 30 detected"):
        bbh.fit(settings)


def test_neutron_stars_that_the_posterior_leaves_out_are_refused(tmp_path):
    path = tmp_path / "sources.csv"
    path.write_text("m1_source,m2_source,z,weight\n1.35,1.3,0.1,1\n1.7,1.6,0.1,1\n2.9,2.8,0.1,0.02\n")
    truth = bns.true_parameters(bns.Fit())
    # The prior allows a component that reaches the few heavy mergers, but the many others keep it narrow.
    priors = truth | {"sigma_m_heavy": "Uniform(0.01, 0.5)"}
    with pytest.raises(InputError, match=r"cannot explain \d of the 200 detected"):
        bns.fit(bns.Fit(sources=path, n_events=200, priors=priors))


def test_a_stored_fit_that_passed_over_a_merger_is_stale():
    settings = bns.Fit(n_events=100)
    result, problem = bns.fit(settings), bns.build(settings)
    assert problem.difference(result) is None
    raised = replace(problem, likelihood=replace(problem.likelihood, floor=-4.0))
    assert "cannot explain" in raised.difference(result)
