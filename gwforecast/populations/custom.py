"""A user's own mass, rate or delay model: one short function.

    @priors(centre=(5, 60), sd="LogUniform(0.1, 2)")
    def log_normal(mass, centre=20.0, sd=0.5):
        return jnp.exp(-0.5 * (jnp.log(mass / centre) / sd) ** 2) / mass

The first argument is the source-frame mass in Msun, the redshift, or the delay in Myr. The others are the
parameters, and their defaults are the true values. The function need not be normalised.
"""

import importlib.util
import inspect
import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gwforecast.cosmology import Cosmology
from gwforecast.errors import InputError, unknown_name
from gwforecast.populations.black_hole_models import MASS_MODELS, RATE_MODELS
from gwforecast.populations.black_holes import COMPANION_TAPER, HEAVIEST, LIGHTEST
from gwforecast.populations.delays import (
    LONGEST_DELAY_MYR,
    SHORTEST_DELAY_MYR,
    density_weights,
    power_law_weights,
)
from gwforecast.populations.mixture import FARTHEST_REDSHIFT
from gwforecast.populations.neutron_stars import TOTAL_MASS_RANGE, normal
from gwforecast.populations.parameters import model_defaults
from gwforecast.runtime import jax, jnp
from gwforecast.settings.inputs import files_digest, files_of_code, hold_to
from gwforecast.settings.models import LIVE_FUNCTIONS, LIVE_PREFIX

Kind = Literal["mass", "rate", "total mass", "delay"]
Model = Callable[..., Any]
_Declared = tuple[float, float] | float | str

_IMPORTING = threading.RLock()  # stored fits are checked side by side
_OURS: dict[Kind, Mapping[str, Model]] = {
    "mass": MASS_MODELS,
    "rate": RATE_MODELS,
    "total mass": {"normal": normal},
    "delay": {},
}
_TRIAL_POINTS: dict[Kind, np.ndarray] = {
    "mass": np.geomspace(LIGHTEST, HEAVIEST, 512),
    "rate": np.linspace(0, FARTHEST_REDSHIFT, 512),
    "total mass": np.geomspace(*TOTAL_MASS_RANGE, 512),
    "delay": np.geomspace(SHORTEST_DELAY_MYR, LONGEST_DELAY_MYR, 512),
}
_TAKEN: dict[Kind, tuple[str, ...]] = {
    "mass": (*Cosmology._fields, "beta"),
    "rate": (*Cosmology._fields, "beta", "mmin", "mmax", "delta_m", "drift_all", *COMPANION_TAPER),
    "total mass": (*Cosmology._fields, "mu_q", "sigma_q"),
    "delay": ("fraction", "fraction_light", "mu_m", "sigma_m", "mu_q", "sigma_q"),
}


def priors(**declared: _Declared) -> Callable[[Model], Model]:
    """Give a model's parameters their priors: (low, high) is flat, a number fixes, and text is bilby's."""

    def attach(model: Model) -> Model:
        defaults = model_defaults(model)
        for name, prior in declared.items():
            if name not in defaults:
                raise unknown_name(f"parameter of {model.__name__} in its priors", name, defaults)
            if not (isinstance(prior, str) or _is_number(prior) or _is_range_around(prior, defaults[name])):
                raise InputError(
                    f"the prior of {name} is {prior!r}; expected (low, high) around its true value "
                    f"{defaults[name]:g}, a number, or a bilby prior as text"
                )
        model.priors = declared  # type: ignore[attr-defined]
        return model

    return attach


def load_model(source: str, kind: Kind) -> Model:
    """The model that a setting names. A user's is tried out first, so that a mistake is named at once."""
    if source in _OURS[kind]:
        return _OURS[kind][source]
    if source in LIVE_FUNCTIONS:
        return _checked(LIVE_FUNCTIONS[source], kind)
    if source.startswith(LIVE_PREFIX):
        raise InputError(f"the {kind} model {source!r} was defined in a notebook; run it from there")
    file, _, name = source.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(
            f"the {kind} model {source!r} is not {' or '.join([*_OURS[kind], 'FILE.py:FUNCTION'])}"
        )
    path = Path(file).expanduser().resolve()
    try:
        needed = tuple(files_of_code([path.read_bytes()], path))
        namespace = _run_file(path, needed, files_digest([path, *needed]))
    except OSError as error:
        raise InputError(f"cannot read the {kind} model's file {file}: {error.strerror}") from None
    functions = {key: value for key, value in namespace.items() if inspect.isfunction(value)}
    if name not in functions:
        raise unknown_name(f"function in {file}", name, functions)
    return _checked(functions[name], kind)


