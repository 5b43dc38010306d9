import numpy as np
import pytest

from gwforecast.detectors.noise import NAMED_CURVES, load_noise_curve
from gwforecast.errors import InputError

ASD = "5 4e-22\n10 1e-23\n100 1e-24\n1000 3e-24\n"


def curve_from(tmp_path, text):
    path = tmp_path / "curve.txt"
    path.write_text(text, encoding="utf-8", newline="")
    return load_noise_curve(str(path))


@pytest.mark.parametrize("name", NAMED_CURVES)
def test_named_curves_have_a_ground_based_sensitivity(name):
    assert 1e-25 < load_noise_curve(name).inverse_psd(np.array(100.0)) ** -0.5 < 5e-24


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        (ASD, "an ASD from column 2"),
        ("5 1.6e-43\n10 1e-46\n100 1e-48\n1000 9e-48\n", "a PSD from column 2"),
        ("5 1 2 4e-22\n10 1 2 1e-23\n100 1 2 1e-24\n1000 1 2 3e-24\n", "an ASD from column 4"),
        (
            "My detector\n\nFrequency,ASD\n" + ASD.replace(" ", ",").replace("\n", "\r\n\r\n"),
            "an ASD from column 2",
        ),
        ("# f\tasd\n" + ASD.replace(" ", "\t").upper(), "an ASD from column 2"),
    ],
)
def test_layouts_read_the_same_and_say_what_they_were(tmp_path, text, read_as):
    curve = curve_from(tmp_path, text)
    np.testing.assert_allclose(curve.psd, [1.6e-43, 1e-46, 1e-48, 9e-48])
    assert (curve.name, curve.read_as, *curve.band) == ("curve.txt", read_as, 5, 1000)


def test_a_power_law_between_rows_and_deaf_past_the_ends(tmp_path):
    inverse = curve_from(tmp_path, ASD).inverse_psd(np.array([4.99, 1000**0.5, 1001]))
    np.testing.assert_allclose(inverse, [0, 1e47, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("10 1e-23\n", "one row"),
        ("10 1e-23 1e-23\n20 1e-24 1e-24\n", "expected 2 columns"),
        ("10\n20\n", "no row of two or more numbers"),
        (ASD.replace("1e-23", "nan"), "line 2"),
        (ASD.replace("1e-23", "-1e-23"), r"line 2 \(10 Hz\): the noise must be above 0"),
        (ASD.replace("5 ", "0 "), "line 1.*frequency must be above 0"),
        (ASD.replace("100 ", "10 "), "line 3.*repeated"),
        (ASD.replace("100 ", "7 "), "line 3.*sort the rows"),
        (ASD[:-2], "line 4.*cut off"),
        (ASD[:-7], "line 4"),
        (ASD.replace("e-2", "e-3"), "neither a strain ASD"),
        ("0.001 1e-21\n1 1e-22\n", "outside the band"),
    ],
)
def test_bad_files_get_one_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"curve.txt: .*{cause}") as caught:
        curve_from(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="neither a file nor one of ET-D, ET-10"):
        load_noise_curve("ET-E")
