"""Text for a CSV file that a spreadsheet will not take for a formula."""

import re
from typing import Any

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+(e[-+]?\d+)?$)")


def as_cell(value: Any) -> Any:
    """The value, behind an apostrophe if it is text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
