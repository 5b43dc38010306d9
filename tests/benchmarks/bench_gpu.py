"""The likelihoods and fits on a GPU beside the same machine's CPU. Without a GPU it records nothing."""

import os
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import population_cases as cases
from records import save_check

from gwforecast.runtime import jax
from gwforecast.studies import bbh, bns, fitting

CASES = {
    "Neutron stars": (bns, bns.Fit(n_events=5000)),
    "Neutron stars, large": (bns, bns.Fit(alpha=-1.5, n_events=50_000)),
    "Neutron stars, sample average": (
        bns,
        bns.Fit(n_events=5000, likelihood="sample_average", max_variance=1e6),
    ),
    "Black holes": (bbh, bbh.Fit(snr_threshold=80, n_events=1659)),
    "Black holes, a year": (bbh, bbh.Fit(snr_threshold=12, observing_time=1)),
    "Black holes, a year, drifting peak": (bbh, cases.DRIFTING_PEAK),
    "Black holes, a year, three components": (bbh, cases.THREE_BLACK_HOLES),
    "Black holes, drifting peak, sample average": (
        bbh,
        bbh.Fit(mass_model="drifting_peak", n_events=1659, likelihood="sample_average", max_variance=1e6),
    ),
    "Neutron stars, three components, free cosmology": (
        bns,
        cases.THREE_NEUTRON_STARS.replace(n_events=20_000),
    ),
}
FITTED = ("Neutron stars", "Black holes", "Black holes, a year")


def measure(name):
    """ln L near the truth, the least wall seconds for one, and for some cases a whole fit."""
    study, settings = CASES[name]
    problem = study.build(settings)
    centre = np.clip(problem.priors.to_normal(problem.start), -2.5, 2.5)
    nearby = centre + np.random.default_rng(0).normal(0, 0.003, (8, len(centre)))
    points = pd.DataFrame(problem.with_fixed(problem.priors.free_values(nearby))).to_dict("records")
    likelihood, points = jax.device_put((problem.likelihood, points))
    found = {
        "events": likelihood.n_events,
        "ln_likelihood": np.array([float(likelihood(point)) for point in points]),
        "seconds": min(timeit.repeat(lambda: float(likelihood(points[0])), number=1, repeat=20)),
    }
    if name in FITTED:
        began = time.perf_counter()
        draws = pd.DataFrame(fitting.sample(settings, problem).samples)[list(problem.priors.free)]
        found |= {"fit_seconds": time.perf_counter() - began, "draws": draws}
    return found


def measure_all(platforms):
    """In a new process, since JAX chooses its devices once. It reuses no compiled code."""
    os.environ.update(JAX_PLATFORMS=platforms, JAX_ENABLE_COMPILATION_CACHE="false")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return list(process.map(measure, CASES))


def row(name, cpu, gpu):
    each = {
        "Likelihood": name,
        "Events": cpu["events"],
        "ln L, CPU [ms]": 1000 * cpu["seconds"],
        "ln L, GPU [ms]": 1000 * gpu["seconds"],
        "Scatter of ln L": np.std(gpu["ln_likelihood"] - cpu["ln_likelihood"]),
    }
    if name in FITTED:
        shifts = (gpu["draws"].median() - cpu["draws"].median()) / cpu["draws"].std()
        each |= {
            "Fit, CPU [s]": cpu["fit_seconds"],
            "Fit, GPU [s]": gpu["fit_seconds"],
            "Shift [s.d.]": shifts.abs().max(),
        }
    return each


if __name__ == "__main__" and jax.default_backend() == "gpu":
    save_check(
        "gpu",
        kind="benchmark",
        title="On a GPU",
        method=f"Wall times with one {jax.devices()[0].device_kind}, and with its machine's CPU alone. "
        "One ln L is the best of 20. A fit is one run, with its compilation but not its catalogue. "
        "The scatter is the s.d. of the GPU's ln L less the CPU's, over 8 points near the truth. "
        "The shift is the largest difference between the two fits' medians.",
        rows=list(map(row, CASES, measure_all("cpu"), measure_all("cuda,cpu"), strict=True)),
    )
