"""What the report of an optimisation benchmark says: which line is best, and how significant that is."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import (
    WRONG_STATUSES,
    get_case_key,
    get_objective_value,
    get_run_seconds,
    list_unmatched_variants,
)
from ...harness.benchmarking.scores import PairwiseWins, Scores
from ...harness.results import Result, Status
from .formatting import Quote, format_duration, join_with_and
from .seeds import format_value_range

MAX_NAMED_OPPONENTS = 3

type LineResults = dict[str, list[Result]]
"""By line, in the order of the ranking: its result for each seed."""


def group_scored_results(benchmark: Benchmark, scores: Scores) -> dict[str, LineResults]:
    """Return the results of the ranked lines on each optimisation case."""
    groups: dict[str, LineResults] = {
        case: {score.solver: [] for score in scores.ranking} for case in scores.targets
    }
    for result in benchmark.results:
        if (results := groups.get(get_case_key(result), {}).get(result.line)) is not None:
            results.append(result)
    return groups


def has_solutions(scores: Scores) -> bool:
    return any(score.solution_count for score in scores.ranking)


def describe_best_line(benchmark: Benchmark, scores: Scores, quote: Quote) -> tuple[str, str]:
    """Return a sentence that names the best line, and sentences that say how significant that is."""
    if not has_solutions(scores):
        return "No solver found a valid solution.", ""
    best, *others = scores.ranking
    case_count = len({get_case_key(result) for result in benchmark.results})
    line_results = next(iter(group_scored_results(benchmark, scores).values()))
    if case_count == 1:
        achievement = _describe_values(line_results[best.solver])
    elif others:
        achievement = f"a Borda score of {best.borda:,.2f} out of {case_count * len(others):,}"
    else:
        achievement = (
            f"a solution or a proof on {format_mean_count(best.solution_count)} of {case_count:,} cases"
        )
    if not others:
        return f"{quote(best.solver)} reaches {achievement}.", ""
    equal_names = [
        score.solver
        for score in scores.ranking
        if abs(score.borda - best.borda) < 1e-9 and abs(score.borda_incomplete - best.borda_incomplete) < 1e-9
    ]
    best_model = next(result.model for result in benchmark.results if result.line == best.solver)
    unmatched_models = list_unmatched_variants(benchmark.results, best_model)
    if len(equal_names) > 1:
        title = f"{_join_names(map(quote, equal_names))} tie, the first with {achievement}."
    elif unmatched_models:
        title = f"{quote(best.solver)} leads if the variants have the same objective, with {achievement}."
    else:
        verb = "leads" if scores.tied_with_best else "wins"
        title = f"{quote(best.solver)} {verb}, with {achievement}."
    sentences = []
    if case_count == 1:
        phrases = (
            f"{quote(score.solver)} has {_describe_values(line_results[score.solver])}" for score in others
        )
        sentences.append(f"{_join_names(phrases)}.")
    sentences += _describe_certainty(benchmark, scores, case_count, quote)
    if unmatched_models:
        sentences.append(
            f"On no input does {quote(best_model)} have the best value of {_join_names(map(quote, unmatched_models))}: "
            "to check the objectives, add an input that they solve to optimality."
        )
    return title, " ".join(sentences)


def _describe_values(results: Sequence[Result]) -> str:
    values = [value for result in results if (value := get_objective_value(result)) is not None]
    proofs = list_proofs(results)
    if not values and not proofs:
        return "no valid solution"
    text = format_value_range(values) if values else "“unsatisfiable”"
    if 0 < len(values) < len(results):
        text += f" in {len(values)} of {len(results)} seeds"
    if len(proofs) < len(results):
        return f"{text} (proved in {len(proofs)} of {len(results)} seeds)" if proofs else text
    seconds = format_duration(median(get_run_seconds(result, math.inf) for result in proofs))
    is_confirmed = all(result.status is Status.OK for result in proofs)
    return f"{text} (proved in {seconds}{'' if is_confirmed else ', unconfirmed'})"


def _describe_certainty(benchmark: Benchmark, scores: Scores, case_count: int, quote: Quote) -> Iterator[str]:
    best, *others = scores.ranking
    if case_count == 1 and max(Counter(result.line for result in benchmark.results).values()) == 1:
        yield "That is one seed on one case, so the order may be chance: add seeds or cases."
        return
    pairs = [scores.pairwise[best.solver, score.solver] for score in others]
    for template, group in (
        ("Its lead over {} is beyond the noise.", [pair for pair in pairs if pair.low > 0.5]),
        ("The difference from {} is inside the noise.", [pair for pair in pairs if pair.is_tie]),
        ("Head to head, it loses to {}.", [pair for pair in pairs if pair.high < 0.5]),
    ):
        if group:
            rates = (f"{quote(pair.opponent)} (win rate {describe_win_rate(pair)})" for pair in group)
            yield template.format(_join_names(rates))


def describe_win_rate(pair: PairwiseWins) -> str:
    return f"{pair.win_rate:.0%}, interval {pair.low:.0%} to {pair.high:.0%}"


def _join_names(names: Iterable[str]) -> str:
    items = list(names)
    if (overflow := len(items) - MAX_NAMED_OPPONENTS) > 1:
        items[MAX_NAMED_OPPONENTS:] = [f"{overflow:,} more"]
    return join_with_and(items)


def list_proofs(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.answer is not None and result.status not in WRONG_STATUSES]


def format_mean_count(count: float) -> str:
    return f"{count:,.2f}".rstrip("0").removesuffix(".")
