"""Medians with confidence intervals, ratios, and growth. Nothing here assumes that times are normal."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

lazy import numpy as np

CONFIDENCE = 0.95
NOISE_FLOOR = 0.02  # two processes with the same code differ by this much, however steady each one is
NOISE_FLOOR_BY_ROUNDS = {1: 0.5, 2: 0.3}  # one or two rounds say little about their own noise
# Three rounds of one solver all beat three of an identical one in one trial of ten; with four, in one of 35.
MIN_RELIABLE_ROUNDS = 4
WIDENING = 0.4  # of a shorter range, at each end
FIT_SIZES = 3
MIN_FIT_SECONDS = 1e-3  # below this, fixed costs hide the growth
PLATEAU = 1.2
RESAMPLE_COUNT = 1000
BOOTSTRAP_SEED = 0  # the same results always give the same interval


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float
    high: float
    rounds: int

    @property
    def spread(self) -> float:
        """Half the interval's width, as a fraction of the median."""
        return (self.high - self.low) / (2 * self.median)


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float

    @property
    def is_tie(self) -> bool:
        return self.low <= 1 <= self.high


@dataclass(frozen=True)
class Growth:
    factor: float
    """For each step of N."""
    next_n: int
    predicted_seconds: float


def estimate_median(samples: Sequence[float]) -> Estimate:
    """Estimate the median of `samples`, between two order statistics. Under six samples, use their range."""
    ordered = sorted(max(sample, 1e-9) for sample in samples)
    return Estimate(statistics.median(ordered), *select_median_bounds(ordered), len(ordered))


def select_median_bounds[Value](ordered: Sequence[Value]) -> tuple[Value, Value]:
    """Return the two items of the sorted `ordered` that bound its median with CONFIDENCE, or else its range."""
    excluded_count = _count_excluded_samples(len(ordered))
    return ordered[excluded_count], ordered[-1 - excluded_count]


def estimate_seed_median(samples_by_seed: Sequence[Sequence[float]]) -> Estimate:
    """Estimate the median over the seeds' own medians, as the rounds of one seed are not independent repeats."""
    if len(samples_by_seed) == 1:
        return estimate_median(samples_by_seed[0])
    return estimate_median(list(map(statistics.median, samples_by_seed)))


@cache
def _count_excluded_samples(sample_count: int) -> int:
    """Return how many samples may lie beyond each end of an interval that covers the median with CONFIDENCE."""
    excluded_count, miss_count = 0, 1 + sample_count
    while 2 * miss_count / 2**sample_count <= 1 - CONFIDENCE:
        excluded_count += 1
        miss_count += math.comb(sample_count, excluded_count + 1)
    return excluded_count


def estimate_ratio(numerator: Estimate, denominator: Estimate) -> Ratio:
    """Estimate the ratio from the worst bounds of both intervals. Its interval is at least the noise floor."""
    value, widening = (
        numerator.median / denominator.median,
        _compute_widening(numerator) * _compute_widening(denominator),
    )
    floor = 1 + NOISE_FLOOR_BY_ROUNDS.get(min(numerator.rounds, denominator.rounds), NOISE_FLOOR)
    low, high = numerator.low / denominator.high / widening, numerator.high / denominator.low * widening
    return Ratio(value, min(low, value / floor), max(high, value * floor))


def _compute_widening(estimate: Estimate) -> float:
    return (estimate.high / estimate.low) ** WIDENING if estimate.rounds < MIN_RELIABLE_ROUNDS else 1


def estimate_growth(seconds: Mapping[int, float], timeouts: Mapping[int, float]) -> Growth | None:
    """Fit a line to the logarithms of `seconds` at the largest sizes, and extrapolate it from the last.

    `timeouts` has the limit of each size that timed out, which a prediction must not fall below.
    """
    # Where the shortest sizes take equally long, that is a fixed cost, such as starting a process.
    shortest_times = sorted(seconds.values())[:FIT_SIZES]
    fixed_seconds = shortest_times[0] if shortest_times[-1] < PLATEAU * shortest_times[0] else 0.0
    min_seconds = max(MIN_FIT_SECONDS, PLATEAU * fixed_seconds)
    sizes = sorted(n for n in seconds if seconds[n] >= min_seconds)[-FIT_SIZES:]
    if len(sizes) < FIT_SIZES:
        return None
    slope, _ = statistics.linear_regression(sizes, [math.log(seconds[n] - fixed_seconds) for n in sizes])
    factor, largest_n = math.exp(slope), max(seconds)
    return Growth(
        factor,
        largest_n + 1,
        max(fixed_seconds + (seconds[largest_n] - fixed_seconds) * factor, timeouts.get(largest_n + 1, 0)),
    )


def bootstrap_win_rate(shares: Sequence[Sequence[Sequence[float]]]) -> tuple[float, float, float]:
    """Return the mean of `shares` over the cases, and the two ends of its interval.

    `shares[case][seed][opponent_seed]` is from 0 to 1. Each resample draws the cases, and then each side's seeds.
    """
    generator = np.random.default_rng(BOOTSTRAP_SEED)
    matrices = [np.array(matrix, dtype=float) for matrix in shares]
    rate = statistics.fmean(float(matrix.mean()) for matrix in matrices)
    # The cases can share these weights, as each resample below selects an independent row for each case.
    seed_weights = {
        (side, size): generator.multinomial(size, [1 / size] * size, RESAMPLE_COUNT) / size
        for side, size in sorted({item for matrix in matrices for item in enumerate(matrix.shape)})
    }
    case_means = np.empty((len(matrices), RESAMPLE_COUNT))
    for index, matrix in enumerate(matrices):
        if matrix.min() == matrix.max():
            case_means[index] = matrix[0, 0]
            continue
        rows, columns = (seed_weights[item] for item in enumerate(matrix.shape))
        case_means[index] = (rows @ matrix * columns).sum(axis=1)
    case_indices, seed_indices = (
        generator.integers(size, size=case_means.shape) for size in case_means.shape
    )
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(case_means[case_indices, seed_indices].mean(axis=0), [tail, 1 - tail])
    # A few runs that agree resample to a single point. Claim no more than the exact binomial bound for as many wins.
    unanimous_low = tail ** (1 / sum(max(matrix.shape) for matrix in matrices))
    return rate, min(float(low), rate, unanimous_low), max(float(high), rate, 1 - unanimous_low)