@dataclass(frozen=True)
class CustomDelays:
    """`NeutronStars.delays` with `model` in place of the power law.

    In scenario two its parameters end in `_light`, and the heavy binaries keep their own power law.
    """

    model: Model

    def __call__(self, nodes_myr: ArrayLike, parameters: Mapping[str, Any]) -> Array:
        is_shared = "delay_span_heavy" not in parameters
        suffix = "" if is_shared else "_light"
        values = {name: parameters[name + suffix] for name in model_defaults(self.model)}
        weights = density_weights(nodes_myr, lambda delay: self.model(delay, **values))
        if is_shared:
            return jnp.stack([weights, weights])
        law = (parameters[f"{name}_heavy"] for name in ("alpha", "delay_min", "delay_span"))
        return jnp.stack([weights, power_law_weights(nodes_myr, *law)])


@cache
def _run_file(path: Path, needed: tuple[Path, ...], content: str) -> dict[str, Any]:
    """Cached by `content`: after an edit the file runs again, and until then it keeps its compiled code."""
    module = sys.modules[str(path)] = ModuleType(str(path))
    module.__file__ = str(path)
    hold_to(vars(module), [path, *needed])
    with _own_helpers(path.parent, [file for file in needed if file.suffix == ".py"]):
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:  # a user's file may raise anything
            raise InputError(f"{path.name} does not run: {_one_line(error)}") from None
    return vars(module)


@contextmanager
def _own_helpers(folder: Path, helpers: list[Path]) -> Iterator[None]:
    """Import these files afresh: Python would reuse an earlier version, or another model's of that name."""
    names = {helper.relative_to(folder).parts[0] for helper in helpers if helper.is_relative_to(folder)}

    def set_aside() -> dict[str, ModuleType]:
        return {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if {top := name.partition(".")[0], f"{top}.py"} & names
            or (isinstance(module, ModuleType) and vars(module).get("__file__") in files)
        }

    files = [str(helper) for helper in helpers]
    for file in files:
        with suppress(OSError):  # bytecode is trusted if its source has the same size and second
            Path(importlib.util.cache_from_source(file)).unlink()
    importlib.invalidate_caches()
    with _IMPORTING:
        earlier = set_aside()
        sys.path.insert(0, str(folder))
        try:
            yield
        finally:
            sys.path.remove(str(folder))
            set_aside()
            sys.modules.update(earlier)


@cache
def _checked(model: Model, kind: Kind) -> Model:
    what = f"the {kind} model {model.__name__}"
    defaults, points = model_defaults(model), _TRIAL_POINTS[kind]
    required = [name for name in inspect.signature(model).parameters if name not in defaults]
    evolves = "mass" in kind and "redshift" in required[1:]
    if extra := [name for name in required[1:] if not (evolves and name == "redshift")]:
        raise InputError(f"{what}: give {extra[0]} its true value as a default, such as {extra[0]}=1.0")
    if taken := [name for name in defaults if name in (*_TAKEN[kind], "redshift")]:
        raise InputError(f"{what}: rename {taken[0]}, which the study uses for something else")

    def shape(values: Mapping[str, Array]) -> Array:
        return model(points, **values, **({"redshift": jnp.ones(())} if evolves else {}))

    try:
        values, slopes = jax.jit(lambda at: (shape(at), jax.grad(lambda p: shape(p).sum())(at)))(defaults)
    except jax.errors.JAXTypeError:
        raise InputError(
            f"{what} cannot be differentiated: use jax.numpy for numpy, scipy and math, and jnp.where for if"
        ) from None
    except Exception as error:  # a user's function may raise anything
        raise InputError(f"{what} fails: {_one_line(error)}") from None
    values = np.asarray(values)
    if values.shape != points.shape:
        raise InputError(f"{what} must give one value for each value of its first argument")
    if (is_bad := ~(np.isfinite(values) & (values >= 0))).any():
        at = is_bad.argmax()
        raise InputError(f"{what} is {values[at]:g} at {points[at]:.3g}; it must be finite and not negative")
    if not values.any():
        raise InputError(f"{what} is zero from {points[0]:g} to {points[-1]:g}, so it cannot be normalised")
    for name, slope in slopes.items():
        if not np.isfinite(slope):
            raise InputError(
                f"{what} has no finite slope in {name}; keep both branches of a jnp.where finite"
            )
    return model


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _is_range_around(prior: Any, truth: float) -> bool:
    is_pair = isinstance(prior, tuple | list) and len(prior) == 2 and all(map(_is_number, prior))
    return is_pair and prior[0] <= truth <= prior[1] and prior[0] < prior[1]


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
