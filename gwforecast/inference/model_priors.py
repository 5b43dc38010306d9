"""The priors of a model's parameters: those that it declares, or else the study's of the same name."""

from collections.abc import Mapping

from gwforecast.errors import InputError
from gwforecast.inference.priors import Prior, Priors, Uniform
from gwforecast.populations.custom import Model
from gwforecast.populations.parameters import model_defaults


def model_priors(model: Model, usual: Mapping[str, Prior]) -> dict[str, Prior | float]:
    """A prior or a fixed value for each parameter of `model`, ours or a user's."""
    declared = getattr(model, "priors", {})
    entries: dict[str, Prior | float] = {}
    for name in model_defaults(model):
        prior = declared.get(name, usual.get(name))
        if prior is None:
            raise InputError(
                f"{name} of the model {model.__name__} has no prior; put @priors({name}=(low, high)) above it"
            )
        if isinstance(prior, str):
            # A second, free parameter lets the text be one that fixes the first.
            prior = Priors({name: 0.0, "": Uniform(0, 1)}).overridden({name: prior})[name]
        entries[name] = Uniform(*map(float, prior)) if isinstance(prior, tuple | list) else prior
    return entries
