"""Match the results of two benchmarks."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain

from ..results import Result, group_by_solver_and_case
from .benchmark import Benchmark


def match_results(old: Benchmark, new: Benchmark) -> Iterator[tuple[list[Result], list[Result]]]:
    """Yield the seeds' results in `old` and in `new` for each line and case. A list is empty if it has no match.

    Cases match by content, so that files may move, and then by label, so that a model may change.
    """
    old_groups, new_groups = _group_seeds(old), _group_seeds(new)
    for build_key in (_build_exact_key, _build_content_key, _build_label_key):
        old_by_key: defaultdict[Hashable, list[list[Result]]] = defaultdict(list)
        for results in old_groups:
            old_by_key[build_key(old, results[0])].append(results)
        unmatched_groups = []
        for results in new_groups:
            if candidates := old_by_key[build_key(new, results[0])]:
                yield candidates.pop(0), results
            else:
                unmatched_groups.append(results)
        old_groups, new_groups = list(chain.from_iterable(old_by_key.values())), unmatched_groups
    yield from ((results, []) for results in old_groups)
    yield from (([], results) for results in new_groups)


def _group_seeds(benchmark: Benchmark) -> list[list[Result]]:
    reference_names = benchmark.reference_names
    return group_by_solver_and_case(
        result for result in benchmark.results if result.solver not in reference_names
    )


def _build_exact_key(benchmark: Benchmark, result: Result) -> Hashable:
    """Build a key that distinguishes files with equal content."""
    return _build_content_key(benchmark, result), result.case


def _build_content_key(benchmark: Benchmark, result: Result) -> Hashable:
    return result.line, result.question, benchmark.instances[result.case]


def _build_label_key(_: Benchmark, result: Result) -> Hashable:
    return result.line, result.question, result.problem, result.case, result.is_maximised
