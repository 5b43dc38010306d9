"""A notebook's parameters in words, for `gwforecast list` and for the book's reference."""

import textwrap
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from gwforecast.workflow.notebooks import Notebook
from gwforecast.workflow.values import as_typed

_TYPE_NAMES = {int: "integer", float: "number", str: "text", bool: "true or false", NoneType: "null"}
_LIMITS = {"ge": "≥ {}", "gt": "> {}", "le": "≤ {}", "lt": "< {}", "max_length": "length ≤ {}"}


class Parameter(NamedTuple):
    name: str
    default: str
    unit: str
    allowed: str
    meaning: str


def describe(notebook: Notebook) -> list[Parameter]:
    """Each parameter of a notebook, as its settings class declares it."""
    cls = notebook.settings_class
    return [
        Parameter(
            name,
            as_typed(field.get_default(call_default_factory=True)),
            cls.facts(name)["unit"],
            _allowed(field.annotation, field.metadata),
            field.description or "",
        )
        for name, field in cls.model_fields.items()
    ]


def listing(notebook: Notebook, width: int, *, in_full: bool) -> str:
    """A notebook's title and its defaults for a terminal; `in_full` adds meanings and ranges."""
    parameters = describe(notebook)
    defaults = [f"{one.name} = {one.default}" + (f" [{one.unit}]" if one.unit else "") for one in parameters]
    lines = [f"{notebook.name}: {notebook.title}"]
    if in_full:
        for default, one in zip(defaults, parameters, strict=True):
            lines += [f"    {default}", *_wrapped(f"{one.meaning} ({one.allowed})", width, 8)]
    else:
        unbroken = ",  ".join(default.replace(" ", "\0") for default in defaults)
        lines += [line.replace("\0", " ") for line in _wrapped(unbroken, width, 4)]
    return "\n".join(lines)


def _wrapped(text: str, width: int, indent: int) -> list[str]:
    lines = textwrap.wrap(text, width - indent, break_on_hyphens=False, break_long_words=False)
    return [" " * indent + line for line in lines]


def _allowed(annotation: Any, constraints: Any = ()) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _allowed(arguments[0], [*arguments[1:], *constraints])
    if origin is Literal:
        kind = " or ".join(as_typed(choice) for choice in arguments)
    elif origin in (Union, UnionType):
        kind = " or ".join(_allowed(choice) for choice in arguments)
    elif origin in (list, tuple):
        kind = f"list of [{_allowed(arguments[0])}]"
    elif origin is dict:
        kind = f"{{name: {_allowed(arguments[1])}}}"
    else:
        kind = _TYPE_NAMES.get(annotation, "a Python object")
    flat = [one for item in constraints for one in (item.metadata if isinstance(item, FieldInfo) else [item])]
    limits = [
        text.format(f"{getattr(constraint, attribute):,.12g}")
        for attribute, text in _LIMITS.items()
        for constraint in flat
        if getattr(constraint, attribute, None) is not None
    ]
    return ", ".join([kind, *limits])
