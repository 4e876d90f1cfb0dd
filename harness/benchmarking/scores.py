"""Score each line of an optimisation benchmark: the MiniZinc Challenge's scores, mean gaps and pairwise wins."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from ...problems.rationals import Rational
from ..questions import Existence, Question
from ..results import Result, Status
from .primal_gaps import (
    WRONG_STATUSES,
    CaseTarget,
    Steps,
    compute_gap_steps,
    compute_targets,
    compute_time_average,
    get_case_key,
    get_objective_value,
    get_run_seconds,
)
from .statistics import bootstrap_win_rate


@dataclass(frozen=True)
class SolverScore:
    """The scores of one line. Each case contributes the mean over its seeds."""

    solver: str
    """The name of the line."""
    borda: float
    borda_incomplete: float
    primal_integral: float | None
    """The mean over the optimisation cases that may have a solution. None if there is no such case."""
    mean_gap: Steps
    """The mean primal gap over those cases, from 0 seconds on."""
    solution_count: float
    """The number of cases with a valid solution or an unrefuted answer."""
    best_count: float
    """The number of cases on which it reached the best known value."""
    proof_count: float
    """The number of optimisation cases with an unrefuted proof."""
    unconfirmed_count: float
    """How many of those proofs nothing confirms."""
    wrong_count: int
    """The number of runs with a wrong answer, which score nothing."""


@dataclass(frozen=True)
class PairwiseWins:
    solver: str
    opponent: str
    points: float
    """The part of the `borda` of `solver` that it scored against `opponent`."""
    win_count: int
    """The number of cases on which it scored more than `opponent`."""
    loss_count: int
    tie_count: int
    win_rate: float
    """Its mean share of the point of a case. A case that neither solved counts as a half."""
    low: float
    high: float
    """The 95% bootstrap interval of `win_rate`, over cases and seeds."""

    @property
    def is_tie(self) -> bool:
        return self.low <= 0.5 <= self.high


@dataclass(frozen=True)
class Scores:
    ranking: Sequence[SolverScore]
    """By `borda`, the highest first."""
    targets: Mapping[str, CaseTarget]
    """For each optimisation case, by `get_case_key`."""
    pairwise: Mapping[tuple[str, str], PairwiseWins]
    """By solver and opponent, in both orders."""

    @property
    def best_known(self) -> dict[str, Rational | None]:
        return {case: target.best_known for case, target in self.targets.items()}

    @property
    def tied_with_best(self) -> list[str]:
        names = [score.solver for score in self.ranking]
        return [name for name in names[1:] if self.pairwise[names[0], name].is_tie]


class Performance(NamedTuple):
    """What the Challenge's rules use of one run. The default is a run that scores nothing."""

    is_solved: bool = False
    """It has a solution or an answer."""
    is_complete: bool = False
    """It finished, which for an optimisation case is a proof."""
    cost: Rational = 0
    """The objective value, negated if it is maximised."""
    seconds: float = 0.0
    has_objective: bool = True


def score_pair(run: Performance, opponent: Performance, *, uses_proofs: bool = True) -> float:
    """Return the points of `run` against `opponent`: the complete score if `uses_proofs`, else the incomplete."""
    if not run.is_solved:
        return 0.0
    if not opponent.is_solved:
        return 1.0
    if uses_proofs and run.is_complete != opponent.is_complete:
        return float(run.is_complete)
    if run.cost != opponent.cost:
        return float(run.cost < opponent.cost)
    if run.has_objective and not uses_proofs:
        return 0.5
    total_seconds = run.seconds + opponent.seconds
    return opponent.seconds / total_seconds if total_seconds else 0.5


def compute_scores(results: Sequence[Result], timeout: float, unranked: Collection[str] = ()) -> Scores:
    """Score each line of `results`. The solvers in `unranked` contribute only to the best known values."""
    targets = compute_targets(results)
    cases = list(dict.fromkeys(map(get_case_key, results)))
    results_by_line: dict[str, dict[str, list[Result]]] = {}
    for result in results:
        if result.solver not in unranked:
            if result.line not in results_by_line:
                results_by_line[result.line] = {case: [] for case in cases}
            results_by_line[result.line][get_case_key(result)].append(result)
    performances = {
        line: [
            [_rate_result(result, targets.get(case), timeout) for result in runs] or [Performance()]
            for case, runs in results_by_case.items()
        ]
        for line, results_by_case in results_by_line.items()
    }
    pairwise: dict[tuple[str, str], PairwiseWins] = {}
    for first, second in combinations(sorted(performances), 2):
        pairwise[first, second], pairwise[second, first] = _compare_lines(first, second, performances)
    ranking = [
        _score_line(line, results_by_case, performances, pairwise, targets, timeout)
        for line, results_by_case in results_by_line.items()
    ]
    ranking.sort(key=lambda score: (-score.borda, -score.borda_incomplete, score.primal_integral or 0))
    return Scores(ranking, targets, pairwise)


type _Performances = Mapping[str, Sequence[Sequence[Performance]]]
"""By line, then for each case, then for each seed."""


