"""Find a wrong solver's smallest failing size, and a common mistake that explains its counts at every size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...problems import Problem
from ...solvers.runtime.clock import clock
from ..cases.case import Case
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Question
from ..results import Result, Status, group_by_solver

WORD_RANGE = 2**32


def add_error_patterns(pool: SolverPool, results: Sequence[Result], cases: Sequence[Case]) -> list[Result]:
    """Add `smallest_n` and `pattern` to the witnesses of the `results` of a series or of a single case."""
    first_case = cases[0]
    if (len(cases) > 1 and not first_case.in_series) or first_case.question is not Question.COUNT:
        return list(results)
    results_by_solver, fields_by_solver = group_by_solver(results), {}
    for handle in pool.get_handles(first_case.instance):
        sized = {
            result.n: result for result in results_by_solver.get(handle.name, ()) if result.n is not None
        }
        first_wrong = next((n for n, result in sized.items() if result.status is Status.WRONG), None)
        if first_wrong is None:
            continue
        known_counts = first_case.problem.known_counts
        counts = {
            n: result.count for n, result in sized.items() if result.count is not None and n in known_counts
        }
        smaller_counts = {}
        if first_case.is_unrestricted:
            sizes = [n for n in sorted(known_counts) if 0 < n < first_wrong and n not in counts]
            smaller_counts = _count_sizes(handle, first_case.problem, sizes, pool.settings.witness_seconds)
        fields_by_solver[handle.name] = {
            "smallest_n": min(
                [first_wrong, *(n for n, count in smaller_counts.items() if count != known_counts[n])]
            ),
            "pattern": find_error_pattern(first_case.problem, counts | smaller_counts)
            if first_case.is_unrestricted
            else "",
        }
    return [
        replace(result, witness=replace(result.witness, **fields_by_solver[result.solver]))
        if result.witness and result.status is Status.WRONG and result.solver in fields_by_solver
        else result
        for result in results
    ]


def find_error_pattern(problem: Problem, counts: Mapping[int, int]) -> str:
    """Describe the mistake that gives all of `counts`, which maps sizes that have a known count to answers."""
    known, unique = problem.known_counts, problem.counts_up_to_symmetry
    symmetry = "rotation and reflection" if problem.piece else "symmetry"
    patterns: dict[str, Callable[[int], tuple[int | None, ...]]] = {
        "the count overflows 32 bits": lambda n: (
            known[n] % WORD_RANGE,
            (known[n] + WORD_RANGE // 2) % WORD_RANGE - WORD_RANGE // 2,
        ),
        "the answer is always 0": lambda n: (0,),
        "the answer is half the count": lambda n: (known[n] // 2, -(-known[n] // 2)),
        "the answer is double the count": lambda n: (2 * known[n], known[n] if n <= 1 else None),
        f"the answer is the count up to {symmetry}": lambda n: (unique.get(n, known[n] if unique else None),),
        "the answer is the count for N-1": lambda n: (known.get(n - 1, None if n else 0),),
        "the answer is the count for N+1": lambda n: (known.get(n + 1),),
        "the answer is one too many": lambda n: (known[n] + 1,),
        "the answer is one too few": lambda n: (known[n] - 1, 0 if known[n] == 0 else None),
    }
    if all(count == known[n] for n, count in counts.items()):
        return ""
    matches = (
        text for text, predict in patterns.items() if all(count in predict(n) for n, count in counts.items())
    )
    return next(matches, "")


def _count_sizes(
    handle: SolverHandle, problem: Problem, sizes: Sequence[int], budget_seconds: float
) -> dict[int, int]:
    deadline, counts = clock() + budget_seconds, {}
    for n in sizes:
        if (remaining_seconds := deadline - clock()) <= 0:
            break
        if (count := handle.count_instance(problem.instance(n), remaining_seconds).count) is not None:
            counts[n] = count
    return counts
