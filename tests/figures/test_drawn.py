"""A figure's CSV against the numbers that were plotted."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from gwforecast.drawn import drawn_points
from gwforecast.plots import corner_plot, credible_band, intervals_against_size, panels

NAN = np.nan
FORMS = {
    "line": (lambda ax: ax.loglog([1, 10], [2, 200], label="a"), {"x": [1, 10], "y": [2, 200]}),
    "level": (lambda ax: ax.axhline(3, label="a"), {"x": [NAN, NAN], "y": [3, 3]}),
    "span": (lambda ax: ax.axvspan(2, 5, label="a"), {"x_low": [2], "x_high": [5]}),
    "band": (
        lambda ax: ax.fill_between([1, 2, 3], [4, 5, 6], [7, 9, 8], label="a"),
        {"x": [1, 2, 3], "y_low": [4, 5, 6], "y_high": [7, 9, 8]},
    ),
    "upright band": (
        lambda ax: ax.fill_betweenx([1, 2], [4, 5], 9, label="a"),
        {"y": [1, 2], "x_low": [4, 5], "x_high": [9, 9]},
    ),
    "error bars": (
        lambda ax: ax.errorbar([1, 2], [5, NAN], [[1, 1], [2, 2]], 0.5, label="a"),
        {"y": [5, NAN], "y_low": [4, NAN], "y_high": [7, NAN], "x": [1, 2]},
    ),
    "bars that step aside": (
        lambda ax: intervals_against_size(ax, [100, 1000], [0, 1], [1, 2], [4, 3], label="a", n_series=3),
        {"x": [100, 1000], "y": [1, 2], "y_low": [0, 1], "y_high": [4, 3]},
    ),
    "histogram": (
        lambda ax: ax.hist([1, 1, 3], [0, 2, 6], label="a"),
        {"x_low": [0, 2], "x_high": [2, 6], "y": [2, 1]},
    ),
    "steps": (lambda ax: ax.stairs([2, 1], [0, 2, 6], label="a"), {"x_high": [2, 6], "y": [2, 1]}),
    "coloured points": (
        lambda ax: ax.figure.colorbar(ax.scatter([1, 2], [3, 4], c=[5, 6], label="a")),
        {"x": [1, 2], "y": [3, 4], "colour": [5, 6]},
    ),
    "map": (
        lambda ax: ax.pcolormesh([0, 2, 4], [0, 1], [[7, 8]], label="a"),
        {"x": [1, 3], "y": [0.5, 0.5], "colour": [7, 8]},
    ),
    "image": (lambda ax: ax.imshow([[7], [8]], label="a"), {"y": [0, 1], "colour": [7, 8]}),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(("draw", "expected"), FORMS.values(), ids=FORMS)
def test_each_form_gives_back_what_was_plotted(draw, expected):
    figure, axes = panels()
    draw(axes)
    table = drawn_points(figure)
    assert set(table["series"]) == {"a"} and "x_tick" not in table
    np.testing.assert_array_equal(table[list(expected)].T, list(expected.values()))


def test_series_and_axes_are_named_as_a_reader_would_name_them():
    figure, (left, right) = panels(1, 2, sharey=True)
    credible_band(left, [0], [[1], [2]], truth=[1], label=r"$\alpha = -1$", colour="red")
    left.set(ylabel=r"$p(m_\mathrm{t})$ [$M_\odot^{-1}$]")
    left.legend()
    right.plot([0], [1], color="red")
    right.plot([0], [1], color="red", linestyle=":")
    right.set(title="Two")
    right.set_xticks([0, 1], ["ET-D", "O5"])
    table = drawn_points(figure).groupby(["panel", "series"], sort=False).first()
    assert list(table.loc[0].index) == ["α = -1", "α = -1, truth", "α = -1, 90% interval"]
    assert list(table.loc[1].index) == ["α = -1", "unnamed 2"]
    assert table.loc[(1, "α = -1"), ["title", "x_tick", "y_axis"]].tolist() == [
        "Two",
        "ET-D",
        "p(m_t) [M_⊙^-1]",
    ]


def test_a_corner_plot_gives_its_contours_and_keeps_its_draws():
    draws = np.random.default_rng(0).normal(size=(2, 40_000))
    figure = corner_plot({"$a$.csv": {"H0": draws[0], "b": draws[1]}})
    contours = drawn_points(figure).query("element == 'contour'")
    assert contours[["series", "x_axis", "y_axis"]].drop_duplicates().to_numpy().tolist() == [
        ["$a$.csv", "H_0 [km/s/Mpc]", "b"]
    ]
    radii = np.hypot(contours["x"], contours["y"]).groupby(contours["level"]).mean()
    assert radii.to_list() == pytest.approx(np.sqrt(-2 * np.log([0.32, 0.05])), rel=0.03)
    np.testing.assert_array_equal(figure.draws()["H0"], draws[0, ::4])
