"""The best known value of each optimisation case, and each run's primal gap to it over time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

from ...problems.rationals import Rational
from ..questions import Existence, Question
from ..results import Result, Status

WRONG_STATUSES = frozenset({Status.WRONG, Status.WRONG_MODEL, Status.DISPUTED})
NOT_RUN_STATUSES = frozenset({Status.UNSUPPORTED, Status.UNAVAILABLE, Status.SKIPPED})

type Steps = Sequence[tuple[float, float]]
"""A step function: each pair is a time in seconds, and the value from then on."""


@dataclass(frozen=True)
class CaseTarget:
    """What all the runs of one optimisation case establish together."""

    best_known: Rational | None
    is_maximised: bool | None
    """None if a store of version 2 has no direction, and its values do not imply one."""
    bound: Rational | None = None
    """The tightest dual bound that `best_known` does not refute."""
    is_proved: bool = False
    """An unrefuted proof says that `best_known` is optimal or, if it is None, that there is no solution."""
    is_confirmed: bool = False

    @property
    def is_unsatisfiable(self) -> bool:
        return self.is_proved and self.best_known is None

    def excludes_value(self, value: Rational) -> bool:
        """Return whether the proof or the bound says that no solution has `value`."""
        if self.bound is None:
            return self.is_unsatisfiable
        return value > self.bound if self.is_maximised else value < self.bound


@dataclass(frozen=True)
class VariantConflict:
    """Evidence that the objective values of the variants `model` and `other_model` are not comparable."""

    data: str
    model: str
    other_model: str
    value: Rational | None = None
    """A value of `other_model` that `model` excludes. None if they differ in direction, or only one optimises."""
    bound: Rational | None = None
    """The optimum or the dual bound of `model`. None if it has no solution."""


def get_case_key(result: Result) -> str:
    """Return the name of the case on which `result` competes. Variants compete on the data that they share."""
    return result.data if result.model and result.data else result.case


def get_objective_value(result: Result) -> Rational | None:
    """Return the objective value that `result` reached, or None if it has no solution or a wrong answer."""
    if result.status in WRONG_STATUSES:
        return None
    return result.best if result.optimum is None else result.optimum


def compute_primal_gap(best_known: Rational | None, value: Rational | None) -> float:
    """Return the primal gap of `value`, from 0 at `best_known` to 1 with no solution or with opposite signs."""
    if best_known is None or value is None or best_known * value < 0:
        return 1.0
    if value == best_known:
        return 0.0
    return float(abs(best_known - value) / max(abs(best_known), abs(value)))


def get_trace(result: Result, timeout: float) -> Sequence[tuple[float, Rational]]:
    """Return the incumbents of `result`, ending with its final value. A wrong answer has none."""
    if (value := get_objective_value(result)) is None:
        return ()
    trace = result.incumbents
    if trace and trace[-1][1] == value:
        return trace
    # The final value has no time of its own, as in a store of version 2.
    return (*trace, (max(get_run_seconds(result, timeout), trace[-1][0] if trace else 0), value))


def compute_gap_steps(result: Result, best_known: Rational | None, timeout: float) -> Steps:
    """Return the primal gap of `result` from 0 to `timeout` seconds."""
    return [(0.0, 1.0)] + [
        (min(seconds, timeout), compute_primal_gap(best_known, value))
        for seconds, value in get_trace(result, timeout)
    ]


def compute_time_average(steps: Steps, timeout: float) -> float:
    """Return the mean of the gaps `steps` from 0 to `timeout` seconds."""
    area = sum(gap * (end - start) for (start, gap), (end, _) in pairwise([*steps, (timeout, 0.0)]))
    return min(1.0, area / timeout)


def compute_primal_integral(result: Result, best_known: Rational | None, timeout: float) -> float:
    """Return the mean primal gap of `result` over `timeout` seconds."""
    return compute_time_average(compute_gap_steps(result, best_known, timeout), timeout)


def get_run_seconds(result: Result, timeout: float) -> float:
    """Return the time to the answer of `result`. A run without an answer is charged `timeout`, even if it crashed."""
    seconds = result.run_seconds if result.seconds is None else result.seconds
    return timeout if result.answer is None or seconds is None else min(seconds, timeout)


def accept_unconfirmed_proof(result: Result) -> Result:
    """Treat an unconfirmed proof as a solved case, as its confirmation depends on other solvers."""
    if result.status is not Status.UNCONFIRMED or result.answer is None or result.run_seconds is None:
        return result
    return replace(result, status=Status.OK, seconds=result.run_seconds, samples=(result.run_seconds,))


def compute_target(results: Sequence[Result]) -> CaseTarget:
    """Combine the `results` of one optimisation case. A wrong solver's valid solutions count too."""
    trusted = [result for result in results if result.status not in WRONG_STATUSES]
    optima = {result.optimum for result in trusted if result.optimum is not None}
    optima |= {result.expected for result in results if not isinstance(result.expected, Existence | None)}
    values = optima | {
        result.best
        for result in results
        if result.best is not None and result.status is not Status.WRONG_MODEL
    }
    is_maximised = next((result.is_maximised for result in results if result.is_maximised is not None), None)
    if is_maximised is None and len(optima) == 1 and len(values) > 1:
        is_maximised = max(values) in optima
    if is_maximised is None:
        best_known, bounds = next(iter(values)) if len(values) == 1 else None, []
    else:
        best_known = (max if is_maximised else min)(values, default=None)
        bounds = [
            result.bound
            for result in trusted
            if result.bound is not None
            and (
                best_known is None
                or (result.bound >= best_known if is_maximised else result.bound <= best_known)
            )
        ]
    proved_answer = best_known if values else Existence.UNSATISFIABLE
    proofs = [result for result in trusted if result.answer is not None and result.answer == proved_answer]
    return CaseTarget(
        best_known,
        is_maximised,
        best_known if proofs else (min if is_maximised else max)(bounds, default=None),
        is_proved=bool(proofs),
        is_confirmed=any(result.status is Status.OK for result in proofs),
    )


