"""Which notebooks there are, and the parameters that each takes."""

import importlib
import json
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import gwforecast.settings
from gwforecast.errors import InputError, unknown_name
from gwforecast.paths import BOOK
from gwforecast.settings.base import Settings


class NoParameters(Settings):
    """The settings of a notebook that takes none."""


@dataclass(frozen=True)
class Notebook:
    """A notebook, named by its path under notebooks/ without the suffix, such as "bns/forecast"."""

    name: str
    path: Path

    @property
    def settings_class(self) -> type[Settings]:
        return _settings_classes().get(self.name, NoParameters)

    @property
    def title(self) -> str:
        """The heading that the notebook opens with."""
        return self.sources()[0].partition("\n")[0].lstrip("# ")

    def sources(self) -> list[str]:
        """The text of each cell."""
        return ["".join(cell["source"]) for cell in json.loads(self.path.read_bytes())["cells"]]

    def check(self, values: Mapping[str, Any]) -> Settings:
        """The settings that `values` give, or an `InputError`."""
        if values and not self.settings_class.model_fields:
            raise InputError(f"{self.name} takes no parameters, but got {next(iter(values))!r}")
        return self.settings_class(**values)


def notebook_at(root: Path, name: str) -> Notebook:
    """The notebook of that name in the book at `root`."""
    return Notebook(name, root / "notebooks" / f"{name}.ipynb")


def all_notebooks(root: Path | None = None) -> dict[str, Notebook]:
    """Every notebook of the book at `root`, or else at `book_root()`, by name."""
    folder = (root or book_root()) / "notebooks"
    paths = {path.relative_to(folder).with_suffix("").as_posix(): path for path in folder.rglob("*.ipynb")}
    return {name: Notebook(name, paths[name]) for name in sorted(paths) if "/." not in f"/{name}"}


def find_notebook(name: str) -> Notebook:
    """The notebook that a user names, as "bns/forecast" or by its path in the book."""
    notebooks = all_notebooks()
    short_name = name.removeprefix("./").removeprefix("notebooks/").removesuffix(".ipynb")
    if short_name not in notebooks:
        raise unknown_name("notebook", name, notebooks)
    return notebooks[short_name]


def book_root() -> Path:
    """The working directory if it holds a copy of the book, and otherwise the installed book."""
    here = Path.cwd()
    return here if (here / "_toc.yml").is_file() and (here / "notebooks").is_dir() else BOOK


@cache
def _settings_classes() -> dict[str, type[Settings]]:
    for module in pkgutil.iter_modules(gwforecast.settings.__path__, "gwforecast.settings."):
        importlib.import_module(module.name)
    return {cls.notebook: cls for cls in _descendants(Settings) if "notebook" in vars(cls)}


def _descendants(cls: type[Settings]) -> Iterator[type[Settings]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
