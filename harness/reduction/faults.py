"""The kinds of fault, and the test for each in the output of one run."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from ...problems.objective import evaluate_objective
from ...problems.rationals import Rational
from .engine import EngineOutput
from .model import Assignment
from .model_oracle import ModelOracle


class Symptom(StrEnum):
    CRASH = "crash"
    INVALID = "invalid-solution"
    DUPLICATE = "duplicate-solution"
    UNSATISFIABLE = "false-unsatisfiability"
    SUBOPTIMAL = "false-optimality"
    MISSING = "missing-solution"
    UNDERCOUNT = "undercount"
    OVERCOUNT = "overcount"


@dataclass(frozen=True)
class Fault:
    symptom: Symptom
    output: EngineOutput
    witness: Assignment = field(default_factory=dict)
    """The solution that is invalid, repeated or omitted. For a wrong count it is any solution, and proves nothing."""
    focus: Collection[str] = ()
    """For INVALID, the variables of the violated constraints."""
    counted_names: Collection[str] = ()
    """For MISSING and DUPLICATE, the variables that identify a solution."""
    objective: Rational = 0
    """For SUBOPTIMAL, the value of `witness`."""
    is_maximised: bool = False
    tolerance: float = 0
    """For SUBOPTIMAL, the absolute gap that the engine may leave."""
    expected_count: int | None = None


def get_stated_count(output: EngineOutput) -> int | None:
    """Return the number of solutions that `output` claims there are, if it answers a count."""
    if not output.is_complete:
        return None
    return len(output.solutions) if output.count is None else output.count


def reapply_witness(fault: Fault, output: EngineOutput) -> Fault | None:
    """Return `fault` with `output` if its witness, which must be valid in the model of `output`, refutes that."""
    match fault.symptom:
        case Symptom.UNSATISFIABLE:
            is_refuted = get_stated_count(output) == 0
        case Symptom.SUBOPTIMAL if output.is_complete and output.objective is not None:
            sign = 1 if fault.is_maximised else -1
            is_refuted = sign * (fault.objective - output.objective) > fault.tolerance
        case Symptom.MISSING if _has_all_solutions(output):
            names = [name for name in fault.counted_names if name in fault.witness]
            is_refuted = not _build_membership_test(output, names)(fault.witness)
        case _:
            is_refuted = False
    return replace(fault, output=output) if is_refuted else None


def has_repetition(output: EngineOutput, names: Collection[str]) -> bool:
    """Return whether two solutions of `output` agree on `names`, which a duplicate requires."""
    return len({tuple(map(solution.get, names)) for solution in output.solutions}) < len(output.solutions)


class FaultDetector:
    """Tests one `output` against the constraints of its model. It reads the model only if the output requires that."""

    def __init__(
        self,
        output: EngineOutput,
        create_oracle: Callable[[], ModelOracle],
        hint: Assignment,
        create_witness_oracle: Callable[[], ModelOracle | None] = lambda: None,
    ) -> None:
        """Try `hint` first as a witness. If the model is read as a relaxation, `create_witness_oracle` gives one."""
        self._output, self._create_oracle, self._hint = output, create_oracle, hint
        self._create_witness_oracle = create_witness_oracle

    def detect_fault(self, symptom: Symptom) -> Fault | None:
        """Return the fault with `symptom`, if the output has it. Raise InputError if the model is malformed."""
        match symptom:
            case Symptom.CRASH:
                return self._confirm_crash()
            case Symptom.INVALID:
                return self._find_invalid_solution()
            case Symptom.DUPLICATE:
                return self._find_duplicate()
            case Symptom.UNSATISFIABLE:
                return self._refute_unsatisfiability()
            case Symptom.SUBOPTIMAL:
                return self._refute_optimality()
            case Symptom.MISSING:
                return self._find_missing_solution()
            case Symptom.UNDERCOUNT | Symptom.OVERCOUNT:
                return self._refute_count(symptom)

    @cached_property
    def _oracle(self) -> ModelOracle:
        return self._create_oracle()

    @cached_property
    def _witness_oracle(self) -> ModelOracle:
        if self._oracle.named.is_relaxation:
            return self._create_witness_oracle() or self._oracle
        return self._oracle

    @cached_property
    def _expected_count(self) -> int | None:
        if self._oracle.named.may_repeat and self._output.count is None:
            return None
        return self._oracle.count_solutions()

    def _confirm_crash(self) -> Fault | None:
        if not self._output.crash:
            return None
        self._create_oracle()  # reads the model, since an engine may fail on a malformed one
        return Fault(Symptom.CRASH, self._output)

    def _find_invalid_solution(self) -> Fault | None:
        for solution in self._output.solutions:
            if self._oracle.is_invalid(solution):
                return Fault(
                    Symptom.INVALID, self._output, solution, self._oracle.list_violated_variables(solution)
                )
        return None

    def _find_duplicate(self) -> Fault | None:
        if len(self._output.solutions) < 2:
            return None
        named, visited = self._oracle.named, set()
        names = named.variable_names if named.may_repeat else self._oracle.counted_names
        for solution in self._output.solutions:
            values = tuple(map(solution.get, names))
            if values in visited and None not in values:
                return Fault(
                    Symptom.DUPLICATE, self._output, solution, counted_names=self._oracle.counted_names
                )
            visited.add(values)
        return None

    def _refute_unsatisfiability(self) -> Fault | None:
        if get_stated_count(self._output) != 0:
            return None
        if (solution := self._witness_oracle.find_solution(self._hint)) is None:
            return None
        return Fault(Symptom.UNSATISFIABLE, self._output, self._witness_oracle.to_assignment(solution))

    def _refute_optimality(self) -> Fault | None:
        if not self._output.is_complete or self._output.objective is None:
            return None
        oracle = self._witness_oracle
        objective = oracle.instance.objective
        if (
            objective is None
            or (solution := oracle.find_solution(self._hint, self._output.objective)) is None
        ):
            return None
        return Fault(
            Symptom.SUBOPTIMAL,
            self._output,
            oracle.to_assignment(solution),
            objective=evaluate_objective(oracle.instance, solution),
            is_maximised=objective.is_maximised,
            tolerance=oracle.optimum_tolerance,
        )

    def _refute_count(self, symptom: Symptom) -> Fault | None:
        if (count := get_stated_count(self._output)) is None or (expected := self._expected_count) is None:
            return None
        if not (count < expected if symptom is Symptom.UNDERCOUNT else count > expected):
            return None
        solution = self._oracle.find_solution({}) if expected and not self._hint else None
        witness = self._hint if solution is None else self._oracle.to_assignment(solution)
        return Fault(symptom, self._output, witness, expected_count=expected)

    def _find_missing_solution(self) -> Fault | None:
        if not _has_all_solutions(self._output):
            return None
        oracle = self._witness_oracle
        solutions = list(map(oracle.to_assignment, oracle.list_solutions(len(self._output.solutions) + 1)))
        if not solutions:
            return None
        names = [name for name in self._oracle.counted_names if name in solutions[0]]
        is_listed = _build_membership_test(self._output, names)
        witness = next((solution for solution in solutions if not is_listed(solution)), None)
        return None if witness is None else Fault(Symptom.MISSING, self._output, witness, counted_names=names)


def _has_all_solutions(output: EngineOutput) -> bool:
    return get_stated_count(output) == len(output.solutions)


def _build_membership_test(output: EngineOutput, names: Collection[str]) -> Callable[[Assignment], bool]:
    """Return a test for whether a solution of `output` agrees with an assignment on those `names` that all have."""
    names = [name for name in names if all(name in solution for solution in output.solutions)]
    projections = {tuple(solution[name] for name in names) for solution in output.solutions}
    return lambda assignment: tuple(assignment[name] for name in names) in projections
