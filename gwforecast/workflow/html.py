"""The index.html of a run, a sweep or a comparison: a file that loads nothing, with formulae as MathML."""

import html
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

from gwforecast.markdown import is_plain_formula


def run_page(title: str, notebook: Any, record: Mapping[str, Any]) -> str:
    """An executed notebook as a page, under its command and links to its files."""
    return _templates.get_template("run.html").render(title=title, cells=notebook.cells, record=record)


def sweep_page(title: str, axes: Sequence[str], outcomes: Sequence[Any]) -> str:
    """A row for each run of a sweep."""
    return _templates.get_template("sweep.html").render(title=title, axes=axes, outcomes=outcomes)


def comparison_page(runs: Sequence[Any], table: Any, figures: Mapping[str, tuple[str, bytes]]) -> str:
    """Runs side by side. `table` holds text, and `figures` each one's description and PNG."""
    pictures = {name: (alt, b64encode(png).decode()) for name, (alt, png) in figures.items()}
    template = _templates.get_template("compare.html")
    return template.render(title="Runs compared", runs=runs, table=table, pictures=pictures)


def is_caption(output: Mapping[str, Any]) -> bool:
    """Whether a cell's output is the caption of the figure before it."""
    return "caption" in output.get("metadata", {}).get("gwforecast", {})


def _mathml(latex: str, options: Mapping[str, Any]) -> str:
    # The converter does not escape text, so the two signs that could open a tag never reach it.
    latex = latex.replace("<", r"\lt ").replace(">", r"\gt ")
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # it raises many unrelated types, and a formula's source is better than no page
        return f"<code>{html.escape(latex)}</code>"


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """The book's other pages are not beside a run, so only links to the web stay links."""
    if not tokens[index].attrs["href"].startswith(("https://", "http://")):
        del tokens[index].attrs["href"]
    return renderer.renderToken(tokens, index, options, env)


def _plain_mathml(latex: str, options: Mapping[str, Any]) -> str:
    """A cell's output may quote a user's file."""
    return _mathml(latex, options) if is_plain_formula(latex) else f"<code>{html.escape(latex)}</code>"


def _markdown_filter(formula: Callable[..., str]) -> Callable[[str], Markup]:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(dollarmath_plugin, renderer=formula, double_inline=True)
    parser.add_render_rule("link_open", _link_open)
    return lambda text: Markup(parser.render(text))


_templates = Environment(loader=PackageLoader("gwforecast.workflow"), autoescape=True, trim_blocks=True)
_templates.globals.update(is_caption=is_caption)
_templates.filters.update(markdown=_markdown_filter(_mathml), output=_markdown_filter(_plain_mathml))
