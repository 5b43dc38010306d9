"""A whole neutron-star forecast from an empty cache, at sizes from 500 to 50,000 events."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gwforecast.figures.checks import save_check

# Any setting for which the book has no stored fit.
SEED = 1000


def measure(n_events):
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("gwforecast"), "run", "bns/forecast", "--out", "run"]
        command += ["-p", "n_events", str(n_events), "-p", "seed", str(SEED)]
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"GWFORECAST_CACHE": f"{folder}/cache"}
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        diagnostics = json.loads(Path(folder, "run", "numbers.json").read_text())["diagnostics"]
    return {
        "Events": n_events,
        "CPU time [s]": usage.ru_utime + usage.ru_stime,
        "Peak memory [GB]": usage.ru_maxrss / 1e6,
        "Draws": diagnostics["draws"],
        "Divergent": diagnostics["divergences"],
    }


save_check(
    "forecast_sizes",
    kind="benchmark",
    title="A whole neutron-star forecast",
    method="`gwforecast run bns/forecast` with an empty cache: start-up, S/N tables, compilation, "
    "sampling to convergence and every figure. Time is summed over the cores, "
    "and memory is the largest process's.",
    rows=[measure(n_events) for n_events in (500, 5000, 50_000)],
)
