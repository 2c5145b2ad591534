"""What a graph has learned from trips besides its weight `learned`: all that a forecast needs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph.parts import Part
from qroute.packing import Record

LEARNED = "learned"
FIRST_VARIANCE = 0.5
"""Of the logarithm of a weight that no trip has tested."""
HOURS_SHAPE = 3, 3 * 24 + 1
"""Of `Estimates.hours`."""
SMALLEST, LARGEST = 1e-200, 1e280
"""A learned weight stays between these, so that it is positive and any sum is finite."""


@dataclass(frozen=True, eq=False)
class Estimates(Part):
    role = "estimates"

    topology: str
    given: str
    """The name of the weight that `learned` began from."""
    scale: float
    junction: float
    """An edge begins at `scale * (given + junction)`."""
    trips: int
    variances: NDArray[np.float32]
    """Of the logarithm of each edge's learned weight."""
    hours: NDArray[np.float64]
    """The filter's state for the hours of the day."""
    sample: NDArray[np.float64]
    """The given sum, the edges, the cost and the number of some trips, which fit the scale."""
    errors: NDArray[np.float32]
    """Of the latest trips, in standard deviations: without the hour, and with it."""

    def untested(self, given: NDArray[np.float64]) -> NDArray[np.float64]:
        """The learned weights that edges with these given ones begin at."""
        with np.errstate(over="ignore"):
            return bounded(self.scale * (given + self.junction), given < np.inf)

    @property
    def has_nan(self) -> bool:
        numbers = self.scale, self.junction, self.variances, self.hours, self.sample, self.errors
        return any(np.isnan(each).any() for each in numbers)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.variances, self.hours, self.sample, self.errors))

    def to_record(self) -> Record:
        return {"role": self.role} | {name: getattr(self, name) for name in self.__match_args__}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*(record[name] for name in cls.__match_args__))


def bounded(learned: NDArray[Any], is_passable: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.where(is_passable, learned.clip(SMALLEST, LARGEST), np.inf)
