"""A digest of all that a run rests on beside its values, so that a sweep never reuses a stale run."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import gwforecast
from gwforecast.paths import DATA
from gwforecast.settings.base import Settings
from gwforecast.workflow.notebooks import Notebook

_LIBRARIES = ("numpy", "scipy", "jax", "lalsuite", "bilby", "gwbench")


def digest(*parts: str | bytes) -> str:
    """Sixteen hexadecimal digits that change with any of the parts."""
    encoded = (part if isinstance(part, bytes) else part.encode() for part in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:16]


def provenance(notebook: Notebook, settings: Settings) -> str:
    """The notebook, the package with its data and libraries, and the files that input files name."""
    return digest(*notebook.sources(), _package(), *(path.read_bytes() for path in _named_files(settings)))


@cache
def _package() -> str:
    data = (path for path in DATA.rglob("*") if path.relative_to(DATA).parts[0] not in ("results", "checks"))
    paths = sorted([*Path(gwforecast.__file__).parent.rglob("*.py"), *filter(Path.is_file, data)])
    return digest(*map(version, _LIBRARIES), *(path.read_bytes() for path in paths))


def _named_files(settings: Settings) -> Iterator[Path]:
    """A network's file names noise curves beside it, and a model's file may import its neighbours."""
    for name, value in settings:
        if settings.facts(name)["file"] and isinstance(value, str):
            path = Path(value.partition(".py:")[0] + ".py" if ".py:" in value else value)
            if path.suffix.lower() in (".yml", ".yaml", ".py") and path.is_file():
                words = re.findall(r"""[^\s'"{}\[\](),:]+""", path.read_text("utf-8", "replace"))
                named = (path.parent / f"{word}{end}" for word in sorted(set(words)) for end in ("", ".py"))
                yield from filter(os.path.isfile, named)
