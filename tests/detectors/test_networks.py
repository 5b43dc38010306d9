import numpy as np
import pytest

from gwforecast.detectors.networks import load_network
from gwforecast.detectors.waveforms import quiet_lal
from gwforecast.errors import InputError

SITE = "- {name: CE, shape: L, latitude: 46, longitude: -125, azimuth: 260, noise_curve: CE-40}\n"


def network_from(tmp_path, text, noise_curve=None):
    path = tmp_path / "sites.yml"
    path.write_text(text)
    return load_network(str(path), noise_curve)


def test_a_file_can_spell_out_a_named_network(tmp_path):
    triangle = "{name: ET, shape: triangle, latitude: 40.516667, longitude: 9.416667, azimuth: 70.5674"
    ours = network_from(tmp_path, f"sites:\n- {triangle}, noise_curve: ET-10}}\n{SITE}")
    named = load_network("ET+CE")
    np.testing.assert_allclose(ours.tensors, named.tensors, atol=1e-7)
    np.testing.assert_allclose(ours.zeniths, named.zeniths, atol=1e-7)
    assert [(site.shape, site.noise_curve) for site in ours.sites] == [
        (site.shape, site.noise_curve) for site in named.sites
    ]


@pytest.mark.parametrize("name", ["O5", "A-sharp"])
def test_todays_detectors_stand_where_lal_has_them(name):
    theirs = [quiet_lal()[0].cached_detector_by_prefix[prefix] for prefix in ("H1", "L1", "V1", "K1")]
    network = load_network(name)
    np.testing.assert_allclose(network.tensors, [each.response for each in theirs], atol=4e-3)
    np.testing.assert_allclose(6.371e6 * network.zeniths, [each.location for each in theirs], atol=3e4)


@pytest.mark.parametrize(("name", "expected"), [("ET-2L-parallel", 1), ("ET-2L", 0)])
def test_parallel_detectors_see_one_polarisation_and_turned_ones_both(name, expected):
    first, second = load_network(name).tensors
    assert 2 * np.sum(first * second) == pytest.approx(expected, abs=0.1)


def test_noise_files_are_found_beside_the_network_file(tmp_path):
    (tmp_path / "mine.txt").write_text("5 1e-23\n500 1e-24\n")
    network = network_from(tmp_path, "sites:\n" + SITE.replace("CE-40", "mine.txt"))
    np.testing.assert_allclose(network.noises[0].psd, [1e-46, 1e-48])


def test_noise_curve_replaces_only_the_einstein_telescope(tmp_path):
    assert [noise.name for noise in load_network("ET+CE", "ET-D").noises] == ["ET-D"] * 3 + ["CE-40"]
    with pytest.raises(InputError, match="has none"):
        network_from(tmp_path, "sites:\n" + SITE, "ET-D")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("sites: [", "not valid YAML"),
        (SITE, "under 'sites:'"),
        ("sites: []", "1 to 10 interferometers"),
        ("sites:\n" + 11 * SITE, "but it has 11"),
        ("sites: [ET]", "site 1: expected the keys"),
        ("duty_cycle: 0.8\nsites:\n" + SITE, "unknown key 'duty_cycle'"),
        ("sites:\n" + SITE.replace("latitude", "lattitude"), "nearest is 'latitude'"),
        ("sites:\n" + SITE + SITE.replace("46", "146"), "site 2: latitude"),
        ("sites:\n" + SITE.replace("260", ".nan"), "azimuth"),
        ("sites:\n" + SITE.replace("shape: L, ", ""), "shape: field required"),
        ("sites:\n" + SITE.replace("CE-40", "absent.txt"), "'absent.txt' is neither a file"),
        ("sites:\n" + SITE + "#" * 100_000, "size limit"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_files_get_one_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        network_from(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"neither a file nor one of .*ET\+CE"):
        load_network("LISA")