def compute_targets(results: Iterable[Result]) -> dict[str, CaseTarget]:
    """Return the target of each optimisation case in `results`, by `get_case_key`."""
    results_by_case: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.question is Question.OPTIMUM:
            results_by_case[get_case_key(result)].append(result)
    return {case: compute_target(case_results) for case, case_results in results_by_case.items()}


def find_variant_conflict(results: Iterable[Result]) -> VariantConflict | None:
    """Return the first evidence in `results` that two variants have different objectives or optima."""
    for data, targets in _compute_variant_targets(results).items():
        for (model, target), (other_model, other) in permutations(targets.items(), 2):
            if target is None:
                continue
            if other is None or {target.is_maximised, other.is_maximised} == {True, False}:
                return VariantConflict(data, model, other_model)
            if other.best_known is not None and target.excludes_value(other.best_known):
                return VariantConflict(data, model, other_model, other.best_known, target.bound)
    return None


def list_unmatched_variants(results: Iterable[Result], model: str) -> list[str]:
    """Return the variants in `results` for which nothing suggests that they have the objective of `model`.

    The evidence is an equal best value on some data. Zero is none, as every multiple of an objective shares it.
    """
    matches: dict[str, bool] = {}
    for targets in _compute_variant_targets(results).values():
        values = {name: target and target.best_known for name, target in targets.items()}
        if values.get(model) is None:
            continue
        for name, value in values.items():
            if name != model and value is not None:
                matches[name] = matches.get(name, False) or value == values[model] != 0
    return [name for name, has_match in matches.items() if not has_match]


def _compute_variant_targets(results: Iterable[Result]) -> dict[str, dict[str, CaseTarget | None]]:
    """Return the target of each variant in `results`, by data and model. It is None for one without an objective."""
    groups: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.model:
            groups[result.data][result.model].append(result)
    return {
        data: {
            model: compute_target(runs) if runs[0].question is Question.OPTIMUM else None
            for model, runs in results_by_model.items()
        }
        for data, results_by_model in groups.items()
    }


def add_primal_integrals(results: Sequence[Result], timeout: float) -> list[Result]:
    """Return `results`, with `primal_integral` set for each run of an optimisation case that may have a solution."""
    if find_variant_conflict(results):
        return list(results)
    targets = compute_targets(results)

    def add_primal_integral(result: Result) -> Result:
        if result.question is not Question.OPTIMUM or result.status in NOT_RUN_STATUSES:
            return result
        target = targets[get_case_key(result)]
        if target.is_unsatisfiable:
            return replace(result, primal_integral=None)
        return replace(result, primal_integral=compute_primal_integral(result, target.best_known, timeout))

    return list(map(add_primal_integral, results))
