"""Whatever in a user's file would change the answer is used or refused, and the page says which."""

import logging

import numpy as np
import pandas as pd
import pytest

from gwforecast import bbh, bns, page, samples
from gwforecast.catalogues.event_table import EXAMPLE_EVENTS, read_event_table
from gwforecast.catalogues.samples import Statements, read_events, read_injections
from gwforecast.catalogues.sources import read_sources
from gwforecast.detectors.noise import load_noise_curve
from gwforecast.errors import InputError

FLAT = Statements(sampling_prior="flat")
DRAWN = Statements(total_injections=1000)
MASSES = "mass_1_source,mass_2_source"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else content.to_csv(index=False))
        return path

    return save


def event(seed=0):
    values = np.random.default_rng(seed).normal([40, 25, 900], [2, 2, 50], (200, 3))
    return pd.DataFrame(values, columns=["mass_1_detector", "mass_2_detector", "luminosity_distance"])


def sources(path):
    table = read_sources(path, 2, 200, 15)
    return [*table.mass_1_source, *table.mass_2_source, *table.redshift]


@pytest.mark.parametrize(
    "names",
    [
        ("IGWN-GW150914_095045_cosmo.csv", "IGWN-GW150914_095045_nocosmo.csv"),
        ("GW150914_GWTC-1.csv", "v2-GW150914_095045.csv"),
        ("v2-GW150914_095045.csv", "GW150914_GWTC-1.csv"),
        ("a_cosmo.csv", "a_nocosmo.csv"),
        ("cosmo/a.csv", "nocosmo/a.csv"),
        ("a.csv", "a.txt"),
    ],
)
def test_two_files_of_one_event_are_refused(saved, names):
    with pytest.raises(InputError, match="same event as"):
        read_events([saved(event(seed), name) for seed, name in enumerate(names)], FLAT, 50)


def test_a_copy_is_refused_under_any_name_and_like_events_are_not(saved):
    names = [
        "GW190521.csv",
        "GW190521_074359.csv",
        "GW190828_063405.csv",
        "GW190828_065509.csv",
        "a/r.csv",
        "b/r.csv",
    ]
    files = [saved(event(seed), name) for seed, name in enumerate(names)]
    assert len(read_events(files, FLAT, 50).names) == 6
    with pytest.raises(InputError, match=r"repeats samples of .*GW190521\.csv"):
        read_events([*files, saved(event(0)[::-3])], FLAT, 50)


def test_a_weight_counts_a_row_so_many_times(saved):
    table = event().assign(prior=0.5, weights=np.arange(200) % 4)
    repeated = table.loc[table.index.repeat(table["weights"])].drop(columns="weights")
    for read in (
        lambda path: read_injections(path, DRAWN),
        lambda path: read_events([path], Statements(), 999),
    ):
        for rows in (table, repeated):
            found = read(saved(rows)).samples
            total = np.sum(found["mass_1_detector"] / np.exp(found["ln_prior"]))
            assert total == pytest.approx(2 * table["mass_1_detector"] @ table["weights"])


