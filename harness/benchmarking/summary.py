"""Summarise a benchmark: the ranking, each solver's largest size and growth, and the noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from ..questions import Question
from ..results import FAILURE_STATUSES, Outcome, Result, Status
from .benchmark import Benchmark
from .primal_gaps import accept_unconfirmed_proof, find_variant_conflict, get_case_key
from .scores import Scores, compute_scores
from .statistics import (
    Estimate,
    Growth,
    Ratio,
    estimate_growth,
    estimate_median,
    estimate_ratio,
    estimate_seed_median,
)

NOISY_SPREAD = 0.10
NOISY_FRACTION = 0.25
MEASURABLE_SECONDS = 1e-3
PENALTY = 2  # PAR2 charges twice the time limit for a case that is not solved


@dataclass(frozen=True)
class SolverSummary:
    """One line's times: of confirmed answers and, in a scored benchmark, of unrefuted proofs."""

    solver: str
    """The name of the line."""
    by_case: Mapping[str, Estimate]
    """By `get_case_key`, for the cases that more than half of its seeds solved."""
    times: Mapping[int, Estimate]
    """By N, for the cases that have one."""
    par2: Estimate
    """The mean over all the cases."""
    growth: Growth | None
    peak_memory: int
    cores_used: float
    par2_by_case: Mapping[str, Estimate] = field(default_factory=dict)
    """The mean over the seeds, for the cases that any seed solved."""

    @property
    def largest_n(self) -> int:
        return max(self.times, default=0)


@dataclass(frozen=True)
class SpeedRatio:
    """How many times longer a solver takes than the first: at the largest N that both finished, or in PAR2."""

    solver: str
    n: int | None
    ratio: Ratio
    has_same_coverage: bool


@dataclass(frozen=True)
class VirtualBest:
    """The times of the fastest ranked solver on each case."""

    fastest: Mapping[str, str]
    by_case: Mapping[str, Estimate]
    par2: Estimate


@dataclass(frozen=True)
class Summary:
    ranking: Sequence[SolverSummary]
    """A series ranks by the largest N and the time there, and a suite by cases solved and PAR2.

    A solver with any failure, or with no solved case, is not ranked. With `scores`, these lines are in the order of
    `scores.ranking`, which has the others too.
    """
    speed_ratios: Sequence[SpeedRatio]
    noisy_time_count: int
    measurable_time_count: int
    virtual_best: VirtualBest | None = None
    scores: Scores | None = None
    """See `score_outcome`."""

    @property
    def tied_with_best(self) -> list[str]:
        if self.scores is not None:
            return self.scores.tied_with_best
        return [
            speed_ratio.solver
            for speed_ratio in self.speed_ratios
            if speed_ratio.ratio.is_tie and speed_ratio.has_same_coverage
        ]

    @property
    def is_noisy(self) -> bool:
        return self.noisy_time_count > NOISY_FRACTION * self.measurable_time_count


def summarise_benchmark(benchmark: Benchmark) -> Summary:
    faulty_lines = find_faulty_lines(benchmark)
    ranking = [
        solver
        for line, solver in summarise_lines(benchmark).items()
        if solver.by_case and line not in faulty_lines
    ]
    if scores := score_outcome(benchmark, benchmark.options["timeout"]):
        ranks = {score.solver: rank for rank, score in enumerate(scores.ranking)}
        ranking.sort(key=lambda solver: ranks[solver.solver])
    elif benchmark.is_series:
        ranking.sort(key=lambda solver: (-solver.largest_n, solver.times[solver.largest_n].median))
    else:
        ranking.sort(key=lambda solver: (-len(solver.by_case), solver.par2.median))
    speed_ratios = [
        speed_ratio
        for other in ranking[1:]
        if (speed_ratio := _compute_speed_ratio(ranking[0], other, benchmark.is_series))
    ]
    # Only the rounds of one seed measure the machine's noise.
    ranked_lines = {solver.solver for solver in ranking}
    measurable = [
        time
        for result in benchmark.results
        if result.status is Status.OK
        and result.line in ranked_lines
        and (time := estimate_median(result.samples)).median >= MEASURABLE_SECONDS
    ]
    noisy = sum(time.spread > NOISY_SPREAD for time in measurable)
    return Summary(
        ranking, speed_ratios, noisy, len(measurable), _compute_virtual_best(benchmark, ranking), scores
    )


def find_faulty_lines(outcome: Outcome) -> set[str]:
    return {result.line for result in outcome.results if result.status in FAILURE_STATUSES}


def summarise_lines(benchmark: Benchmark) -> dict[str, SolverSummary]:
    """Summarise the times of every line of `benchmark`, ranked or not, other than its reference solvers."""
    reference_names = benchmark.reference_names
    results_by_line: dict[str, dict[str, list[Result]]] = {}
    results = map(accept_unconfirmed_proof, benchmark.results) if _is_scored(benchmark) else benchmark.results
    for result in results:
        if result.solver not in reference_names:
            results_by_line.setdefault(result.line, {}).setdefault(get_case_key(result), []).append(result)
    case_count = _count_cases(benchmark)
    return {
        line: _summarise_line(benchmark, line, results_by_case, case_count)
        for line, results_by_case in results_by_line.items()
    }


