"""Any of the package's likelihoods as a plain `bilby.Likelihood`."""

from collections.abc import Mapping

import bilby
import numpy as np

from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.sample_average import not_a_number


class BilbyLikelihood(bilby.Likelihood):
    """For `bilby.run_sampler(BilbyLikelihood(problem.likelihood), problem.priors.to_bilby())`.

    It is -inf past a sample average's guard. NaN raises `InputError`, which bilby would pass over.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        super().__init__()
        self.likelihood = likelihood

    def log_likelihood(self, parameters: Mapping[str, float]) -> float:
        value = float(self.likelihood({name: float(value) for name, value in parameters.items()}))
        if np.isnan(value):
            raise not_a_number(parameters)
        return value
