"""One run of a sweep, as Snakemake starts it: `python -m gwforecast.workflow.job JOB.json CORES`."""

import json
import os
import sys
from pathlib import Path

from gwforecast.workflow.failures import EXPECTED, explanation, one_line
from gwforecast.workflow.locks import pinned
from gwforecast.workflow.notebooks import find_notebook
from gwforecast.workflow.runs import Run


def write_job(path: Path, run: Run, folder: Path) -> None:
    """Describe a run for `run_job`, which may start in another directory and on another machine."""
    job = {"notebook": run.notebook.name, "values": run.values, "folder": str(folder), "cwd": os.getcwd()}
    path.write_text(json.dumps(job))


def run_job(path: Path, cores: int) -> None:
    """Execute a job. If it fails, leave the reason beside its file, as JOB.failed."""
    job = json.loads(path.read_bytes())
    os.chdir(job["cwd"])
    try:
        with pinned(cores):
            run = Run(find_notebook(job["notebook"]), job["values"])
            run.execute(Path(job["folder"]), overwrite=True, wait=True)
    except EXPECTED as error:
        print(explanation(error), file=sys.stderr)
        path.with_suffix(".failed").write_text(one_line(error), encoding="utf-8")
        sys.exit(1)


if __name__ == "__main__":
    run_job(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
