"""The directives and the roles that the book's prose pages use, and the extension's entry point.

The directives are `{generated} NAME`, `{check} TOPIC` and `{notebook-figure} NOTEBOOK NAME`,
whose body is the caption. The role `{reported}` takes `NOTEBOOK PATH FORMAT`, and `{published}` takes
`FILE PATH FORMAT`, for data/published/FILE.yml.
"""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glossary
import reference
import scorecard
from docutils import nodes
from formulae import allow_breaks
from notebook_page import book_version, set_captions
from outputs import at_path, reported
from pictures import side_by_side
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective, SphinxRole

from gwforecast.claims import published
from gwforecast.errors import InputError
from gwforecast.workflow.notebooks import all_notebooks, notebook_at

_GENERATED: dict[str, Callable[[Any], str]] = {
    "benchmarks": lambda notebooks: reference.benchmarks(),
    "parameters": reference.parameter_reference,
    "run-times": reference.run_times,
    "scorecard": lambda notebooks: scorecard.scorecard(scorecard.entries(notebooks)),
    "tally": lambda notebooks: scorecard.tally(scorecard.entries(notebooks)),
    "versions": lambda notebooks: reference.versions(),
}


class _MarkdownDirective(SphinxDirective):
    """A directive that stands for some Markdown. What it cannot find is a build error at its line."""

    required_arguments = 1

    def markdown(self) -> str:
        raise NotImplementedError

    def run(self) -> list[nodes.Node]:
        try:
            lines: Any = self.markdown().splitlines()
        except (InputError, OSError) as error:
            raise self.error(str(error)) from None
        holder = nodes.Element()
        self.state.nested_parse(lines, self.lineno, holder, match_titles=True)
        return holder.children


class _Generated(_MarkdownDirective):
    def markdown(self) -> str:
        return _GENERATED[self.arguments[0]](all_notebooks(Path(self.env.srcdir)).values())


class _Check(_MarkdownDirective):
    def markdown(self) -> str:
        return reference.check(self.arguments[0])


class _NotebookFigure(SphinxDirective):
    required_arguments = 2
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        png, alt, width = side_by_side(Path(self.env.srcdir), " ".join(self.arguments).split())
        uri = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        # Sphinx would link the picture to its own data, which browsers refuse to open.
        image = nodes.image(uri=uri, alt=alt, width=f"{width}px", classes=["no-scaled-link"])
        caption, _ = self.state.inline_text("\n".join(self.content), self.lineno)
        return [nodes.figure("", image, nodes.caption("", "", *caption), align="center")]


class _Number(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        source, *words, style = self.text.split()
        path = " ".join(words)
        if self.name == "published":
            value = at_path(published(source), path, f"number of {source}.yml")
        else:
            value = reported(notebook_at(Path(self.env.srcdir), source), path)
        return [nodes.Text(format(value, style).replace("-", "−"))], []


def _supply_notebook(app: Sphinx, document: str, source: list[str]) -> None:
    if document.startswith("notebooks/"):
        notebook = notebook_at(Path(app.srcdir), document.removeprefix("notebooks/"))
        source[0] = json.dumps(book_version(notebook))


def setup(app: Sphinx) -> None:
    """Sphinx's entry point."""
    app.add_directive("generated", _Generated)
    app.add_directive("check", _Check)
    app.connect("autodoc-process-docstring", reference.add_fields, priority=400)  # before Napoleon
    app.connect("autodoc-process-signature", reference.without_signature)
    app.add_directive("notebook-figure", _NotebookFigure)
    app.add_role("reported", _Number())
    app.add_role("published", _Number())
    app.connect("source-read", _supply_notebook)
    app.connect("doctree-read", glossary.collect)
    app.connect("doctree-resolved", set_captions)
    app.connect("doctree-resolved", glossary.link_first_uses)
    app.connect("doctree-resolved", glossary.index_subjects)
    app.connect("doctree-resolved", allow_breaks)