def test_rivals_of_a_prior_are_refused(saved):
    for column, cause in {
        "log_weight": "'log_weight' may",
        "a_1": "spins such as",
        "ln_prior": "disagree",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_injections(saved(event().assign(prior=0.5, **{column: 0.3})), DRAWN)
    stated = Statements(total_injections=1000, prior_variables=list(event()))
    found = read_injections(saved(event().assign(prior=0.5, a_1=0.3)), stated)
    np.testing.assert_allclose(found.samples["ln_prior"], np.log(0.5))


@pytest.mark.parametrize("column", ["weight", "weights", "w"])
def test_sources_are_drawn_by_a_weight_of_any_name(saved, column):
    table = read_sources(saved(f"{MASSES},z,{column}\n30,20,1,9\n30,20,2,1\n"), 2, 200, 15)
    assert table(np.random.default_rng(0), 20_000)["redshift"].mean() == pytest.approx(1.1, abs=0.01)


@pytest.mark.parametrize("column", ["rate", "merger_rate", "mixture_weight", "ln_w"])
def test_a_rival_of_a_sources_weight_is_refused(saved, column):
    with pytest.raises(InputError, match=f"'{column}' may change the answer.*comoving volume"):
        sources(saved(f"{MASSES},z,{column}\n30,20,1,5\n"))


def test_metallicity_is_not_redshift(saved):
    assert sources(saved(f"{MASSES},Z,z\n30,20,0.002,1\n")) == [30, 20, 1]
    with pytest.raises(InputError, match=r"no redshift.*metallicity"):
        sources(saved(f"{MASSES},Z\n30,20,0.002\n"))


def test_the_frame_of_sources_is_stated(saved):
    assert sources(saved("m1_det,m2_det,z\n300,40,1\n")) == [150, 20, 1]
    assert sources(saved("# mass_frame: detector\nmass_1,mass_2,z\n60,40,1\n")) == [30, 20, 1]
    assert sources(saved("# mass_frame: source\nm1,m2,z\n60,40,1\n")) == [60, 40, 1]
    assert sources(saved(f"mass_1,mass_2,{MASSES},z\n60,40,30,20,1\n")) == [30, 20, 1]
    for names in ("mass_1,mass_2", "m1,m2", "mass1,mass2", "mass_1_source,mass_2"):
        with pytest.raises(InputError, match=r"stated frame.*factor 1 \+ z"):
            sources(saved(f"{names},z\n60,40,1\n"))


def test_far_mergers_are_left_out_only_if_they_are_not_detected(saved, caplog):
    near = f"{MASSES},z,weight\n30,20,0.3,1\n"
    settings = bbh.Fit(sources=saved(near + "10,9,31,300\n"), n_events=30)
    times = bbh.mock_catalogue(settings)["arrival_time"]
    assert "99.7% of its mergers lie beyond redshift 30" in caplog.text
    without = bbh.mock_catalogue(settings.replace(sources=saved(near + "10,9,31,0\n", "near.csv")))
    np.testing.assert_array_equal(times, without["arrival_time"])
    with pytest.raises(InputError, match="% of the detections"):
        bbh.mock_catalogue(settings.replace(snr_threshold=8))
    stars = bns.Fit(sources=saved(f"{MASSES},z\n1.4,1.3,1\n2.4,2.3,3.1\n"), n_events=100)
    assert set(bns.mock_catalogue(stars)["redshift"]) == {1, 3.1}
    far = saved(f"{MASSES},z\n1.4,1.3,0.1\n1.4,1.3,9\n", "far.csv")
    assert set(bns.mock_catalogue(stars.replace(sources=far))["redshift"]) == {0.1}
    assert "50% of its mergers lie beyond redshift 4, where the model ends, and are left out" in caplog.text


def test_spins_are_used_or_refused(saved):
    table = read_event_table(EXAMPLE_EVENTS).drop(columns=["chi_1", "chi_2"])
    events = read_event_table(saved(table.assign(chi1=0.5, spin2z=-0.3, chirp_mass=9)))
    assert events[["chi_1", "chi_2"]].drop_duplicates().to_numpy().tolist() == [[0.5, -0.3]]
    for column in ("a_1", "chi_eff", "spin1x", "tilt_2", "S1"):
        with pytest.raises(InputError, match=f"'{column}' may change the answer"):
            read_event_table(saved(table.assign(**{column: 0.5})))


@pytest.mark.parametrize(
    ("ours", "theirs"), [("mass_1_detector", "m1_src"), ("luminosity_distance", "distance_gpc")]
)
def test_no_hint_invites_a_change_of_frame_or_unit(saved, ours, theirs):
    table = read_event_table(EXAMPLE_EVENTS).rename(columns={ours: theirs})
    with pytest.raises(InputError, match=r'columns "\{\w+: COLUMN\}"'):
        read_event_table(saved(table))


def test_an_event_may_be_named_with_a_hash(saved):
    def names(*cells):
        rows = "".join(f"{cell},30,20,{i}\n" for i, cell in enumerate(cells, start=1))
        return read_events([saved(f"event,{MASSES},redshift\n{rows}#the end\n")], FLAT, 50).names

    assert names("#1", "b", "# c", '"#d"') == ["#1", "b", "#d"]
    for cells in (("#1", "2"), ("a", "#b")):
        with pytest.raises(InputError, match="may be a name or start a comment"):
            names(*cells)
    mergers = read_event_table(EXAMPLE_EVENTS).head(2).assign(name=["#1", "#2"])
    pd.testing.assert_frame_equal(
        read_event_table(saved(mergers)), mergers, check_categorical=False, check_dtype=False
    )


@pytest.mark.parametrize("row", ["3 2e-2x", "3", "3O 2e-22", "3 2e-22 # first", "3 #N/A", "3,2e-22x"])
def test_a_malformed_first_row_of_a_noise_curve_is_no_title(saved, row):
    text = "2030 design of ET\nf ASD\n{}\n10 1e-24\n100 3e-25\n"
    assert load_noise_curve(str(saved(text.format("3 2e-22")))).frequency.tolist() == [3, 10, 100]
    with pytest.raises(InputError, match=r"line 3, .* is not a row of numbers"):
        load_noise_curve(str(saved(text.format(row))))


def test_gwpopulations_kappa_is_converted_or_refused_wherever_its_neighbours_are():
    masses = {"alpha": 3.4, "beta": 1.1, "mmin": 5, "mmax": 87, "delta_m": 4.8}
    masses |= {"lam": 0.04, "mpp": 34, "sigpp": 3.6}

    def ln_likelihood(point, priors):
        fit = samples.Fit(rate_model="madau_dickinson", evaluate_at=masses | point, priors=priors)
        return samples.Analysis(fit).evaluate()[0]["log_likelihood"][0]

    assert ln_likelihood({"kappa": 5.7, "z_peak": 0.5}, {"gamma": 2.7}) == pytest.approx(126.2, abs=0.05)
    for point, priors, cause in [
        ({"gamma": 2.7, "z_peak": 0.5}, {"kappa": 5.7}, "kappa is ambiguous"),
        ({"gamma": 2.7, "z_p": 0.5}, {"kappa": 5.7}, "kappa is ambiguous"),
        ({"gamma": 1.7}, {"gamma": 2.7, "kappa": 5.7, "z_peak": 0.5}, "gamma cannot be changed apart"),
    ]:
        with pytest.raises(InputError, match=cause):
            ln_likelihood(point, priors)


def test_a_page_says_once_and_as_text_which_columns_were_used(saved, monkeypatch):
    shown = []
    monkeypatch.setattr(page, "display", lambda bundle, **_: shown.append(bundle["text/markdown"]))
    monkeypatch.setattr(logging.getLogger("gwforecast"), "handlers", [page._Notes()])
    read_event_table(EXAMPLE_EVENTS)
    assert shown == []
    files = [saved(event(seed).assign(redshift=0.2, **{"<b>": 1}), f"{seed}.csv") for seed in range(3)]
    for _ in range(2):
        read_events(files, FLAT, 50)
    (sentence,) = shown
    assert r"0.csv and 2 more\: we use 'mass\_1\_detector', " in sentence
    assert r"and leave out 'redshift', '\<b\>'." in sentence
