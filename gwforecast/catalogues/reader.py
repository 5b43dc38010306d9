"""A table of samples, injections or mergers, under our names, whichever layout it is in.

A column is the one that the user names in `columns`, or else the one that the file's layout names, or else
the one that is spelt like ours. Only those that are needed are loaded.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gwforecast.catalogues.layouts import LAYOUTS, Contents, Layout, recognise
from gwforecast.errors import InputError
from gwforecast.formats.table_files import TypeOf, read_columns, read_without_header
from gwforecast.settings.common import ColumnNames
from gwforecast.tables import Column, checked, plain, types, usage

# Names that suggest one of ours but not its frame or unit, so they only fill in a refusal's example.
_SUGGESTS = {
    "mass_1_source": r"(m|mass)[_(]*1\W*(_\W*m_?(sun|sol)\W*)?|primary(_mass)?",
    "mass_2_source": r"(m|mass)[_(]*2\W*(_\W*m_?(sun|sol)\W*)?|secondary(_mass)?",
    "chirp_mass_source": r"m_?c|m_?chirp|chirp_mass",
    "mass_ratio": r"q",
    "symmetric_mass_ratio": r"eta",
    "redshift": r"z|(z|redshift)_?(at_)?merg\w*",
    "luminosity_distance": r"d_?l|dist(ance)?",
    "delay_time_myr": r"(t|time)?_?del(ay)?(_time)?",
    "prior": r"p_?draw|\w*(?<!log_)(?<!ln_)(?<!log)(?<!ln)prior",
}
_MAX_LISTED = 60


class Need(NamedTuple):
    """Sets of our names, any of which will do, the best first; and what a file that has none lacks."""

    options: Sequence[Sequence[str]]
    lack: str = ""


#: A caller's needs, given our names that a file has, and its facts.
Needs = Callable[[Collection[str], Mapping[str, str]], Iterable[Need]]


def read_layout(
    file: Path,
    holds: Contents,
    wanted: Mapping[str, Column],
    columns: ColumnNames | None = None,
    *,
    needs: Needs | None = None,
    cuts: Any = None,
    group: str | None = None,
) -> pd.DataFrame:
    """The `wanted` columns, checked. With `needs`, only the best option of each is read.

    Beside `names` and `facts`, `attrs` has the `layout`'s name, the file's columns that each of ours was
    `found` in, the `further` ones that its layout read, the user's settings that were `applied`, and `notes`
    on what was done.
    """
    plan = _Plan(holds, wanted, columns or {}, needs)
    for name in sorted(plan.given.keys() - wanted.keys()):
        raise InputError(f"`columns` has {name!r}, which is not one of our names: {', '.join(wanted)}")
    if any(isinstance(theirs, int) for theirs in plan.given.values()):
        stored = read_without_header(file)
        plan.choose(stored.attrs["names"], {})
    else:
        groups = (layout.group for layout in LAYOUTS if layout.holds == holds and layout.group)
        stored = read_columns(file, plan.is_known, group or next(groups), plan.choose)
    table = pd.DataFrame(
        {ours: _sum(stored[theirs]) for ours, theirs in plan.found.items()}
        | {name.strip(): stored[name] for name in plan.further},
        copy=False,
    )
    table.attrs = {
        "names": stored.attrs["names"],
        "facts": {plain(key): value for key, value in stored.attrs["facts"].items()},
        "layout": plan.layout and plan.layout.name,
        "found": plan.found,
        "further": plan.further,
        "applied": {f"columns: {name}" for name in plan.by_user},
        "notes": [],
    }
    if plan.layout and plan.layout.convert:
        table = plan.layout.convert(table, cuts)
        table = table.drop(columns=[name.strip() for name in plan.further])
    return with_values_checked(table, wanted)


def with_values_checked(table: pd.DataFrame, wanted: Mapping[str, Column]) -> pd.DataFrame:
    """The same table, if each of its columns holds what our name for it requires."""
    if table.columns.empty:
        return table
    attrs, table = table.attrs, table.copy(deep=False)
    table.attrs = {"names": list(table), "facts": {}}
    table = checked(table, {name: replace(wanted[name], aliases=(), rivals="") for name in table})
    table.attrs = attrs
    return table


def how_read(table: pd.DataFrame, used: Iterable[str] | None = None) -> str:
    """The layout, which columns were used and as what, which were not, and the notes."""
    found = table.attrs["found"]
    found = found if used is None else {name: found[name] for name in used if name in found}
    found = found | {name: [name] for name in table.attrs.get("further", ())}
    named = [
        " + ".join(map(repr, theirs)) + f" as {ours}" * (theirs != [ours]) for ours, theirs in found.items()
    ]
    others = _others(table.attrs["names"], found)
    layout = table.attrs["layout"]
    unused = f"{len(others)} others" if layout and len(others) > 10 else _listed(others)
    sentence = usage(named, unused if others else "")
    return ". ".join([f"it has the layout of {layout}, so " * bool(layout) + sentence, *table.attrs["notes"]])


def refusal(needs: Sequence[Need], names: Iterable[str], found: Collection[str], given: ColumnNames) -> str:
    """What a file lacks, its columns, and the value of `columns` that would name what it lacks."""
    names = [name.strip() for name in names if name.strip()]
    guesses = {
        ours: name
        for ours, pattern in _SUGGESTS.items()
        for name in reversed(names)
        if re.fullmatch(pattern, plain(name)) and name not in given.values()
    }
    example = dict(given)
    for need in needs:
        option = max(need.options, key=lambda option: sum(x in guesses or x in found for x in option))
        example |= {ours: guesses.get(ours, "COLUMN") for ours in option if ours not in found}
    entries = ", ".join(f"{ours}: {_as_yaml(theirs)}" for ours, theirs in example.items())
    is_in_doubt = any(name.endswith("_source") and name not in found for name in example.keys() - given)
    return (
        f"it has no {'; and no '.join(need.lack for need in needs)}. Its columns are {_listed(names)}. "
        f'Once you know what they hold, name them, as in -p columns "{{{entries}}}"'
        + ", or the same with _detector for _source"
        * is_in_doubt
    )


@dataclass
class _Plan:
    """Which of a file's columns to load as each of ours, settled when the reader has seen their names."""

    holds: Contents
    wanted: Mapping[str, Column]
    given: ColumnNames
    needs: Needs | None
    layout: Layout | None = None
    found: dict[str, list[str]] = field(default_factory=dict)
    by_user: dict[str, list[str]] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        every = [self.given, *(layout.columns for layout in LAYOUTS if layout.holds == self.holds)]
        texts = [text for columns in every for theirs in columns.values() for text in _alternatives(theirs)]
        self._known = {plain(name) for text in texts for name in (text, *text.split(" + "))}
        self._type_of_ours = types(self.wanted)

    def is_known(self, name: str) -> type | None:
        return self._type_of_ours(name) or (float if plain(name) in self._known else None)

    def choose(self, names: list[str], facts: dict[str, str]) -> TypeOf:
        facts = {plain(key): value for key, value in facts.items()}
        self.layout = layout = recognise(names, facts)
        if layout and layout.holds != self.holds:
            raise InputError(f"it holds {layout.name}, not {self.holds}")
        # One `columns` serves all the files of a fit, so it must not touch those whose names are known.
        is_closed = layout and self.holds != "mergers"
        given = {} if is_closed else self.given
        self.by_user = _named(given, names)
        for ours in sorted(given.keys() - self.by_user.keys()) if self.holds == "mergers" else ():
            raise InputError(
                f"it has no column {given[ours]!r}, for {ours}. Its columns are {_listed(names)}"
            )
        preset = _named(layout.columns if layout else {}, _others(names, self.by_user))
        named = {ours: theirs for ours, theirs in preset.items() if ours in self.wanted} | self.by_user
        free = [] if is_closed else _others(names, preset | self.by_user)
        spelt = {ours: list(filter(types({ours: column}), free)) for ours, column in self.wanted.items()}
        self.found = {ours: theirs for ours, theirs in (spelt | named).items() if theirs}
        if self.needs:
            self._keep_needed(self.needs(self.found, facts), names)
        for ours, theirs in self.found.items():
            if ours not in named and len(theirs) > 1:
                raise InputError(
                    f"the columns {theirs[0]!r} and {theirs[1]!r} both give {ours}; name one in `columns`"
                )
        self._refuse_rivals(_others(names, self.found), named)
        self.further = [x for x in names if layout and re.fullmatch(layout.further or "(?!)", x.strip())]
        loaded = {name: str if name.strip() == "name" else float for name in self.further}
        for ours, theirs in self.found.items():
            loaded |= dict.fromkeys(theirs, str if self.wanted[ours].is_text else float)
        return loaded.get

    def _keep_needed(self, needs: Iterable[Need], names: list[str]) -> None:
        """Of a need's options, the one that the user has named most of comes first."""
        unmet, kept = [], set[str]()
        for need in needs:
            if options := [option for option in need.options if set(option) <= self.found.keys()]:
                kept.update(max(options, key=lambda option: len(self.by_user.keys() & option)))
            else:
                unmet.append(need)
        if unmet:
            advice = self.layout and self.layout.advice
            raise InputError(advice or refusal(unmet, names, self.found, self.given))
        self.found = {ours: theirs for ours, theirs in self.found.items() if ours in kept}

    def _refuse_rivals(self, others: list[str], named: Collection[str]) -> None:
        for ours, column in self.wanted.items():
            for other in others if column.rivals and ours not in named else ():
                if re.search(column.rivals, plain(other)):
                    raise InputError(
                        f"the column {other!r} may change the answer, and cannot be used as it is. Say which "
                        f'is {ours!r}, which is {column.meaning}, with -p columns "{{{ours}: COLUMN}}", '
                        f"or that none is, with {{{ours}: null}}"
                    )


