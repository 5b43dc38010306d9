import io
import json
import re
import shutil
import symtable

import pytest
import yaml
from formulae import grouped
from outputs import at_path
from pictures import FRONT_PICTURE, front_picture
from PIL import Image
from scorecard import entries
from small_book import NAME, PLAIN, gwforecast, write_book

from gwforecast.errors import InputError
from gwforecast.paths import BOOK
from gwforecast.workflow.notebooks import all_notebooks

NOTEBOOKS = all_notebooks(BOOK)

PAGE = """
from gwforecast.page import Page
from gwforecast.plots import panels
page = Page()
page.figure(panels()[0], "line", alt="A rising line", data={"x": [0, 1]})
page.report(counts=[1, 1234.5678])
"""
CAPTIONED = """page.figure(panels()[0], "second", alt="Empty axes", caption="Against $z$.")"""


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_page_judges_claims_at_its_defaults(name):
    notebook = NOTEBOOKS[name]
    code, key = "\n".join(notebook.sources("code")), notebook.parameters.check({}).whole_key()[:8]
    assert (f'published_key="{key}"' in code) == bool(re.search(r"page\.(claims|as_published)", code))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_page_leaves_its_parameters_alone_and_shows_how_it_draws(name):
    notebook = NOTEBOOKS[name]
    hidden = notebook.sources("code", "hide-input") + notebook.sources("code", "remove-input")
    assert not any(re.search(r"panels\(|plot_corner\(|\.fit(_all)?\(", source) for source in hidden)
    code = set(notebook.sources("code")) - set(notebook.sources("code", "parameters"))
    tables = (symtable.symtable(source, name, "exec") for source in code)
    assigned = {one.get_name() for table in tables for one in table.get_symbols() if one.is_assigned()}
    assert not assigned & notebook.parameters.defaults.keys()


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if NOTEBOOKS[name].sources("code", "one-fit")])
def test_a_page_of_one_fit_offers_every_field_at_its_default(name):
    (fit,) = set(NOTEBOOKS[name].parameters.owners.values())
    assert dict(fit()).items() <= dict(NOTEBOOKS[name].parameters.check({})).items()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_is_saved_with_outputs_and_one_described_figure_a_cell(name):
    for cell in json.loads(NOTEBOOKS[name].path.read_bytes())["cells"]:
        assert cell["cell_type"] != "code" or cell["execution_count"]
        pictures = [output for output in cell.get("outputs", []) if "image/png" in output.get("data", {})]
        assert len(pictures) <= 1 and all(picture["metadata"]["image/png"]["alt"] for picture in pictures)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_has_no_markup_that_only_the_book_can_show(name):
    assert not re.search(r"\{[\w:-]+\}`|```\{", "\n".join(NOTEBOOKS[name].sources("markdown")))


def test_every_page_is_in_the_contents():
    listed = set(re.findall(r"(?:file|root): (\S+)", (BOOK / "_toc.yml").read_text()))
    pages = [*BOOK.glob("book/**/*.md"), *(notebook.path for notebook in NOTEBOOKS.values())]
    listed |= {"book/choices/bns", "book/choices/bbh"}  # included in one page
    assert listed == {str(path.relative_to(BOOK).with_suffix("")) for path in pages}


def test_the_front_page_links_every_figure_and_table_of_the_papers():
    linked = set(
        re.findall(r"\[[\w.]{1,3}\]\(\.\./notebooks/(\S+)\.ipynb\)", (BOOK / "book/index.md").read_text())
    )
    assert linked == {name for name, one in NOTEBOOKS.items() if re.match(r"(Figure|Table) \S+:", one.title)}


