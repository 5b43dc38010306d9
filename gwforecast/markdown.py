"""Numbers and tables as text: Markdown, which reads alike in Jupyter and the book, and CSV cells."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

_MARKUP = re.compile(r"([\\`*_\[\]<>|&$#~{}:@])")
# The LaTeX that sets symbols, and can do nothing else: no link, style, macro or extension.
_COMMANDS = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho sigma
    tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    mathrm mathcal mathbf mathit mathbb rm text hat bar tilde dot vec overline frac sqrt sum prod int partial
    ln log exp sin cos tan min max odot star ast circ ell infty prime pm mp times cdot dots to mid quad
    lt gt le ge leq geq ll gg ne neq sim simeq approx propto equiv lesssim gtrsim in left right langle rangle
"""
_PLAIN_LATEX = re.compile(
    rf"(?:\\(?:{'|'.join(_COMMANDS.split())})(?![a-zA-Z])|\\[,;! %]|[\w .,;:!'+\-−=<>/^(){{}}])+"
)
# Columns whose text comes from users' files, and so is never a formula.
_NAME_COLUMNS = ("event", "name", "network")


class Markdown(str):
    """Text that is already Markdown, such as a link: a table leaves it as it is."""


def literal(text: Any) -> Markdown:
    """Markdown that shows `text` exactly as it is: for a name or a path that came from a user."""
    return Markdown(_as_text(" ".join(str(text).split())))


def is_plain_formula(latex: str) -> bool:
    """Whether LaTeX holds only symbols, so that it is safe to typeset whoever wrote it."""
    return bool(_PLAIN_LATEX.fullmatch(latex))


def _as_text(text: str) -> str:
    # Jupyter's MathJax reads the finished page, where an escape is gone, but it never looks inside code.
    pieces = re.split(r"([$\\]+)", text)
    return "".join(f"`{piece}`" if i % 2 else _MARKUP.sub(r"\\\1", piece) for i, piece in enumerate(pieces))


def escape(text: str, keep: str = r"`[^`]+`") -> str:
    """Markdown that shows `text` as it is, but for the parts that match `keep`: by default, code."""
    pieces = re.split(f"({keep})", text)
    return "".join(piece if i % 2 else _MARKUP.sub(r"\\\1", piece) for i, piece in enumerate(pieces))


def rounded(value: Any, digits: int = 3) -> str:
    """A number to `digits` significant figures, but never with a whole digit rounded away."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or math.isnan(value):
        return "–"
    if isinstance(value, Integral) or 10 ** (digits - 1) <= abs(value) < 1e7:
        text = f"{value:,.0f}"
    else:
        text = f"{value + 0.0:.{digits}g}"
    return text.replace("-", "−")


def listed(values: Iterable[Any]) -> Markdown:
    """Numbers or names as a sentence has them: 100, 500 and 1,000."""
    *first, last = (rounded(value, 4) if _is_number(value) else literal(value) for value in values)
    return Markdown(f"{', '.join(first)} and {last}" if first else last)


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], digits: int | Mapping[Any, int] = 3) -> str:
    """A table whose numbers are rounded and whose text is shown as it is, but for plain $formulae$."""
    rows = [[value.item() if hasattr(value, "item") else value for value in row] for row in rows]
    rows = [[_named(value, name) for value, name in zip(row, header, strict=True)] for row in rows]
    places = [digits if isinstance(digits, int) else digits.get(name, 3) for name in header]
    is_numeric = [all(_is_number(row[i]) for row in rows) for i in range(len(header))]
    lines = [
        [_cell(str(name), 0) for name in header],
        ["--:" if numeric else ":--" for numeric in is_numeric],
        *([_cell(value, place) for value, place in zip(row, places, strict=True)] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _named(value: Any, column: Any) -> Any:
    is_a_name = str(column).lower() in _NAME_COLUMNS and type(value) is str
    return literal(value) if is_a_name else value


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, Real)


def _cell(value: Any, digits: int) -> str:
    if _is_number(value):
        return rounded(value, digits)
    if isinstance(value, Markdown):
        return value
    pieces = re.split(r"(\$[^$]+\$)", " ".join(str(value).split()))
    if not all(is_plain_formula(formula[1:-1]) for formula in pieces[1::2]):
        return literal(value)
    # MyST takes some pairs of dollars for plain text, so no tag may open between them.
    return "".join(text.replace("<", r"\lt ") if i % 2 else _as_text(text) for i, text in enumerate(pieces))


_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+(e[-+]?\d+)?$)")


def as_cell(value: Any) -> Any:
    """The value, behind an apostrophe if it is text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
