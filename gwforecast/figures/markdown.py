"""Numbers and tables as Markdown, which reads the same in Jupyter, in the book and in a run's page."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

_MARKUP = re.compile(r"([\\`*_\[\]<>|&$#~{}:@])")
_FORMULA = r"\$[^$|]+\$"


class Markdown(str):
    """Text that is already Markdown, such as a link: a table leaves it as it is."""


def literal(text: Any) -> Markdown:
    """Markdown that shows `text` exactly as it is: for a name or a path that came from a user."""
    return Markdown(_MARKUP.sub(r"\\\1", " ".join(str(text).split())))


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


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], digits: int | Mapping[Any, int] = 3) -> str:
    """A table whose numbers are rounded and whose text is shown as it is, but for $formulae$."""
    rows = [[value.item() if hasattr(value, "item") else value for value in row] for row in rows]
    places = [digits if isinstance(digits, int) else digits.get(name, 3) for name in header]
    is_numeric = [all(_is_number(row[i]) for row in rows) for i in range(len(header))]
    lines = [
        [_cell(str(name), 0) for name in header],
        ["--:" if numeric else ":--" for numeric in is_numeric],
        *([_cell(value, place) for value, place in zip(row, places, strict=True)] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, Real)


def _cell(value: Any, digits: int) -> str:
    if _is_number(value):
        return rounded(value, digits)
    if isinstance(value, Markdown):
        return value
    text = " ".join(str(value).split())
    # MyST takes some pairs of dollars for plain text, so no tag may open between them.
    return escape(re.sub(_FORMULA, lambda formula: formula[0].replace("<", r"\lt "), text), keep=_FORMULA)
