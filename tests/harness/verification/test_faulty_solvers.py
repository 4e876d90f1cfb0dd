"""Test that each realistically faulty solver is detected, with a witness that the model confirms."""

from itertools import combinations, cycle, islice, permutations

import pytest

from crosscount.harness import check
from crosscount.problems import Compare, Instance, Table, find_problem, variables
from crosscount.problems.queens_detection import is_plain_queens
from crosscount.solvers import Solver

pytestmark = [pytest.mark.integration, pytest.mark.in_process_objects]

QUEENS = find_problem("queens")
KNOWN_COUNTS = [1, 1, 0, 0, 2, 10, 4, 40, 92, 352]
RESTRICTED = QUEENS.instance(6).restrict_domains({0: [0, 1, 2, 5]})


def iterate_placements(instance, is_attack=lambda down, across: abs(across) == down):
    for queens in permutations(range(instance.n)):
        if all(queen in domain for queen, domain in zip(queens, instance.domains, strict=True)) and not any(
            is_attack(b - a, queens[b] - queens[a]) for a, b in combinations(range(instance.n), 2)
        ):
            yield queens


def count_placements(instance, **options):
    return len(list(iterate_placements(instance, **options)))


class Counter(Solver):
    def __init__(self, count_function):
        self.count_function, self.state = count_function, []

    def supports(self, instance):
        return instance.problem == "queens"

    def count(self, instance):
        return self.count_function(instance, self.state)


class Enumerator(Solver):
    def __init__(self, stream):
        self.solutions = stream

    supports = Counter.supports


class Miscounter(Enumerator):
    def count(self, instance):
        return count_placements(instance) + (instance.n == 5)


def count_mirrored(instance, columns):
    return 2 * count_placements(instance.restrict_domains({0: range(columns)}))


def count_with_overflow(instance, _):
    def count_subtree(row, columns, rising, falling):
        if row == instance.n:
            return 1
        free = [1 << c for c in instance.domains[row] if not (columns | rising | falling) >> c & 1]
        return sum(
            count_subtree(row + 1, columns | q, (rising | q) << 1 & 15, (falling | q) >> 1) for q in free
        )

    return count_subtree(0, 0, 0, 0)


def count_accumulated(instance, state):
    state += iterate_placements(instance)
    return len(state)


def count_with_stale_cache(instance, state):
    state.append(count_placements(instance))
    return state[0]


def replace_last_with_first(instance):
    solutions = list(iterate_placements(instance))
    return solutions[:-1] + solutions[:1]