def _named(columns: ColumnNames, names: list[str]) -> dict[str, list[str]]:
    """The file's columns for each entry that it has: one, several to be added, or none for a null."""
    found: dict[str, list[str]] = {ours: [] for ours, theirs in columns.items() if theirs is None}
    for ours, theirs in columns.items():
        for text in _alternatives(theirs):
            for parts in ([text], text.split(" + ")):
                if all(matches := [_match(part, names) for part in parts]):
                    found.setdefault(ours, matches)
    return found


def _match(given: str, names: list[str]) -> str:
    """As written, or else in another letter case."""
    same = [name for name in names if name.strip() == given.strip()]
    same = same or [name for name in names if plain(name) == plain(given)]
    if len(same) > 1:
        raise InputError(f"the columns {same[0]!r} and {same[1]!r} could both be {given!r}; rename one")
    return same[0] if same else ""


def _alternatives(theirs: str | int | list[str] | None) -> list[str]:
    if isinstance(theirs, int):
        return [f"column {theirs}"]
    return [theirs] if isinstance(theirs, str) else theirs or []


def _sum(parts: pd.DataFrame) -> pd.Series:
    return parts.iloc[:, 0] if parts.shape[1] == 1 else parts.sum(axis=1, skipna=False)


def _others(names: Iterable[str], found: Mapping[str, list[str]]) -> list[str]:
    taken = {name for theirs in found.values() for name in theirs}
    return [name for name in names if name.strip() and name not in taken]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(repr(name.strip()[:80]) for name in names[:_MAX_LISTED]) + more or "none"


def _as_yaml(theirs: Any) -> str:
    if isinstance(theirs, str) and re.fullmatch(r"[^\W\d][\w ()+]*", theirs):
        return theirs
    return json.dumps(theirs, ensure_ascii=False).replace('"', "'")
