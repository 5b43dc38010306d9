"""Execute a notebook with papermill, and turn its failure into one line."""

import logging
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from traitlets.config import Config

from gwforecast.errors import ConvergenceError, InputError
from gwforecast.workflow.failures import NotebookError

_FOR_USERS = {error.__name__: error for error in (InputError, ConvergenceError, OSError)}
# ipykernel 7 often hangs as it exits, and would be given seconds for that.
_MANAGER = {"transport": "ipc", "shutdown_wait_time": 0.6}


def execute(path: Path, values: Mapping[str, Any], folder: Path | None = None) -> NotebookNode:
    """Run a notebook in the working directory, with `values` injected and its files saved in `folder`."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # Sockets in a private folder: kernels that start together cannot race for a port.
    with tempfile.TemporaryDirectory(prefix="gwforecast-") as sockets:
        os.environ["GWFORECAST_OUT"] = str(folder.resolve()) if folder else ""
        try:
            notebook = papermill.execute_notebook(
                nbformat.read(path, as_version=4),
                None,
                dict(values),
                progress_bar=False,
                stderr_file=sys.stderr,
                start_timeout=300,
                config=Config(KernelManager=_MANAGER | {"ip": f"{sockets}/kernel"}),
                extra_arguments=["--HistoryManager.enabled=False", "--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in _FOR_USERS:
                raise _FOR_USERS[error.ename](error.evalue) from None
            message = f"cell {error.exec_count} of {path.name} raised {error.ename}: {error.evalue}"
            raise NotebookError(message, "\n".join(error.traceback)) from None
        except DeadKernelError:
            raise NotebookError(f"the kernel of {path.name} died, most likely for lack of memory") from None
        finally:
            del os.environ["GWFORECAST_OUT"]
    return _tidy(notebook)


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """Drop progress bars, times and paths, so that two runs of a notebook are the same file."""
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    return nbformat.from_dict(notebook)


def _is_progress(output: NotebookNode) -> bool:
    text = output.get("text", "")
    return output.get("name") == "stderr" and ("\r" in text or "\x1b[A" in text or not text.strip())