FAULTY_SOLVERS = {
    "middle column doubled": (
        Counter(
            lambda i, _: count_mirrored(i, (i.n + 1) // 2) if is_plain_queens(i) else count_placements(i)
        ),
        5,
        "sum",
    ),
    "middle column dropped": (
        Counter(lambda i, _: count_mirrored(i, i.n // 2) if is_plain_queens(i) else count_placements(i)),
        5,
        "sum",
    ),
    "one diagonal unchecked": (
        Counter(lambda i, _: count_placements(i, is_attack=lambda down, across: across == down)),
        4,
        "invalid",
    ),
    "only neighbours checked": (
        Enumerator(lambda i: iterate_placements(i, lambda down, across: down == abs(across) == 1)),
        5,
        "invalid",
    ),
    "diagonals wrap around": (
        Counter(lambda i, _: count_placements(i, is_attack=lambda d, a: (d + a) % i.n == 0 or d == a)),
        4,
        "missing",
    ),
    "a mask that overflows": (Counter(count_with_overflow), 6, "invalid"),
    "state kept between calls": (Counter(count_accumulated), 4, "unstable"),
    "a cache without a key": (Counter(count_with_stale_cache), "4..5", "unstable"),
    "mirror on an asymmetric board": (
        Counter(lambda i, _: count_mirrored(i, i.n // 2)),
        RESTRICTED,
        "duplicate",
    ),
    "a lookup table": (Counter(lambda i, _: KNOWN_COUNTS[i.n]), RESTRICTED, "invalid"),
    "a duplicate cancels an omission": (Enumerator(replace_last_with_first), 6, "duplicate"),
    "last column never tried": (
        Enumerator(lambda i: (s for s in iterate_placements(i) if s[0] < i.n - 1)),
        5,
        "missing",
    ),
    "stops at the first solution": (Enumerator(lambda i: islice(iterate_placements(i), 1)), 7, "missing"),
    "columns from 1": (
        Enumerator(lambda i: ([c + 1 for c in s] for s in iterate_placements(i))),
        4,
        "invalid",
    ),
    "a stream without end": (Enumerator(lambda i: cycle(iterate_placements(i))), 4, "duplicate"),
    "count and stream differ": (Miscounter(iterate_placements), 5, "miscount"),
    "CP-SAT with two workers": ("cpsat:model=textbook,num_workers=2", 8, "missing duplicate unstable"),
    "CP-SAT's presolve": ("cpsat:model=textbook,keep_all_feasible_solutions_in_presolve=false", 8, "missing"),
}


def assert_caught(result, instance, kinds):
    assert result.status == "wrong"
    assert result.witness.kind in kinds.split()
    if result.witness.kind in ("missing", "invalid", "duplicate"):
        assert instance.allows(result.witness.solution) == (result.witness.kind != "invalid")


@pytest.mark.parametrize("fault", FAULTY_SOLVERS)
def test_each_fault_has_a_correct_witness(fault):
    solver, sizes, kinds = FAULTY_SOLVERS[fault]
    outcome = check(sizes, [solver, "python-constraint"], timeout=1 if "end" in fault else 30)
    reference_solvers = {info.name for info in outcome.solvers if info.is_reference}
    *_, result, correct_result = (
        result for result in outcome.results if result.solver not in reference_solvers
    )
    assert_caught(result, sizes if isinstance(sizes, Instance) else QUEENS.instance(result.n), kinds)
    assert correct_result.status == "ok"


class Library(Solver):
    """python-constraint 2.9, through constraints that miscount."""

    family = "python-constraint"

    def __init__(self, library_constraint):
        self.library_constraint = library_constraint

    def supports(self, instance):
        return True

    def count(self, instance):
        import constraint

        problem = constraint.Problem()
        for name, domain in zip("abc", instance.domains, strict=False):
            problem.addVariable(name, domain)
        problem.addConstraint(self.library_constraint or constraint.MaxProdConstraint(0))
        return len(problem.getSolutions())


a, b, c = variables(3)


@pytest.mark.parametrize(
    ("library_constraint", "domains", "model", "kind"),
    [
        (None, [[2], [2], [0]], Table([a, b, c], [(2, 2, 0)]), "missing"),
        ("a+a==b", [[2], [4]], Compare(a + a, "==", b), "missing"),
        ("a==-b", [[1, 2], [1, 2]], Compare(a, "==", -b), "invalid"),
    ],
)
def test_the_real_miscounts_of_python_constraint(library_constraint, domains, model, kind):
    instance = Instance("", len(domains), domains, [model])
    assert_caught(check(instance, Library(library_constraint)).results[0], instance, kind)


def test_a_witness_overrules_the_majority():
    wrong = [Counter(lambda i, _: KNOWN_COUNTS[i.n]) for _ in range(2)]
    wrong[0].family = "another"
    statuses = [result.status for result in check(RESTRICTED, [*wrong, "bitmask"]).results]
    assert statuses == ["wrong", "wrong", "ok", "ok"]


@pytest.mark.parametrize(
    ("answer", "pattern"),
    [
        ("KNOWN[n] // 2", "half"),
        ("2 * KNOWN[n]", "double"),
        ("KNOWN[n - 1]", "N-1"),
        ("[1, 1, 0, 0, 1, 2, 1, 6, 12][n]", "rotation"),
    ],
)
def test_patterns_and_the_smallest_failing_size(plugin, answer, pattern):
    witness = check("7..8", plugin(f"return {answer}")).results[0].witness
    assert pattern in witness.pattern
    assert witness.smallest_n <= 4


MODEL = """
from crosscount.problems import *
class Orders(Problem):
    {extra}
    def domains(self, n): return [range(n)] * n
    def constraints(self, n, x): return [{constraints}]
"""
CHECKER = "def is_solution(self, n, solution): return len(set(solution)) == n"


@pytest.mark.parametrize(
    ("extra", "constraints", "kind"),
    [
        (CHECKER, "AllDifferent(x[1:])", "invalid"),
        (CHECKER, "AllDifferent(x), Compare(x[0], '<', x[1])", "missing"),
        ("known_counts = {3: 6}", "AllDifferent(x[1:])", "miscount"),
    ],
)
def test_a_wrong_model_is_not_attributed_to_a_solver(write, extra, constraints, kind):
    outcome = check(
        3, "python-constraint", problem=write("orders.py", MODEL.format(extra=extra, constraints=constraints))
    )
    assert {(result.status, result.witness.kind) for result in outcome.results} == {("wrong-model", kind)}
