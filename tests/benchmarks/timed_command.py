"""One `gwforecast` command, timed as a user would see it."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_memory_gb: float


def timed(command, folder, fails=False):
    """Run it in `folder`, which holds its cache too. The memory is that of the largest process."""
    words = [Path(sys.executable).with_name("gwforecast"), *shlex.split(command)]
    began = time.perf_counter()
    process = subprocess.Popen(words, cwd=folder, env=os.environ | {"GWFORECAST_CACHE": f"{folder}/cache"})
    _, status, usage = os.wait4(process.pid, 0)
    assert bool(status) == fails, command
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1e6)
