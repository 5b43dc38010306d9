"""Hand the missing runs of a sweep to Snakemake, on this machine or a cluster, and follow their progress."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from tqdm import tqdm

from gwforecast.paths import cache_dir
from gwforecast.workflow.job import write_job
from gwforecast.workflow.runs import Run

_SNAKEFILE = Path(__file__).with_name("Snakefile")


def execute_runs(
    folders: Mapping[Run, Path], out: Path, *, cores: int, executor: str, options: Sequence[str]
) -> dict[Run, str]:
    """Execute each run into its folder, and return the reason for each that did not finish."""
    for abandoned in out.glob(".jobs-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=".jobs-", dir=out, ignore_cleanup_errors=True) as name:
        work = Path(name).resolve()
        (work / "jobs").mkdir()
        for run, folder in folders.items():
            write_job(work / "jobs" / f"{run.key}.json", run, folder.resolve())
        threads = max(1, cores // len(folders)) if executor == "local" else 1
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(_SNAKEFILE), "--keep-going"]
        command += ["--scheduler", "greedy", "--config", f"threads={threads}", "--executor", executor]
        command += ["--cores", str(cores), *_cluster_options(executor, cores, out), *options]
        with (out / "snakemake.log").open("w") as log:
            environment = os.environ | {"TQDM_DISABLE": "1", "GWFORECAST_CACHE": str(cache_dir())}
            process = subprocess.Popen(command, cwd=work, stdout=log, stderr=log, env=environment)
            try:
                _follow(process, work, len(folders))
            finally:
                _stop(process)
        reasons = {path.stem: path.read_text(encoding="utf-8") for path in work.glob("jobs/*.failed")}
        done = {path.name for path in work.glob("done/*")}
    unexplained = f"it did not finish; see {out / 'snakemake.log'}"
    return {run: reasons.get(run.key) or unexplained for run in folders if run.key not in done}


def _cluster_options(executor: str, jobs: int, out: Path) -> list[str]:
    options = [] if executor == "local" else ["--jobs", str(jobs)]
    if executor == "slurm":
        # The plugin's default, sacct, waits for ever on a cluster that has no accounting database.
        options += ["--slurm-status-command", "squeue", "--slurm-logdir", str(out.resolve() / "slurm-logs")]
    return options


def _follow(process: subprocess.Popen[bytes], work: Path, total: int) -> None:
    with tqdm(total=total, desc="Running", unit="run", smoothing=0, miniters=1) as bar:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            failed = len(list(work.glob("jobs/*.failed")))
            if ended := len(list(work.glob("done/*"))) + failed - bar.n:
                bar.set_postfix_str(f"{failed} failed" if failed else "", refresh=False)
                bar.update(ended)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """On an interrupt, Snakemake cancels its cluster jobs, but would wait for its local ones."""
    if process.poll() is None:
        jobs = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        for job in jobs:
            with suppress(psutil.NoSuchProcess):
                job.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
