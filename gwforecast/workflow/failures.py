"""How a command's failure reaches the user: one line, after a traceback only if the code is at fault."""

import re

from gwforecast.errors import ConvergenceError, InputError


class NotebookError(RuntimeError):
    """A notebook stopped for a reason other than its input; `traceback` is the kernel's."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = re.sub(r"\x1b\[[0-9;]*m", "", traceback)


EXPECTED = (InputError, ConvergenceError, NotebookError, OSError)


def one_line(error: Exception) -> str:
    """The error's message with no line break in it."""
    return " ".join(str(error).splitlines())


def explanation(error: Exception) -> str:
    """Everything to print for one of the `EXPECTED` errors."""
    traceback = error.traceback if isinstance(error, NotebookError) else ""
    return f"{traceback}\nerror: {one_line(error)}".lstrip()
