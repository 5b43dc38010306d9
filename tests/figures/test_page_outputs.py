import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_notebook, new_output

from gwforecast import markdown, page
from gwforecast.claims import Claim
from gwforecast.explorer import explorer_html
from gwforecast.plots import panels
from gwforecast.workflow.html import run_page


def test_a_missing_value_is_no_verdict():
    with pytest.raises(ValueError, match="finite"):
        Claim(paper="bns", where="", says="", at_least=1).verdict(np.nan)


@pytest.mark.parametrize(
    ("value", "text"),
    [(78123.4, "78,123"), (-0.012345, "−0.0123"), (99.96, "100"), (-0.0, "0"), (np.nan, "–"), (True, "yes")],
)
def test_rounding(value, text):
    assert markdown.rounded(value) == text


def test_a_table_shows_text_as_it_is():
    text = markdown.table(["name"], [["a|b <i>*c*</i> [d](e)\nf"]])
    assert ">a|b &lt;i&gt;*c*&lt;/i&gt; [d](e) f</td>" in MarkdownIt().enable("table").render(text)


def test_a_saved_table_holds_no_formula_and_keeps_its_numbers(tmp_path, monkeypatch):
    monkeypatch.setenv("GWFORECAST_OUT", str(tmp_path))
    page.Page().table({"name": ["=1+1", "-1e-3", "+x", "GW1"], "value": [-1, 2, 3, 4]}, "events")
    assert (tmp_path / "events.csv").read_text().split()[1:] == ["'=1+1,-1", "-1e-3,2", "'+x,3", "GW1,4"]


def test_a_label_cannot_close_an_explorers_script():
    data = pd.DataFrame({"x": [1.0], "y": [np.inf], "s": ["</script>"]})
    text = explorer_html(data, "one", sliders=["s"], x="x", panels=["y"], alt="")
    specification = json.loads(text.partition('json">')[2].partition("</script>")[0])
    assert specification["columns"] == {"s": ["</script>"], "x": [1], "y": [None]}


def test_numbers_gather_as_strict_json_and_changed_settings_get_no_verdict(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setenv("GWFORECAST_OUT", str(tmp_path))
    monkeypatch.setattr(page, "display", lambda bundle, **_: shown.append(bundle["text/markdown"]))
    key = page.Page({"snr_threshold": 8.0}).key
    changed = page.Page({"snr_threshold": 12}, key)
    changed.report(a=np.array([1, np.nan]))
    changed.report(b={"c": np.int32(2)})
    assert json.loads((tmp_path / "numbers.json").read_text()) == {"a": [1, None], "b": {"c": 2}}
    changed.claims("bns", {"anything": 1})
    assert "not judged" in shown[-1]
    assert page.Page({"snr_threshold": 8}, key).as_published


@pytest.mark.parametrize(
    ("ours", "scatter", "text"),
    [(0.3451, 0.0998, "0.35 ± 0.10"), (-2.6612, 0.038, "−2.661 ± 0.038"), (3774, 504, "3,770 ± 500")],
)
def test_a_value_ends_where_its_scatter_does(ours, scatter, text):
    claim = Claim(paper="bns", where="", says="", at_most=10, our_reading=True)
    assert [" ".join(cell.split()) for cell in claim.cells(ours, scatter)[1:]] == ["≤ 10 †", text]


def test_headers_are_shown_and_the_file_keeps_its_names(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setenv("GWFORECAST_OUT", str(tmp_path))
    monkeypatch.setattr(page, "_display", lambda bundle, _: shown.append(bundle))
    page.Page().table({"snr": [8]}, "events", headers={"snr": "S/N"})
    assert shown[0]["text/markdown"].startswith("| S/N |")
    assert (tmp_path / "events.csv").read_text() == "snr\n8\n"


def test_captions_are_numbered_and_set_in_a_report_and_no_file_replaces_another(tmp_path, monkeypatch):
    outputs = []

    def display(bundle, metadata, raw):
        bundle = {kind: "" if kind == "image/png" else value for kind, value in bundle.items()}
        outputs.append(new_output("display_data", bundle, metadata=metadata or {}))

    monkeypatch.setenv("GWFORECAST_OUT", str(tmp_path))
    monkeypatch.setattr(page, "display", display)
    own = page.Page()
    own.table({"n": [1]}, "counts")
    own.figure(panels(size=(1, 1))[0], "counts", alt="", data={"mine": [2]})
    own.figure(panels(size=(1, 1))[0], "rate", alt="", caption="The rate,\nin $z$.")
    report = run_page("", new_notebook(cells=[new_code_cell(outputs=outputs)]), {"files": []})
    (caption,) = re.findall("<figcaption>(.*?)</figcaption>", report, re.S)
    assert caption.startswith("<p><strong>Plot 2.</strong> The rate, in") and "<math" in caption
    assert report.count("<figure>") == 2 and report.count("The rate") == 1
    saved = [(tmp_path / name).read_text() for name in ("counts.csv", "counts_2.csv")]
    assert saved == ["n\n1\n", "mine\n2\n"]


def shown_on_a_page(text):
    cell = new_code_cell(outputs=[new_output("display_data", {"text/markdown": text})])
    return run_page("", new_notebook(cells=[cell]), {"files": []}).partition("</details>")[2]


@pytest.mark.parametrize(
    "name",
    [
        r"$\href{javascript:alert(1)}{x}$",
        r"$$\style{color:red}{x}$$",
        r"\(\href{javascript:alert(1)}{x}\)",
        r"$ [x](https://example.org) $",
        r"`$\def\alpha{1}$` | \ $",
    ],
)
def test_a_name_is_text_in_a_table_and_a_sentence_even_if_it_looks_like_a_formula(name):
    for text in markdown.table([name], [[name]]), f"The event {markdown.literal(name)}.":
        shown = shown_on_a_page(text)
        assert "<math" not in shown and "<a " not in shown
        assert name in html.unescape(re.sub("<[^>]+>", "", shown))
        # Jupyter's MathJax looks for its delimiters anywhere outside code.
        assert not re.search(r"[$\\]", re.sub("<code>.*?</code>", "", shown))


def test_only_symbols_are_typeset_in_an_output():
    label = r"$\Omega_\mathrm{m}$ and $1.2^{+0.1}_{-0.3}$"
    assert label in markdown.table([label], []) and shown_on_a_page(label).count("<math") == 2
    assert "<math" not in shown_on_a_page(r"$\href{javascript:alert(1)}{x}$")
    assert "<math" not in shown_on_a_page(
        markdown.table(["event", "other"], [[label, markdown.literal(label)]])
    )
