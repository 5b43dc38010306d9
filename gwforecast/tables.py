"""The one reader of users' tables: delimited text (plain or .gz), Parquet and HDF5.

Columns are found by name, whatever their order or letter case, and every value is checked. A table's
index is the line (or row) of the file, so that a later check can name it too. How a file was read is
logged as a sentence to the logger "gwforecast", which every page shows.
"""

import csv
import logging
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from gwforecast.errors import InputError
from gwforecast.formats import table_files
from gwforecast.paths import DATA

#: Patterns that find such columns among plain names.
WEIGHT_LIKE = r"weight|wgt|^(l(n|og(10)?)_?)?wt?s?$"
SPIN_LIKE = r"spin|^(chi(?!rp|_?sq)|(cos_?)?tilt|(a|s)_?[12](_?[xyz])?$)"


@dataclass(frozen=True, kw_only=True)
class Column:
    """What a column must hold: finite numbers within the limits, or else text that is never empty.

    `meaning` defines it in messages. A file is refused if an unread column's plain name matches `rivals`.
    """

    above: float = -np.inf
    at_least: float = -np.inf
    at_most: float = np.inf
    is_text: bool = False
    required: bool = True
    aliases: tuple[str, ...] = ()
    meaning: str = ""
    rivals: str = ""


def read_table(
    path: str | Path, columns: Mapping[str, Column], *, group: str | None = None, quiet: bool = False
) -> pd.DataFrame:
    """The named columns of a file, checked; any fault raises `InputError` with one line.

    `attrs["facts"]` has what the file states about itself: `key: value` lines above a header, Parquet's
    metadata, or HDF5's attributes. `group` picks one table of an HDF5 file. A caller that uses only some
    of the columns is `quiet`, and reports them itself.
    """
    with reading(path) as file:
        table = checked(table_files.read_columns(file, types(columns), group), columns)
    if not quiet:
        report(path, columns_used(table, table.columns))
    return table


def read_numbers(path: str | Path) -> pd.DataFrame:
    """A curve's finite numbers, as `column 1`, `column 2` and so on: the first is x, and the last is y."""
    with reading(path) as file:
        table = table_files.read_without_header(file)
        table = checked(table, dict.fromkeys(table.columns, Column()))
    first, *others, last = table.columns
    report(path, usage([f"{first} and {last}", f"from line {table.index[0]}"], ", ".join(others)))
    return table


def report(path: str | Path, sentence: str, n_more_files: int = 0) -> None:
    """Tell the user how their file was read. Nothing is said of the book's own."""
    if not Path(path).resolve().is_relative_to(DATA.resolve()):
        more = f" and {n_more_files:,} more" if n_more_files else ""
        logging.getLogger("gwforecast").warning("%s%s: %s.", path, more, sentence)


def columns_used(table: pd.DataFrame, used: Iterable[str]) -> str:
    """Which of the file's columns were used, and as what, and which were not."""
    own = {table.attrs["found"][name]: name for name in used}
    named = [repr(theirs) + f" as {ours}" * (theirs != ours) for theirs, ours in own.items()]
    others = [repr(name) for name in table.attrs["names"] if name.strip() and name not in own]
    return usage(named, ", ".join(others))


def usage(used: Iterable[str], unused: str) -> str:
    """The sentence that says so."""
    return f"we use {', '.join(used)}, " + (
        f"and leave out {unused}" if unused else "which is all that it has"
    )


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    """Check that a file is there and within the size limit, and put its name on any fault in reading it."""
    file = Path(path).expanduser()
    try:
        if not file.is_file():
            raise InputError("it is a folder, not a file" if file.is_dir() else "there is no such file")
        table_files.check_size(file)
        yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path}: it is not UTF-8 text, nor named .parquet or .h5; save it as UTF-8"
        ) from None
    except PermissionError:
        raise InputError(f"{path}: there is no permission to read it") from None
    except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
        reason = " ".join(str(error).split())[:160]
        raise InputError(f"{path}: it is cut off, damaged, or not what its name says ({reason})") from None


def plain(name: str) -> str:
    """A name without its letter case, or the choice between spaces, hyphens and underscores.

    Z keeps its case, since it is metallicity where z is redshift.
    """
    return "Z" if name.strip() == "Z" else re.sub(r"[\s_-]+", "_", name.strip().casefold())


def types(columns: Mapping[str, Column]) -> table_files.TypeOf:
    """What to parse each of a file's columns as."""
    by_spelling = {key: str if columns[name].is_text else float for key, name in _spellings(columns).items()}
    return lambda name: by_spelling.get(plain(name))


def checked(table: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """A parsed table under our names and types, once it has the required columns and only allowed values."""
    found = _locate(table.attrs["names"], columns)
    table = table.rename(columns={theirs: ours for ours, theirs in found.items()})
    table.attrs |= {"found": found, "facts": {plain(key): x for key, x in table.attrs["facts"].items()}}
    others = [other for other in table.attrs["names"] if other not in found.values()]
    for name, column in columns.items():
        meaning = f", which is {column.meaning}" if column.meaning else ""
        if column.required and name not in table:
            raise InputError(f"it has no column {name!r}{meaning}{_misspelling(name, others)}")
        for other in others:
            if column.rivals and re.search(column.rivals, plain(other)):
                raise InputError(
                    f"the column {other!r} may change the answer, and cannot be used as it is. "
                    f"Remove it, after working out from it, if it matters, {name!r}{meaning}"
                )
    if table.columns.empty:
        raise InputError(f"it has none of the columns {', '.join(columns)}")
    if table.empty:
        raise InputError("it has no rows")
    for name in table.columns:
        column, given = columns[name], table[name]
        if column.is_text:
            table[name] = given.astype("category").map(table_files.as_text, na_action="ignore")
            _require(given.notna() & (table[name] != ""), given, "must not be empty")
            continue
        values = table[name] = pd.to_numeric(given, errors="coerce").astype(float)
        _require(np.isfinite(values) & (given.dtype.kind not in "cmM"), given, "must be a finite number")
        _require(values > column.above, given, f"must be above {column.above:g}")
        _require(values >= column.at_least, given, f"must be at least {column.at_least:g}")
        _require(values <= column.at_most, given, f"must be at most {column.at_most:g}")
    return table


def _spellings(columns: Mapping[str, Column]) -> dict[str, str]:
    """The name of each column, under every plain spelling of it and of its aliases."""
    return {plain(alias): name for name, column in columns.items() for alias in (name, *column.aliases)}


def _locate(names: Iterable[str], columns: Mapping[str, Column]) -> dict[str, str]:
    """The file's own name for each wanted column that it has."""
    spellings = _spellings(columns)
    found: dict[str, str] = {}
    for name in names:
        if wanted := spellings.get(plain(name)):
            if wanted in found:
                raise InputError(f"the columns {found[wanted]!r} and {name!r} both give {wanted}; keep one")
            found[wanted] = name
    return found


def _misspelling(name: str, others: list[str]) -> str:
    """A hint only at a slip of the hand. A name that differs more may be in another frame or unit."""
    alike = [
        x for x in others if abs(len(x) - len(name)) < 2 and re.findall(r"\d", x) == re.findall(r"\d", name)
    ]
    return "".join(f" (is it {other!r}?)" for other in get_close_matches(name, alike, n=1, cutoff=0.86))


def _require(is_allowed: pd.Series, values: pd.Series, rule: str) -> None:
    if not is_allowed.all():
        place = is_allowed.idxmin()
        raise InputError(f"{values.index.name} {place}: {values.name} = {values[place]!s:.40}, but it {rule}")
