"""One run of a notebook, and the folder that it leaves.

Files are made in a hidden draft folder and moved into place when the notebook has finished, run.json
last. A folder with a run.json is therefore whole, and a run that fails or is killed spoils nothing.
"""

import json
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from gwforecast.digests import digest
from gwforecast.errors import InputError
from gwforecast.paths import atomic_write
from gwforecast.workflow.locks import locked
from gwforecast.workflow.notebooks import Notebook
from gwforecast.workflow.provenance import provenance
from gwforecast.workflow.values import rerun_command


class Run:
    """A notebook with checked values for some of its parameters."""

    def __init__(self, notebook: Notebook, values: Mapping[str, Any]) -> None:
        self.notebook = notebook
        self.settings = notebook.check(values)
        checked = self.settings.model_dump(mode="json")
        self.values = {name: checked[name] for name in values}
        self.command = rerun_command(notebook, self.values)
        changed = self.settings.model_dump(mode="json", exclude_defaults=True)
        #: The same for two runs only if every value, and the content of every input file, is.
        self.key = digest(notebook.name, self.settings.key(), json.dumps(changed, sort_keys=True))

    @cached_property
    def _provenance(self) -> str:
        return provenance(self.notebook, self.settings)

    def default_folder(self) -> Path:
        return Path("runs") / f"{self.notebook.name.replace('/', '-')}-{self.key[:8]}"

    def is_finished_in(self, folder: Path) -> bool:
        """Whether `folder` holds this run, whole, as today's notebook and package made it."""
        record = read_record(folder)
        is_current = record.get("key") == self.key and record.get("provenance") == self._provenance
        return is_current and all((folder / name).exists() for name in record["files"])

    def execute(self, folder: Path, *, overwrite: bool = False, wait: bool = False) -> None:
        """Fill `folder`. It must be empty or hold this same run, unless `overwrite` is set."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, so it cannot be the run's folder")
        is_new = not folder.exists()
        draft = folder / ".draft"
        with locked(folder, wait=wait):
            earlier = read_record(folder)
            if not (overwrite or earlier.get("key") == self.key) and any(folder.glob("[!.]*")):
                held = "another run" if earlier else "other files"
                raise InputError(f"{folder} holds {held}: choose another --out, or add --overwrite")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                _move_into_place(draft, folder, earlier, self._write(draft))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                if is_new and not any(folder.iterdir()):
                    folder.rmdir()

    def _write(self, draft: Path) -> dict[str, Any]:
        # These take half a second to import, which a refusal should not wait for.
        import nbformat

        from gwforecast.workflow.execute import execute
        from gwforecast.workflow.html import run_page

        start, rests_on = time.monotonic(), self._provenance
        (draft / "numbers.json").write_text("{}\n")
        executed = execute(self.notebook.path, self.values, draft)
        nbformat.write(executed, draft / self.notebook.path.name)
        record = {
            "notebook": self.notebook.name,
            "parameters": self.settings.model_dump(mode="json"),
            "command": self.command,
            "seconds": round(time.monotonic() - start, 1),
            "key": self.key,
            "provenance": rests_on,
            "files": [*sorted(path.name for path in draft.iterdir()), "index.html"],
        }
        (draft / "index.html").write_text(run_page(self.notebook.title, executed, record), encoding="utf-8")
        return record


def read_record(folder: Path) -> dict[str, Any]:
    """The run.json of a folder, or nothing if it has none of ours."""
    with suppress(OSError, ValueError):
        record = json.loads((folder / "run.json").read_bytes())
        if isinstance(record, dict) and {"key", "files"} <= record.keys():
            return record
    return {}


def _move_into_place(draft: Path, folder: Path, earlier: Mapping[str, Any], record: dict[str, Any]) -> None:
    with atomic_write(draft / "run.json") as file:
        file.write(json.dumps(record, indent=1, ensure_ascii=False).encode() + b"\n")
    (folder / "run.json").unlink(missing_ok=True)
    # Only what a run wrote is removed: a user's own files in the folder stay.
    for path in list(folder.iterdir()):
        if path.name in (*earlier.get("files", ()), *record["files"]):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in (*record["files"], "run.json"):
        (draft / name).replace(folder / name)
