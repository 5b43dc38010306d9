"""The one reader of users' tables: delimited text (plain or .gz), Parquet and HDF5.

Columns are found by name, whatever their order or letter case, and every value is checked. A table's
index is the line (or row) of the file, so that a later check can name it too.
"""

import csv
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from gwforecast.errors import InputError
from gwforecast.formats import binary, text
from gwforecast.formats.names import plain

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
PARQUET_SUFFIXES = (".parquet", ".pq")
MAX_BINARY_BYTES = 20_000_000_000


@dataclass(frozen=True, kw_only=True)
class Column:
    """What a column must hold: finite numbers within the limits, or else text that is never empty."""

    above: float = -np.inf
    at_least: float = -np.inf
    at_most: float = np.inf
    is_text: bool = False
    required: bool = True
    aliases: tuple[str, ...] = ()


def read_table(path: str | Path, columns: Mapping[str, Column], *, group: str | None = None) -> pd.DataFrame:
    """The named columns of a file, checked; any fault raises `InputError` with one line.

    `attrs["facts"]` has what the file states about itself: `key: value` lines above a header, Parquet's
    metadata, or HDF5's attributes. `group` picks one table of an HDF5 file.
    """
    with reading(path) as file:
        suffix, wanted = file.suffix.lower(), spellings(columns)
        if suffix in HDF5_SUFFIXES:
            table = binary.read_hdf5(file, wanted, group)
        elif suffix in PARQUET_SUFFIXES:
            table = binary.read_parquet(file, wanted)
        else:
            table = text.read_named(file, wanted, [name for name in columns if columns[name].is_text])
        return checked(table, columns)


def read_numbers(path: str | Path) -> pd.DataFrame:
    """A text file's finite numbers, as `column 1`, `column 2` and so on; any header is passed over."""
    with reading(path) as file:
        table = text.read_unnamed(file)
        return checked(table, dict.fromkeys(table.columns, Column()))


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    """Check that a file is there and within the size limit, and put its name on any fault in reading it."""
    file = Path(path).expanduser()
    is_binary = file.suffix.lower() in HDF5_SUFFIXES + PARQUET_SUFFIXES
    limit = MAX_BINARY_BYTES if is_binary else text.MAX_TEXT_BYTES
    try:
        if not file.is_file():
            raise InputError("it is a folder, not a file" if file.is_dir() else "there is no such file")
        if file.stat().st_size == 0:
            raise InputError("it is empty")
        if file.stat().st_size > limit:
            raise InputError(f"it is past the size limit of {limit:,} bytes")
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


def spellings(columns: Mapping[str, Column]) -> dict[str, str]:
    """The name of each column, under every plain spelling of it and of its aliases."""
    return {plain(alias): name for name, column in columns.items() for alias in (name, *column.aliases)}


def checked(table: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """`table` with its types set, once it has the required columns and every value is allowed."""
    for name, column in columns.items():
        if column.required and name not in table:
            others = [other for other in table.attrs["names"] if plain(other) not in spellings(columns)]
            nearest = get_close_matches(name, others, n=1, cutoff=0.5)
            raise InputError(f"it has no column {name!r}" + (f" (is it {nearest[0]!r}?)" if nearest else ""))
    if table.columns.empty:
        raise InputError(f"it has none of the columns {', '.join(columns)}")
    if table.empty:
        raise InputError("it has no rows")
    for name in table.columns:
        column, given = columns[name], table[name]
        if column.is_text:
            table[name] = given.astype("category").map(binary.as_text, na_action="ignore")
            _require(given.notna() & (table[name] != ""), given, "must not be empty")
            continue
        values = table[name] = pd.to_numeric(given, errors="coerce").astype(float)
        _require(np.isfinite(values) & (given.dtype.kind not in "cmM"), given, "must be a finite number")
        _require(values > column.above, given, f"must be above {column.above:g}")
        _require(values >= column.at_least, given, f"must be at least {column.at_least:g}")
        _require(values <= column.at_most, given, f"must be at most {column.at_most:g}")
    return table


def _require(is_allowed: pd.Series, values: pd.Series, rule: str) -> None:
    if not is_allowed.all():
        place = is_allowed.idxmin()
        raise InputError(f"{values.index.name} {place}: {values.name} = {values[place]!s:.40}, but it {rule}")
