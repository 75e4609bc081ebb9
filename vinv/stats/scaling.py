"""Gunther's Universal Scalability Law."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from vinv.messages.advice import Scaling


def throughput(scaling: Scaling, clients: float) -> float:
    crowding = (clients - 1) * (scaling.contention + scaling.coherency * clients)
    return scaling.rate * clients / (1 + crowding)


def fit_scaling(clients: Sequence[int], rates: Sequence[float]) -> Scaling:
    """By least squares on relative errors, so that the busiest level does not decide alone."""

    def errors(values: NDArray[np.float64], /) -> list[float]:
        guess = Scaling(values[0], values[1], values[2], 0.0)
        return [throughput(guess, n) / rate - 1 for n, rate in zip(clients, rates, strict=True)]

    alone = rates[0] / clients[0]
    rate, contention, coherency = optimize.least_squares(
        errors, (alone, 0.5, 0.001), bounds=(0, (np.inf, 1, 1)), x_scale=(alone, 0.1, 0.001)
    ).x.tolist()
    fitted = Scaling(rate, contention, coherency, 0.0)
    ceiling = max(throughput(fitted, n) for n in range(1, max(clients) + 1))
    return Scaling(rate, contention, coherency, ceiling)