def score_outcome(outcome: Outcome, timeout: float) -> Scores | None:
    """Score the solvers of `outcome` other than its reference solvers.

    Return None if it has no optimisation case, or if the values of its variants are not comparable.
    """
    return compute_scores(outcome.results, timeout, outcome.reference_names) if _is_scored(outcome) else None


def _is_scored(outcome: Outcome) -> bool:
    has_optimum = any(result.question is Question.OPTIMUM for result in outcome.results)
    return has_optimum and not find_variant_conflict(outcome.results)


def _count_cases(benchmark: Benchmark) -> int:
    """Return the number of cases of `benchmark`. The variants of one size or data file count once."""
    keys = {result.case: get_case_key(result) for result in benchmark.results}
    return len({*keys.values(), *(benchmark.instances.keys() - keys.keys())})


def _compute_virtual_best(benchmark: Benchmark, ranking: Sequence[SolverSummary]) -> VirtualBest | None:
    case_count = _count_cases(benchmark)
    if benchmark.is_series or len(ranking) < 2 or case_count < 2:
        return None
    fastest, by_case, par2_by_case = dict[str, str](), dict[str, Estimate](), dict[str, Estimate]()
    for solver_summary in ranking:
        for case, time in solver_summary.by_case.items():
            if case not in by_case or time.median < by_case[case].median:
                fastest[case], by_case[case] = solver_summary.solver, time
        for case, time in solver_summary.par2_by_case.items():
            if case not in par2_by_case or time.median < par2_by_case[case].median:
                par2_by_case[case] = time
    par2 = _compute_par2(list(par2_by_case.values()), case_count, benchmark.options["timeout"])
    return VirtualBest(fastest, by_case, par2)


def _compute_speed_ratio(fastest: SolverSummary, other: SolverSummary, is_series: bool) -> SpeedRatio | None:
    if not is_series:
        return SpeedRatio(
            other.solver,
            None,
            estimate_ratio(other.par2, fastest.par2),
            len(other.by_case) == len(fastest.by_case),
        )
    if (n := max(fastest.times.keys() & other.times.keys(), default=None)) is None:
        return None
    return SpeedRatio(
        other.solver, n, estimate_ratio(other.times[n], fastest.times[n]), n == fastest.largest_n
    )


def _summarise_line(
    benchmark: Benchmark, line: str, results_by_case: Mapping[str, Sequence[Result]], case_count: int
) -> SolverSummary:
    timeout = benchmark.options["timeout"]
    by_case, par2_by_case = dict[str, Estimate](), dict[str, Estimate]()
    times, timeouts, confirmed = dict[int, Estimate](), dict[int, float](), list[Result]()
    for case, results in results_by_case.items():
        solved, n = [result for result in results if result.status is Status.OK], results[0].n
        confirmed += [result for result in solved if result.peak_memory is not None]
        if solved:
            par2_by_case[case] = _estimate_penalised_mean(results, PENALTY * timeout)
        if 2 * len(solved) > len(results):  # so the median is a measured time
            by_case[case] = estimate_seed_median(_list_samples(results, timeout))
            if n is not None:
                times[n] = by_case[case]
        elif n is not None and any(result.status is Status.TIMEOUT for result in results):
            timeouts[n] = timeout
    growth, cores_used = None, 0.0
    if benchmark.is_series and times:
        growth = estimate_growth({n: time.median for n, time in times.items()}, timeouts)
    if confirmed:
        hardest = (
            confirmed[-1] if benchmark.is_series else max(confirmed, key=lambda result: result.seconds or 0)
        )
        cores_used = (hardest.cpu_seconds or 0) / estimate_median(hardest.samples).median
    return SolverSummary(
        line,
        by_case,
        times,
        _compute_par2(list(par2_by_case.values()), case_count, timeout),
        growth,
        max((result.peak_memory or 0 for result in confirmed), default=0),
        cores_used,
        par2_by_case,
    )


def _list_samples(results: Sequence[Result], unsolved_seconds: float) -> list[Sequence[float]]:
    return [result.samples if result.status is Status.OK else [unsolved_seconds] for result in results]


def _estimate_penalised_mean(results: Sequence[Result], penalty_seconds: float) -> Estimate:
    """Estimate the mean time of the seeds' `results`, with `penalty_seconds` for each that is not solved."""
    samples_by_seed = _list_samples(results, penalty_seconds)
    estimate = estimate_seed_median(samples_by_seed)
    if len(results) == 1:
        return estimate
    mean = fmean(map(median, samples_by_seed))
    return Estimate(mean, min(mean, estimate.low), max(mean, estimate.high), estimate.rounds)


def _compute_par2(solved: Sequence[Estimate], case_count: int, timeout: float) -> Estimate:
    penalty = PENALTY * timeout * (case_count - len(solved))
    mean, low, high = (
        (sum(getattr(time, statistic) for time in solved) + penalty) / case_count
        for statistic in ("median", "low", "high")
    )
    return Estimate(mean, low, high, min((time.rounds for time in solved), default=0))