def test_a_path_reaches_keys_with_dots_and_spaces():
    numbers = {"-1.0": {"paper model": [3, {80: 4.2}]}}
    assert at_path(numbers, '"-1.0".paper model.1.80', "number") == 4.2
    with pytest.raises(InputError, match="-1"):
        at_path(numbers, "-1.0", "number")


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"a = b + c, \qquad d", r"{{{}a }{{}= b }{{}+ c, \qquad}}{{{} d}}"),
        (r"\sum_{i=1} (1 + z) \left[a + b\right. e^+", r"{{{}\sum_{i=1} (1 + z) \left[a + b\right. e^+}}"),
        (r"\{a + b\} \rightarrow c = d", r"{{{}\{a + b\} \rightarrow c }{{}= d}}"),
    ],
)
def test_a_formula_breaks_only_outside_its_brackets(tex, expected):
    assert grouped(tex) == expected


@pytest.mark.slow
def test_one_more_network_computes_only_that_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GWFORECAST_CACHE", str(tmp_path / "cache"))
    networks = json.dumps([*NOTEBOOKS["bbh/networks"].parameters.defaults["networks"], "ET-2L-parallel"])
    done = gwforecast("run", "bbh/networks", "-p", "networks", networks, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    computed = sorted(path.name.partition("-")[0] for path in tmp_path.glob("cache/forecasts/*.json"))
    assert computed == [*["black_hole_forecasts"] * 2, "neutron_star_forecast"]


def test_the_readme_shows_the_front_pages_figure():
    assert f"]({FRONT_PICTURE})" in (BOOK / "README.md").read_text()
    saved, today = Image.open(BOOK / FRONT_PICTURE), Image.open(io.BytesIO(front_picture(BOOK).png))
    assert saved.tobytes() == today.tobytes(), "run `make outputs`"


def test_the_scorecard_has_forty_claims_that_the_notebooks_decide():
    assert sum(entry.notebook is not None for entry in entries(NOTEBOOKS.values())) >= 40


def test_a_failing_notebook_fails_the_build(tmp_path):
    write_book(tmp_path, "local_rate = 14", PLAIN)
    done = gwforecast("book", cwd=tmp_path)
    assert done.returncode == 1 and f"because {NAME} failed" in done.stderr
    assert not (tmp_path / "_build/html").exists()


def test_a_copy_of_the_book_builds_from_its_own_notebooks(tmp_path):
    assert gwforecast("init", "copy", cwd=tmp_path).returncode == 0
    assert "not an empty folder" in gwforecast("init", "copy", cwd=tmp_path).stderr
    copy = tmp_path / "copy"
    assert all_notebooks(copy).keys() == NOTEBOOKS.keys()
    assert yaml.safe_load((copy / "_toc.yml").read_text())["root"] == "book/index"

    shutil.rmtree(copy / "notebooks", ignore_errors=True)
    write_book(copy, PAGE, CAPTIONED)
    (copy / "book/index.md").write_text(
        f"# Front\nWe count {{reported}}`{NAME} counts.1 ,.1f`.\n\n"
        f"```{{notebook-figure}} {NAME} line\nIts caption.\n```\n\n```{{generated}} parameters\n```\n"
    )
    mine = [copy / "_build/html/CNAME", copy / "_build/runs/notes.txt"]
    for path in (*mine, copy / "_build/html/dropped.html"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    assert "other than this book" in gwforecast("book", cwd=copy).stderr
    (copy / "_build/html/.gwforecast-files").write_text("dropped.html")
    done = gwforecast("book", cwd=copy)
    assert done.returncode == 0, done.stderr
    assert all(path.exists() for path in mine) and not (copy / "_build/html/dropped.html").exists()
    front = (copy / "_build/html/book/index.html").read_text()
    assert "We count 1,234.6." in front and 'alt="A rising line"' in front and "Merger rate today" in front
    page = (copy / f"_build/html/notebooks/{NAME}.html").read_text()
    assert 'alt="A rising line"' in page and "Run time:" in page
    assert page.count("<figcaption>") == 1
    assert re.search(r'id="plot-2">\n.*Empty axes.*\n.*\n<figcaption>\n.*Plot 2\..*Against', page)
    assert re.search(r'figure-downloads.*\n.*/line\.csv".*/line\.pdf"', page)
    assert {"line.csv", "line.pdf", "fig02_detections.ipynb"} <= {
        path.name for path in copy.glob("_build/html/_downloads/*/*")
    }
