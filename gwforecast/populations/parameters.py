"""A model's parameters, which every density takes as one mapping."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

Parameters = Mapping[str, Any]


def model_defaults(model: Callable[..., Any]) -> dict[str, float]:
    """A model's parameters, with their defaults."""
    arguments = inspect.signature(model).parameters.values()
    return {item.name: float(item.default) for item in arguments if isinstance(item.default, Real)}
