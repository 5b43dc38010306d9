"""Arrays kept on disk under a hash of their inputs, their code and LAL's version."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gwforecast.digests import digest
from gwforecast.paths import atomic_write, cache_dir

_LAL_VERSION = version("lalsuite")


def cached_arrays(
    build: Callable[[], dict[str, np.ndarray]], *, inputs: Iterable, modules: Iterable[str]
) -> dict[str, np.ndarray]:
    """What `build` returns, computed once for these inputs and these modules of this folder."""
    code = (Path(__file__).with_name(f"{module}.py").read_bytes() for module in modules)
    content = (repr(item.shape).encode() + item.tobytes() for item in map(np.asarray, inputs))
    path = cache_dir() / "detectors" / f"{digest(_LAL_VERSION, *code, *content)}.npz"
    if not path.exists():
        arrays = build()
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return dict(stored)
