"""Estimate the parameters of mock mergers with bilby's likelihood, for the page `bbh/mock_errors`.

The mergers are the first two of the default catalogue whose observed S/N lies within 5% above each of
`SNRS`. Most detections are light, so the first heavy one at each of `HEAVY_SNRS` joins them.
Each finished merger is cached, so a killed run resumes.
"""

import time
from functools import partial
from pathlib import Path

import estimation
import numpy as np
import pandas as pd
from records import save_check

from gwforecast import bbh
from gwforecast.cache import cached_arrays
from gwforecast.catalogues.mock import ln_chirp_mass_detector
from gwforecast.catalogues.rows import evenly_spaced
from gwforecast.detectors.networks import Network
from gwforecast.detectors.projection import draw_orientations, projection_of
from gwforecast.inference.diagnostics import MAX_R_HAT, MIN_ESS_BULK, N_CHAINS, converged, diagnose
from gwforecast.paths import DATA

SETTINGS = bbh.Fit(snr_threshold=12, observing_time=0.5)
SNRS = (12, 18, 27, 42, 65, 100)
HEAVY_SNRS, HEAVY_MASS_1_SOURCE = (12, 27, 65, 100), 28  # Msun
DRAWS_AT_ONCE, MAX_DRAWS = 750, 6000  # of each chain
N_KEPT, N_IN_WHOLE_SEGMENT = 1200, 8
MIN_EFFICIENCY, MAX_SEGMENT_ERROR = 0.8, 0.2
FOLDER = DATA / "estimation"
KEPT = ["chirp_mass", "mass_ratio", "luminosity_distance", "theta_jn", "weight"]


def chosen_mergers():
    """A mock merger has only a projection, so it takes the isotropic orientation that is nearest in that."""
    events = bbh.mock_catalogue(SETTINGS).to_pandas()
    heavy = events[events["mass_1_source"] > HEAVY_MASS_1_SOURCE]
    chosen = pd.concat(
        among[among["observed_snr"].between(snr, 1.05 * snr)].head(count)
        for among, snrs, count in ((events, SNRS, 2), (heavy, HEAVY_SNRS, 1))
        for snr in snrs
    ).drop_duplicates()
    detectors = bbh.network(SETTINGS)
    at_pole = Network("", [detectors.sites[0].model_copy(update={"latitude": 90.0})], detectors.curves)
    orientations = draw_orientations(np.random.default_rng(0), 100_000)
    nearest = np.abs(projection_of(orientations, at_pole) - chosen[["theta"]].to_numpy()).argmin(axis=1)
    angles = orientations.iloc[nearest].set_axis(chosen.index).drop(columns="geocent_time")
    return chosen.assign(
        chirp_mass=np.exp(ln_chirp_mass_detector(chosen)),
        mass_ratio=chosen["mass_2_source"] / chosen["mass_1_source"],
    )[["snr", "redshift", "theta", "chirp_mass", "mass_ratio", "luminosity_distance"]].join(angles)


