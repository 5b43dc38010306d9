"""Parameters that name a model: one of ours, `file.py:function`, or a function given from Python.

Settings hold plain values, so a function is kept here under a name that carries a digest of its content.
"""

import functools
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Annotated, Any

from pydantic import BeforeValidator

from gwforecast.digests import digest

LIVE_PREFIX = "python:"
LIVE_FUNCTIONS: dict[str, Callable[..., Any]] = {}


def name_of(model: Any) -> Any:
    """The name that stands for a function in this process. Anything else is left as it is."""
    if not isinstance(model, FunctionType):
        return model
    name = f"{LIVE_PREFIX}{model.__name__}:{digest(repr(list(_content(model, model.__module__, set()))))}"
    # JAX keeps compiled code by a function's identity, so new content needs a new object.
    LIVE_FUNCTIONS[name] = LIVE_FUNCTIONS.get(name) or _snapshot(model)
    return name


def _snapshot(function: FunctionType) -> Callable[..., Any]:
    """A copy that later changes to a notebook's variables do not reach."""
    namespace = dict(function.__globals__)

    def rebound(original: FunctionType) -> FunctionType:
        copy = FunctionType(original.__code__, namespace, None, original.__defaults__, original.__closure__)
        copy.__kwdefaults__ = original.__kwdefaults__
        return functools.update_wrapper(copy, original)  # type: ignore[return-value]

    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            namespace[name] = rebound(value)
    return rebound(function)


def _content(value: Any, module: str, seen: set[int]) -> Iterator[Any]:
    """A function's code, and that of the helpers and constants of its own module that it uses."""
    if isinstance(value, FunctionType) and value.__module__ == module:
        if id(value) not in seen:
            seen.add(id(value))
            yield from (value.__defaults__, value.__kwdefaults__, getattr(value, "priors", None))
            used = [cell.cell_contents for cell in value.__closure__ or ()]
            for code in _nested(value.__code__):
                constants = [item for item in code.co_consts if not isinstance(item, CodeType)]
                yield from (code.co_code, code.co_names, code.co_varnames, constants)
                used += [value.__globals__[name] for name in code.co_names if name in value.__globals__]
            for item in used:
                yield from _content(item, module, seen)
    elif hasattr(value, "__name__"):
        yield value.__name__
    else:
        yield value.tolist() if hasattr(value, "tolist") else value


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


#: For use as `Annotated[Model, parameter(..., file=True)]`.
Model = Annotated[str, BeforeValidator(name_of)]
