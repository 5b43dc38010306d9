"""The book's own figures stand alone. The calls are read too, since some draw only at other values."""

import ast
import json
import re

import pytest

from gwforecast.paths import BOOK
from gwforecast.workflow.notebooks import all_notebooks

NOTEBOOKS = all_notebooks(BOOK)
OF_THE_PAPERS = [name for name, one in NOTEBOOKS.items() if re.match(r"(Figure|Table) \S+:", one.title)]


def shown(name, kind):
    """Each saved output of a kind, such as "caption", with what `Page` recorded of it."""
    for cell in json.loads(NOTEBOOKS[name].path.read_bytes())["cells"]:
        for output in cell.get("outputs", []):
            if entry := output.get("metadata", {}).get("gwforecast", {}).get(kind):
                yield entry, "".join(output["data"].get("text/markdown", ""))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_figure_has_a_numbered_caption_and_its_own_csv(name):
    for node in ast.walk(ast.parse("\n".join(NOTEBOOKS[name].sources("code")))):
        if isinstance(node, ast.Call) and re.fullmatch(r"(page|Page\(\))\.figure", ast.unparse(node.func)):
            keywords = {keyword.arg for keyword in node.keywords}
            assert "caption" in keywords and "data" not in keywords, ast.unparse(node)
    figures, tables = ([entry for entry, _ in shown(name, kind)] for kind in ("figure", "table"))
    assert [number for number, _ in shown(name, "caption")] == list(range(1, len(figures) + 1))
    assert len({*figures, *tables}) == len(figures) + len(tables), "two outputs share a name"


@pytest.mark.parametrize("name", OF_THE_PAPERS)
def test_a_papers_page_gives_a_verdict_and_names_what_its_plots_answer_to(name):
    notebook = NOTEBOOKS[name]
    assert any(shown(name, "claims")) or "**Verdict: " in "".join(notebook.sources("markdown"))
    captions = [text for _, text in shown(name, "caption")]
    assert not captions or any(notebook.title.partition(":")[0] in text for text in captions)
