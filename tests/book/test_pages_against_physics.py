"""What the black-hole and GWTC-3 pages compute for themselves, against independent values."""

import numpy as np
from detector_references import reference_events
from pages import run_cells

from gwforecast import bbh
from gwforecast.inference.forecast import Forecast
from gwforecast.inference.population_average import exact_scores
from gwforecast.inference.priors import Priors, Uniform


def test_every_row_of_a_file_gets_errors_of_its_own(tmp_path):
    path = tmp_path / "events.csv"
    reference_events().assign(snr=1.0, name="007").to_csv(path, index=False)
    errors = run_cells("bbh/event_errors", "errors = ", events=path)["errors"]
    np.testing.assert_allclose(errors["snr"], reference_events()["snr"], rtol=0.005)
    assert set(errors["name"]) == {"007"}


def test_example_errors_scale_with_distance():
    errors = run_cells("bbh/event_errors", "errors = ")["errors"].set_index("name")
    columns = ["snr", "sigma_mass_1", "sigma_distance"]
    ratio = errors.loc["twice as far", columns] / errors.loc["typical", columns]
    np.testing.assert_allclose(ratio.astype(float), [0.5, 2, 4], rtol=1e-6)


def test_a_drift_of_every_mass_passes_for_twice_as_large_a_change_of_the_hubble_constant_nearby():
    bias = run_cells("bbh/wrong_model", "def bias")["bias"]
    truth = bbh.true_parameters(settings := bbh.Fit(mass_model="drifting_gwtc4"))
    free = {"H0": Uniform(20, 120), "Om0": Uniform(0.3079, 0.3081), "drift_all": Uniform(-0.2, 0.2)}
    priors = Priors(truth | free)
    mass, centre = np.linspace(8, 40, 200), priors.to_normal(truth)
    scores = exact_scores(bbh.population(settings), priors, centre, mass, 0.8 * mass, np.full(200, 0.02))
    forecast = Forecast(priors, truth, centre, np.transpose(scores), 1e6)
    np.testing.assert_allclose(bias(forecast, "drift_all"), 200, rtol=0.03)


def test_yearly_counts_match_a_simulation():
    page = run_cells("fit/gwtc3", "def yearly_counts", snr_thresholds=[12, 40])
    values = page["model"].defaults | {"gamma": 1.5, "beta": 3.0}
    counts = page["yearly_counts"](values | {"local_rate": np.array([17.0])})

    settings = bbh.Fit(true_values=values, local_rate=17, H0=67.74, Om0=0.3089)
    survey, stream, rng = bbh.survey(settings), bbh.mergers(settings), np.random.default_rng(0)
    mergers = stream.mergers(rng, 200_000)
    snr = survey.optimal_snr(mergers) * survey.projection.draw(rng, 200_000) + rng.standard_normal(200_000)
    simulated = [stream.mergers_per_year * np.mean(snr > threshold) for threshold in (12, 40)]
    np.testing.assert_allclose(counts.iloc[0], simulated, rtol=0.03)
