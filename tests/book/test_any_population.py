"""What lets the pages show a population other than the papers'."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.mathtext import MathTextParser
from pages import run_cells

from gwforecast import bbh, bns, plots
from gwforecast.explorer import explorer_html
from gwforecast.workflow.notebooks import find_notebook


@pytest.mark.parametrize("name", ["bbh/forecast", "bbh/fit", "bns/forecast", "bns/fit"])
def test_a_fits_page_offers_every_setting_at_its_default(name):
    study = bbh if name.startswith("bbh") else bns
    offered = dict(find_notebook(name).parameters.check({}))
    offered.pop("export", None)
    assert offered == dict(study.Fit())


def test_a_components_parameter_has_its_name_as_a_superscript():
    assert plots.parameter_label("m_median_pop3") == r"$m_\mathrm{median}^\mathrm{pop3}$ [$M_\odot$]"
    assert plots.parameter_label("alpha_heavy") == r"$\alpha^\mathrm{H}$"
    assert plots.parameter_label("centre_pop3") == "centre_pop3"
    for name in plots.LABELS:
        assert MathTextParser("path").parse(plots.parameter_label(f"{name}_pop3")).width > 0


def test_bars_of_one_size_stand_apart_and_in_view():
    _, axes = plots.panels()
    for series in range(2):
        plots.intervals_against_size(axes, [100], [0], [1], [2], series=series, n_series=2)
    to_data = axes.transData.inverted()
    first, second = ((bars[0].get_transform() + to_data).transform((100, 1))[0] for bars in axes.containers)
    assert axes.get_xlim()[0] < first < 100 < second < axes.get_xlim()[1]


def test_an_explorer_shows_its_headers():
    data = pd.DataFrame({"x": [1.0], "sd": [2.0], "snr": [8]})
    text = explorer_html(data, "one", sliders=["snr"], x="x", panels=["sd"], headers={"snr": "S/N"}, alt="")
    shown = json.loads(text.partition('json">')[2].partition("</script>")[0])
    assert shown["sliders"] == ["S/N"]
    assert shown["columns"] == {"S/N": [8], "x": [1], "sd": [2]}


def test_table_1_parts_components_and_the_halves_of_one_that_evolves():
    values = {"mass_model": "drifting_peak", "components": {"pop3": {"fraction": 0.05}}}
    cells = run_cells("bbh/table01_population", "groups = ", **values)
    near, far, added = cells["groups"].values()
    shares = [len(rows) / len(cells["mergers"]) for rows in (near, far, added)]
    np.testing.assert_allclose(shares, [0.475, 0.475, 0.05], atol=0.002)
    assert near["redshift"].max() < far["redshift"].min()
    assert added["redshift"].max() > 15
