"""A digest of all that a run rests on beside its values, so that a sweep never reuses a stale run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gwforecast.digests import digest, package_digest
from gwforecast.settings.base import Settings
from gwforecast.workflow.notebooks import Notebook


def provenance(notebook: Notebook, settings: Settings) -> str:
    """The notebook, the package with its data and libraries, and the files that input files name."""
    return digest(
        *notebook.sources(), package_digest(), *(path.read_bytes() for path in _named_files(settings))
    )


def _named_files(settings: Settings) -> Iterator[Path]:
    """A network's file names noise curves beside it, and a model's file may import its neighbours."""
    for name, value in settings:
        if settings.facts(name)["file"] and isinstance(value, str):
            path = Path(value.partition(".py:")[0] + ".py" if ".py:" in value else value)
            if path.suffix.lower() in (".yml", ".yaml", ".py") and path.is_file():
                words = re.findall(r"""[^\s'"{}\[\](),:]+""", path.read_text("utf-8", "replace"))
                named = (path.parent / f"{word}{end}" for word in sorted(set(words)) for end in ("", ".py"))
                yield from filter(os.path.isfile, named)
