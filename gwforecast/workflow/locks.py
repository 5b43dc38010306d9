"""Share folders and processor cores between processes. The system frees a killed process's locks."""

import fcntl
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gwforecast.errors import InputError
from gwforecast.paths import cache_dir


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Make `folder` and hold it against other processes, waiting for it or else refusing."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some clusters' file systems have no locks; writes are atomic without them.
        with suppress(OSError):
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise InputError(f"another gwforecast command is writing to {folder}") from None
        yield
    finally:
        os.close(descriptor)


@contextmanager
def pinned(count: int) -> Iterator[None]:
    """Keep this process and its children to `count` cores, ones that no other job holds if there are any.

    JAX starts a thread for every core that it sees, so unpinned jobs slow each other down.
    """
    if sys.platform != "linux":
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        free: list[int] = []
        for core in allowed:
            with suppress(InputError):
                if len(free) < count:
                    stack.enter_context(locked(cache_dir() / "cores" / f"{platform.node()}-{core}"))
                    free.append(core)
        os.sched_setaffinity(0, free or allowed)
        stack.callback(os.sched_setaffinity, 0, allowed)
        yield
