"""JAX as the package needs it, and quiet libraries. Import `jax` and `jnp` from here."""

import logging
import warnings

import jax
import jax.numpy as jnp

from gwforecast.paths import cache_dir

__all__ = ["jax", "jnp"]

jax.config.update("jax_enable_x64", True)
# A GPU would otherwise round the float32 products of a likelihood to three digits.
jax.config.update("jax_default_matmul_precision", "highest")
jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

warnings.filterwarnings("ignore", "Wswiglal-redir-stdio")
# bilby sets its own level when imported, so filter its records instead.
logging.getLogger("bilby").addFilter(lambda record: record.levelno >= logging.ERROR)
