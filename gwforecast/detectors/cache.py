"""Arrays kept on disk under a hash of their inputs, their code and LAL's version."""

import hashlib
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gwforecast.paths import atomic_write, cache_dir

_LAL_VERSION = version("lalsuite")


def cached_arrays(
    build: Callable[[], dict[str, np.ndarray]], *, inputs: Iterable, modules: Iterable[str]
) -> dict[str, np.ndarray]:
    """What `build` returns, computed once for these inputs and these modules of this folder."""
    digest = hashlib.sha256(_LAL_VERSION.encode())
    for module in modules:
        digest.update(Path(__file__).with_name(f"{module}.py").read_bytes())
    for item in map(np.asarray, inputs):
        digest.update(repr(item.shape).encode() + item.tobytes())
    path = cache_dir() / "detectors" / f"{digest.hexdigest()[:32]}.npz"
    if not path.exists():
        arrays = build()
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return dict(stored)
