import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb
from printed import Printed

from gwforecast.drawn import outline
from gwforecast.plots import COLOURS, band, corner_plot, credible_band, intervals_against_size, panels


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_corner_regions_enclose_their_share_of_fresh_samples():
    rng = np.random.default_rng(1)
    drawn, fresh = rng.multivariate_normal([70, 0.3], [[100, -0.6], [-0.6, 0.01]], size=(2, 20_000))
    regions = corner_plot({"one": {"a": drawn[:, 0], "b": drawn[:, 1]}}).axes[1].collections[-1]
    shares = [path.contains_points(fresh).mean() for path in regions.get_paths()[::-1]]
    assert shares == pytest.approx([0.68, 0.95], abs=0.02)


def test_corner_takes_posteriors_that_lack_a_parameter_or_hold_it_fixed():
    x = np.random.default_rng(2).normal(size=(4, 100))
    posteriors = {"all": {"a": x, "b": np.ones_like(x)}, "fewer": {"a": x + 1}}
    legend = corner_plot(posteriors, truths={"a": 9, "b": None}).legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["all", "fewer", "Truth"]


def test_a_band_is_the_central_interval_and_the_truth_is_labelled_once():
    _, axes = panels()
    curves = np.linspace(0, 1, 101)[:, None] * [1, 10]
    for label in "ab":
        drawn = credible_band(axes, [0, 1], curves, truth=[1, 2], label=label)
    assert drawn.iloc[1].tolist() == pytest.approx([1, 0.5, 5, 9.5, 2])
    assert axes.get_legend_handles_labels()[1] == ["a", "b", "Truth"]


def test_error_bars_span_their_intervals():
    _, axes = panels()
    intervals_against_size(axes, [100, 1000], [0, 1], [1, 2], [4, 3])
    bars = axes.containers[0].lines[2][0].get_segments()
    np.testing.assert_allclose(bars, [[[100, 0], [100, 4]], [[1000, 1], [1000, 3]]])


X = np.linspace(1, 2, 50)
FORMS = {
    "line": lambda axes, y: axes.plot(X, y),
    "logarithmic": lambda axes, y: axes.loglog(X, y),
    "band": lambda axes, y: axes.fill_between(X, 0.9 * y, y),
    "markers": lambda axes, y: axes.scatter(X, y),
    "bars": lambda axes, y: axes.bar(X, y, 0.01),
    "steps": lambda axes, y: axes.stairs(y[1:], X),
    "error bars": lambda axes, y: axes.errorbar(X, 0 * X, y, linestyle="none"),
}


@pytest.mark.parametrize("draw", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("limits", [None, (0.5, 100)])
def test_an_outline_notices_a_curve_drawn_backwards_or_too_high_but_not_round_off(draw, limits):
    def outline_of(y):
        figure, axes = panels()
        draw(axes, y)
        axes.set_ylim(limits)
        return Printed(outline(figure, 3))

    assert outline_of(X**3) == outline_of(X**3 * (1 + 1e-6))
    assert outline_of(X**3) != outline_of(X[::-1] ** 3) and outline_of(X**3) != outline_of(10 * X**3)


def test_overlapping_bands_keep_their_own_hues():
    figure, axes = panels()
    band(axes, [0, 1], 1, 2, label="narrow", colour=COLOURS[1])
    band(axes, [0, 1], 0, 3, label="wide", colour=COLOURS[0])
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    for y, colour in (1.5, COLOURS[1]), (0.5, COLOURS[0]):
        column, row = axes.transData.transform([0.5, y]).astype(int)
        hue, saturation, _ = rgb_to_hsv(pixels[row, column])
        assert hue == pytest.approx(rgb_to_hsv(to_rgb(colour))[0], abs=0.01) and saturation > 0.15