def estimate(event, truth):
    """Thinned draws with their weights, and the diagnostics."""
    start, noise = time.process_time(), bbh.network(SETTINGS).noises[0]
    allowed = estimation.priors(truth, SETTINGS.H0, SETTINGS.Om0)
    posterior = estimation.QuickPosterior(truth, noise, allowed)
    chains = [estimation.Chain(posterior, np.random.default_rng([event, i])) for i in range(N_CHAINS)]
    proposals, draws = estimation.warm_up(chains), [[] for _ in chains]
    for _ in range(MAX_DRAWS // DRAWS_AT_ONCE):
        for chain, its_draws in zip(chains, draws, strict=True):
            its_draws += chain.run(DRAWS_AT_ONCE, *proposals)[0]
        found = diagnose({name: [[draw[name] for draw in each] for each in draws] for name in allowed})
        if converged(found):
            break
    everything = pd.concat(map(pd.DataFrame, draws))
    kept = everything.iloc[evenly_spaced(len(everything), N_KEPT)]
    points = kept[list(allowed)].to_dict("records")

    short = estimation.bilby_likelihood(truth, noise)
    heights = np.array([short.log_likelihood_ratio(point) for point in points])
    ln_weights = heights - kept["quick_ln_likelihood"]
    weights = np.exp(ln_weights - ln_weights.mean())
    whole = estimation.bilby_likelihood(truth, noise, estimation.whole_segment(truth))
    rows = evenly_spaced(N_KEPT, N_IN_WHOLE_SEGMENT)
    changes = [whole.log_likelihood_ratio(points[row]) - heights[row] for row in rows]
    return (
        dict(kept.assign(weight=weights))
        | found
        | {
            "bilby_snr": np.sqrt(2 * short.log_likelihood_ratio(truth)),
            "n_draws": len(everything),
            "efficiency": weights.mean() ** 2 / np.mean(weights**2),
            "segment_error": np.std(changes, ddof=1),
            "seconds": time.process_time() - start,
        }
    )


def is_accepted(run):
    return (
        converged(run) and run["efficiency"] >= MIN_EFFICIENCY and run["segment_error"] <= MAX_SEGMENT_ERROR
    )


def row(event, merger, run):
    return {
        "Event": event,
        "Mock S/N": round(merger["snr"], 1),
        "bilby's S/N": round(float(run["bilby_snr"]), 1),
        "Draws": int(run["n_draws"]),
        "Worst R-hat": f"{run['r_hat_max']:.3f}",
        "Least bulk ESS": round(float(run["ess_bulk_min"])),
        "Efficiency": f"{run['efficiency']:.3f}",
        "Whole segment": round(float(run["segment_error"]), 3),
        "Processor time [s]": round(float(run["seconds"])),
        "Accepted": "yes" if is_accepted(run) else "no",
    }


if __name__ == "__main__":
    mergers, runs = chosen_mergers(), {}
    rules = [Path(estimation.__file__).read_bytes(), DRAWS_AT_ONCE, MAX_DRAWS, N_KEPT, N_IN_WHOLE_SEGMENT]
    for event, merger in mergers.iterrows():
        truth = dict(merger.drop(["snr", "redshift", "theta"]))
        truth |= {"chi_1": 0.0, "chi_2": 0.0, "geocent_time": estimation.MERGER_TIME}
        inputs = ["estimation", event, merger, SETTINGS.H0, SETTINGS.Om0, *bbh.network(SETTINGS).content]
        runs[event] = cached_arrays(partial(estimate, event, truth), inputs=[*inputs, *rules])
        print(row(event, merger, runs[event]), flush=True)

    accepted = {event: run for event, run in runs.items() if is_accepted(run)}
    samples = {event: pd.DataFrame({name: run[name] for name in KEPT}) for event, run in accepted.items()}
    FOLDER.mkdir(exist_ok=True)
    mergers.loc[list(accepted)].to_csv(FOLDER / "mergers.csv", float_format="%.8g")
    pd.concat(samples, names=["event"]).droplevel(1).astype("float32").to_parquet(FOLDER / "samples.parquet")
    save_check(
        "estimation",
        kind="validation",
        title="Parameter estimation of mock mergers",
        method=f"{N_CHAINS} chains run until R-hat ≤ {MAX_R_HAT} and bulk ESS ≥ {MIN_ESS_BULK} in all 11 "
        f"parameters. bilby's likelihood on {estimation.SHORT_SEGMENT} s then reweights {N_KEPT:,} of their "
        "draws. The efficiency is the share of those that the weights leave, and must reach "
        f'{MIN_EFFICIENCY}. "Whole segment" is the s.d., over {N_IN_WHOLE_SEGMENT} draws, of the change in '
        f"ln L on a segment that holds the quadrupole from 2 Hz, and may reach {MAX_SEGMENT_ERROR}.",
        rows=[row(event, mergers.loc[event], run) for event, run in runs.items()],
        packages=["bilby", "lalsuite"],
    )
    assert len(accepted) == len(runs)
