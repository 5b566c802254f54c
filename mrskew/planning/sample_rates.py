"""The SCID paper's model for choosing a sample rate: its equations 19 to 22, with all three weights at 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, pstdev


@dataclass(frozen=True)
class Rating:
    rate: float
    skew: float  # the mean FoS, in percent
    difference: float  # delta: how far its FoS values lie from the mean of the highest rate's
    seconds: float  # T
    volatility: float  # phi

    @property
    def score(self) -> float:
        """The paper's f. The lowest is best."""
        return self.difference + self.seconds + self.volatility


def ratings(skews: Mapping[float, Sequence[float]], seconds: Mapping[float, Sequence[float]]) -> list[Rating]:
    """Takes the FoS and the time of each trial, by rate."""
    reference = fmean(skews[max(skews)])
    return [
        Rating(
            rate,
            fmean(its),
            sqrt(sum((skew - reference) ** 2 for skew in its)),
            fmean(seconds[rate]),
            pstdev(its),
        )
        for rate, its in sorted(skews.items())
    ]