def _rate_result(result: Result, target: CaseTarget | None, timeout: float) -> Performance:
    seconds = get_run_seconds(result, timeout)
    if result.status in WRONG_STATUSES:
        return Performance()
    if target is None or result.question is not Question.OPTIMUM:
        is_solved = result.status is Status.OK or (
            result.question is Question.EXISTS and result.answer is not None
        )
        return Performance(is_solved, is_solved, 0, seconds, has_objective=False)
    if (value := get_objective_value(result)) is None:
        is_proof = result.answer is Existence.UNSATISFIABLE and target.is_unsatisfiable
        return Performance(is_proof, is_proof, 0, seconds)
    cost = 0 if target.is_maximised is None else -value if target.is_maximised else value
    is_proof = result.optimum is not None
    return Performance(True, is_proof, cost, seconds if is_proof else timeout)


def _score_seeds(
    runs: Sequence[Performance], opponents: Sequence[Performance], uses_proofs: bool = True
) -> float:
    """Return the mean points over all pairs of seeds, so that a line gains nothing from having more of them."""
    return fmean(
        [score_pair(run, opponent, uses_proofs=uses_proofs) for run in runs for opponent in opponents]
    )


def _compare_lines(first: str, second: str, performances: _Performances) -> tuple[PairwiseWins, PairwiseWins]:
    cases = list(zip(performances[first], performances[second], strict=True))
    points = [(_score_seeds(runs, opponents), _score_seeds(opponents, runs)) for runs, opponents in cases]
    margins = [round(scored - conceded, 12) for scored, conceded in points]
    win_count, loss_count = sum(margin > 0 for margin in margins), sum(margin < 0 for margin in margins)
    tie_count = len(cases) - win_count - loss_count
    rate, low, high = bootstrap_win_rate(
        [
            [
                [
                    score_pair(run, opponent) if run.is_solved or opponent.is_solved else 0.5
                    for opponent in opponents
                ]
                for run in runs
            ]
            for runs, opponents in cases
        ]
    )
    first_points, second_points = map(sum, zip(*points, strict=True))
    return (
        PairwiseWins(first, second, first_points, win_count, loss_count, tie_count, rate, low, high),
        PairwiseWins(
            second, first, second_points, loss_count, win_count, tie_count, 1 - rate, 1 - high, 1 - low
        ),
    )


def _score_line(
    line: str,
    results_by_case: Mapping[str, Sequence[Result]],
    performances: _Performances,
    pairwise: Mapping[tuple[str, str], PairwiseWins],
    targets: Mapping[str, CaseTarget],
    timeout: float,
) -> SolverScore:
    opponents = [name for name in performances if name != line]
    solution_count = best_count = proof_count = unconfirmed_count = 0.0
    for (case, results), runs in zip(results_by_case.items(), performances[line], strict=True):
        for result, run in zip(results, runs, strict=False):  # a missing result has a default performance
            weight = 1 / len(results)
            solution_count += weight * run.is_solved
            if (target := targets.get(case)) and run.is_solved:
                best_count += weight * (get_objective_value(result) == target.best_known)
                proof_count += weight * run.is_complete
                unconfirmed_count += weight * (run.is_complete and result.status is not Status.OK)
    gap_cases = [
        (results_by_case[case], target.best_known)
        for case, target in targets.items()
        if not target.is_unsatisfiable
    ]
    mean_gap = _compute_mean_gap(gap_cases, timeout)
    return SolverScore(
        line,
        borda=sum((pairwise[line, opponent].points for opponent in opponents), 0.0),
        borda_incomplete=sum(
            (
                _score_seeds(runs, opponent_runs, uses_proofs=False)
                for opponent in opponents
                for runs, opponent_runs in zip(performances[line], performances[opponent], strict=True)
            ),
            0.0,
        ),
        primal_integral=compute_time_average(mean_gap, timeout) if mean_gap else None,
        mean_gap=mean_gap,
        solution_count=round(solution_count, 9),
        best_count=round(best_count, 9),
        proof_count=round(proof_count, 9),
        unconfirmed_count=round(unconfirmed_count, 9),
        wrong_count=sum(
            result.status in WRONG_STATUSES for results in results_by_case.values() for result in results
        ),
    )


def _compute_mean_gap(cases: Sequence[tuple[Sequence[Result], Rational | None]], timeout: float) -> Steps:
    """Return the mean primal gap over `cases`, each of which has its seeds' results and its best known value."""
    if not cases:
        return ()
    changes: dict[float, float] = defaultdict(float, {0.0: 0.0})
    for results, best_known in cases:
        for result in results:
            previous_gap, weight = 1.0, 1 / (len(results) * len(cases))
            for seconds, gap in compute_gap_steps(result, best_known, timeout):
                changes[seconds] += (gap - previous_gap) * weight
                previous_gap = gap
    steps, mean_gap = [], 1.0
    for seconds in sorted(changes):
        mean_gap += changes[seconds]
        steps.append((seconds, max(0.0, round(mean_gap, 12))))
    return tuple(steps)
