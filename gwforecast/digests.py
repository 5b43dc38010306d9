"""Short digests of content, which name what is kept on disk."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gwforecast.paths import DATA

_LIBRARIES = ("numpy", "scipy", "pandas", "jax", "jaxlib", "lalsuite", "bilby", "gwbench", "diptest")


def digest(*parts: str | bytes) -> str:
    """Sixteen hexadecimal digits that change with any of the parts."""
    encoded = (part if isinstance(part, bytes) else part.encode() for part in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:16]


@cache
def package_digest() -> str:
    """A digest of the package's code, of the data that it computes from, and of its libraries' versions."""
    data = (path for path in DATA.rglob("*") if path.relative_to(DATA).parts[0] not in ("results", "checks"))
    paths = sorted([*Path(__file__).parent.rglob("*.py"), *filter(Path.is_file, data)])
    return digest(*map(version, _LIBRARIES), *(path.read_bytes() for path in paths))
