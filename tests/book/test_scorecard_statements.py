"""The rule that judges the papers' claims, and the scorecard that it fills."""

import re
from itertools import combinations

import numpy as np
import pytest
from myst_parser.mdit_to_docutils.base import default_slugify
from scipy.stats import binomtest
from scorecard import FINDINGS, entries, findings, scorecard

from gwforecast.claims import MIN_CATALOGUES, Claim, Evidence, share_interval
from gwforecast.errors import InputError
from gwforecast.workflow.notebooks import all_notebooks

NOTEBOOKS = all_notebooks()
SCORED = entries(NOTEBOOKS.values())


def claim(**fields):
    return Claim(paper="bbh", where="", says="", **fields)


def verdict(ours, **fields):
    value, _, each = Evidence.of(ours)
    return claim(**fields).verdict(value, each)


def around(centre, scatter):
    return centre * np.exp(scatter * np.linspace(-1.5, 1.5, 10))


@pytest.mark.parametrize(
    ("ours", "published", "expected"),
    [
        (109, {"value": 100}, "reproduced"),
        (111, {"value": 100}, "differs"),
        (around(100, 0.05), {"value": 100, "one_catalogue": True}, "reproduced"),
        (around(130, 0.05), {"value": 100, "one_catalogue": True}, "differs"),
        # A wide scatter is no pass, and a miss within the tolerance no failure.
        (around(33, 0.3), {"value": 17, "one_catalogue": True}, "inconclusive"),
        (around(100, 0.3), {"value": 100, "one_catalogue": True}, "inconclusive"),
        (around(118, 0.05), {"value": 100, "one_catalogue": True}, "inconclusive"),
        # The typical catalogue meets the bound, but one catalogue need not.
        (around(8, 0.2), {"at_most": 10}, "reproduced"),
        (around(8, 0.2), {"at_most": 10, "one_catalogue": True}, "inconclusive"),
        (around(8, 0.2), {"at_least": 10}, "differs"),
        ([1000], {"at_most": 10}, "inconclusive"),
        ([1, 1, 1, 1], {"at_most": 10}, "inconclusive"),
        ([True] * 10, {"at_least": 0.5}, "reproduced"),
        ([True] * 10, {"at_least": 0.95}, "inconclusive"),
        ([True, False] * 5, {"at_least": 0.95}, "differs"),
        (1, {"at_least": 20, "extension": True}, "extension"),
        (-91, {"value": -100}, "reproduced"),
        (1, {"value": 1, "untestable": "No prior is given"}, "cannot be tested"),
    ],
)
def test_the_rule(ours, published, expected):
    assert verdict(ours, **published) == expected


def test_a_catalogue_without_a_value_is_refused():
    with pytest.raises(ValueError, match="finite"):
        claim(value=1).verdict(1, [1, np.nan])


@pytest.mark.parametrize("one_catalogue", [True, False])
def test_a_range_holds_its_subject_95_times_in_100(one_catalogue):
    draws = np.random.default_rng(0).lognormal(0, 0.5, (3000, 11))
    low, high = np.transpose(
        [claim(value=1, one_catalogue=one_catalogue).range_of(row) for row in draws[:, 1:]]
    )
    subject = draws[:, 0] if one_catalogue else 1
    assert np.mean((low < subject) & (subject < high)) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize("count", [0, 3, 20])
def test_a_shares_range_is_clopper_and_pearsons(count):
    assert share_interval(count, 20) == pytest.approx(tuple(binomtest(count, 20).proportion_ci()))


def test_no_half_of_the_seeds_turns_a_verdict_round():
    opposite = {"reproduced": "differs", "differs": "reproduced"}
    decided = [entry for entry in SCORED if entry.each and entry.verdict in opposite]
    assert len(decided) > 20

    def is_turned(entry, subsets):
        return any(entry.claim.verdict(np.median(x), x) == opposite[entry.verdict] for x in subsets)

    for entry in decided:
        middle = len(entry.each) // 2
        assert not is_turned(entry, [entry.each[:middle], entry.each[middle:]]), entry.key
    # The scorecard names the two that some five of the first ten seeds would turn.
    frail = {
        entry.key for entry in decided if is_turned(entry, combinations(entry.each[:10], MIN_CATALOGUES))
    }
    assert frail == {"accuracy_H0_150", "accuracy_mmax_100"}


def test_every_link_reaches_a_heading_and_every_difference_speaks_of_its_cause():
    text = scorecard(SCORED)
    for name, anchor in set(re.findall(r"\(\.\./notebooks/(\S+)\.ipynb#(\S+?)\)", text)):
        headings = re.findall(r"^#+ (.*)", "\n".join(NOTEBOOKS[name].sources("markdown")), re.MULTILINE)
        assert anchor in map(default_slugify, headings), name
    rows = [line for line in text.splitlines() if line.startswith("| ") and "`differs`" in line]
    assert len(rows) == sum(entry.verdict == "differs" for entry in SCORED)
    assert all(re.search(r"\[the cause\]\(\S+#|no known cause", row) for row in rows)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[longest_shallow, longest_fiducial]", "[longest_shallow]", "each claim once.*longest_fiducial"),
        ("verdict: differs", "verdict: reproduced", "its claims have: differs"),
    ],
)
def test_findings_that_the_claims_do_not_bear_out_stop_the_build(tmp_path, old, new, message):
    path = tmp_path / "findings.yml"
    path.write_text(FINDINGS.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        findings(SCORED, path)
