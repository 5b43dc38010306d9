"""Tests keep away from the user's cache, and show no progress bars."""

import os
import tempfile

# Set before any test module imports the package, which reads both at import.
_cache = tempfile.TemporaryDirectory(prefix="gwforecast-cache-")
os.environ.setdefault("GWFORECAST_CACHE", _cache.name)
os.environ["TQDM_DISABLE"] = "1"


def pytest_unconfigure():
    _cache.cleanup()
