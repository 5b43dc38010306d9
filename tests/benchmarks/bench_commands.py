"""How long each command takes, start-up included, with the book's fits stored and the cache warm."""

import subprocess
import sys
import tempfile
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

from gwforecast.figures.checks import save_check
from gwforecast.paths import BOOK

GRID = "notebooks/grids/bns.yml"
COMMANDS = {
    "--help": "",
    "list": "",
    "run bns/forecast -p n_event 5": "refused for its misspelt name",
    "run bns/forecast": "a stored fit, with every figure",
    "run bbh/forecast": "the same",
    "run bns/fig03_slope": "a figure from the stored grid",
    f"sweep {GRID} --dry-run": "checks each stored fit of the grid",
    "init copy": "",
}


def cpu_seconds(command, folder):
    words = command.replace(GRID, str(BOOK / GRID)).split()
    before = sum(getrusage(RUSAGE_CHILDREN)[:2])
    done = subprocess.run([Path(sys.executable).with_name("gwforecast"), *words], cwd=folder)
    assert bool(done.returncode) == COMMANDS[command].startswith("refused"), command
    return sum(getrusage(RUSAGE_CHILDREN)[:2]) - before


with tempfile.TemporaryDirectory() as folder:
    rows = [
        {
            "gwforecast …": command,
            "What it does": note,
            "CPU time [s]": round(cpu_seconds(command, folder), 2),
        }
        for command, note in COMMANDS.items()
    ]
save_check(
    "commands",
    kind="benchmark",
    title="The commands",
    method="CPU time of each command and its child processes, start-up included, once the cache holds the "
    "detectors' tables and the compiled code.",
    rows=rows,
)
