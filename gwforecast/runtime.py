"""JAX as the package needs it, and quiet libraries. Import `jax` and `jnp` from here."""

import logging
import os
import threading
import warnings
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import compilation_cache
from tqdm import tqdm

from gwforecast.paths import cache_dir

__all__ = ["jax", "jnp"]

_COMPILED = cache_dir() / "compiled"
_read_compiled = compilation_cache.get_executable_and_time


def _read_or_discard(cache_key: str, *args: Any, **kwargs: Any) -> Any:
    """JAX never replaces a cut-off entry of its cache: it would warn and compile again in every process."""
    try:
        return _read_compiled(cache_key, *args, **kwargs)
    except Exception:  # from whichever decompressor is installed, or from XLA
        (_COMPILED / f"{cache_key}-cache").unlink(missing_ok=True)
        return None, None


compilation_cache.get_executable_and_time = _read_or_discard
jax.config.update("jax_enable_x64", True)
# A GPU would otherwise round the float32 products of a likelihood to three digits.
jax.config.update("jax_default_matmul_precision", "highest")
# The first process would otherwise take most of a GPU's memory, and leave none for the rest of a sweep.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_compilation_cache_dir", str(_COMPILED))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

# tqdm's own lock is shared between processes, and Python warns of a leak when a kernel ends with one.
tqdm.set_lock(threading.RLock())
warnings.filterwarnings("ignore", "Wswiglal-redir-stdio")
# bilby sets its own level when imported, so filter its records instead.
logging.getLogger("bilby").addFilter(lambda record: record.levelno >= logging.ERROR)
