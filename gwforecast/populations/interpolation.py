"""Look-ups in evenly spaced tables, which need no search."""

from typing import Any

import numpy as np
from jax import Array

from gwforecast.runtime import jnp


def look_up(table: Array, place: Any) -> Array:
    """Linear interpolation at a fractional index."""
    cell = jnp.clip(place.astype(np.int32), 0, len(table) - 2)
    start, slope = (
        part.at[cell].get(mode="promise_in_bounds", wrap_negative_indices=False)
        for part in (table, jnp.diff(table))
    )
    return start + (place - cell) * slope
