import pickle
import sys
from itertools import product
from math import prod
from pathlib import Path
from random import Random

import constraint as library
import pytest
from reducible_models import check_reducible_model

from crosscount.harness.reduction.formats.python_constraint_problem.conversion import ProblemConverter
from crosscount.problems import InputError, load_instance, save_instance
from crosscount.problems.formats import read_object
from crosscount.problems.formats.python_constraint_problem import functions
from crosscount.problems.nodes import Table
from crosscount.problems.nodes.call import Call, CallFailed
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.cpsat import CpSat
from crosscount.solvers.adapters.python_constraint import PythonConstraint
from crosscount.solvers.backtracking import Backtracking


def build_problem(domains, *constraints):
    problem = library.Problem()
    for name, domain in domains.items():
        problem.addVariable(name, domain)
    for constraint in constraints:
        problem.addConstraint(*constraint)
    return problem


def list_labelled_solutions(instance):
    labels = [dict(name.labels) for name in instance.names]
    solutions = Backtracking().solutions(instance)
    return sorted(
        tuple(label_by_code.get(code, str(code)) for label_by_code, code in zip(labels, row, strict=True))
        for row in solutions
    )


class OddSumConstraint(library.Constraint):
    def __call__(self, variables, domains, assignments, forwardcheck=False):
        return (
            any(variable not in assignments for variable in variables)
            or sum(map(assignments.get, variables)) % 2
        )


CONSTRAINT_FACTORIES = [
    library.AllDifferentConstraint,
    library.AllEqualConstraint,
    lambda: library.InSetConstraint([1, "red", 2]),
    lambda: library.NotInSetConstraint({(0, 1), 2}),
    lambda: library.SomeInSetConstraint([1, "red"], 2),
    lambda: library.SomeNotInSetConstraint([1, None], 1, exact=True),
    lambda: lambda *values: len(str(values)) % 3,
]


@pytest.mark.integration
def test_hashable_values_have_the_solutions_that_the_library_enumerates():
    for seed in range(70):
        random = Random(seed)
        domains = {name: random.sample([0, 1, 2, 2.5, "red", (0, 1), None], 4) for name in ("a", 7, (1, 2))}
        scope = random.choice([None, random.sample(list(domains), 2)])
        problem = build_problem(domains, (CONSTRAINT_FACTORIES[seed % len(CONSTRAINT_FACTORIES)](), scope))
        actual = list_labelled_solutions(read_object(problem, Source(None)))
        assert actual == sorted(
            tuple(str(solution[name]) for name in domains) for solution in problem.getSolutions()
        )


@pytest.mark.parametrize("create_constraint", CONSTRAINT_FACTORIES)
def test_reduce_writes_hashable_values_with_the_same_solutions(create_constraint):
    values = [2, "red", (0, 1), None, frozenset([1])]
    problem = build_problem({"a": values, 7: values[::-1], (1, 2): [1, 2]}, (create_constraint(),))
    check_reducible_model(ProblemConverter(problem).convert_problem(), read_object(problem, Source(None)))


@pytest.mark.parametrize("values", [range(-2, 3), [-1.5, 0, 0.5, 1, 2]])
@pytest.mark.parametrize(
    ("constraint", "predicate"),
    [
        (library.ExactSumConstraint(1, [1, 2, -1]), lambda a, b, c: a + 2 * b - c == 1),
        (library.MinSumConstraint(1.5), lambda *row: sum(row) >= 1.5),
        (library.MaxSumConstraint(0), lambda *row: sum(row) <= 0),
        (library.ExactProdConstraint(2), lambda *row: prod(row) == 2),
        (library.MinProdConstraint(1), lambda *row: prod(row) >= 1),
        (library.MaxProdConstraint(0), lambda *row: prod(row) <= 0),
        (library.VariableExactSumConstraint("a", "bc", [2, 1, 1]), lambda a, b, c: 2 * b + c == a),
        (library.VariableMinSumConstraint("a", "bc"), lambda a, b, c: b + c >= a),
        (library.VariableMaxProdConstraint("c", "ab"), lambda a, b, c: a * b <= c),
        ("a==-b", lambda a, b, c: a == -b),
        ("b != 0 and 0 < abs(c) <= a // b", lambda a, b, c: b and 0 < abs(c) <= a // b),
        (OddSumConstraint(), lambda *row: sum(row) % 2),
    ],
)
def test_constraint_has_its_documented_semantics_even_where_the_library_miscounts(
    values, constraint, predicate
):
    problem = build_problem(dict.fromkeys("abc", values), (constraint,))
    instance = read_object(problem, Source(None))
    check_reducible_model(ProblemConverter(problem).convert_problem(), instance)
    assert list_labelled_solutions(instance) == sorted(
        tuple(map(str, row)) for row in product(values, repeat=3) if predicate(*row)
    )


def read_wide_problem(on=()):
    """Read a problem whose function has 12**6 combinations, of which the other constraints allow 12 * 11 * 10 * 9."""
    problem = build_problem(
        dict.fromkeys("abcdef", tuple("ABCDEFGHIJKL")),
        (library.AllDifferentConstraint(), "abcd"),
        (library.AllEqualConstraint(), "def"),
        (lambda *letters: list(letters) == sorted(letters),),
    )
    return pickle.loads(pickle.dumps(read_object(problem, Source(None, on=on))))


@pytest.mark.integration
@pytest.mark.parametrize("solver", [Backtracking(), PythonConstraint()], ids=lambda solver: solver.name)
def test_wide_function_is_counted_enumerated_partitioned_and_projected(solver):
    instance = read_wide_problem()
    assert type(instance.constraints[-1]) is Call
    assert solver.count(instance) == 495  # 12 choose 4
    assert sum(solver.count_part(instance, part) for part in solver.parts(instance)) == 495
    assert all(map(instance.allows, solver.solutions(instance)))
    assert not instance.allows((1, 0, 2, 3, 3, 3))
    assert solver.count(read_wide_problem(on=("a",))) == 9


def test_a_wide_function_is_declined_by_other_solvers_and_is_never_json(write):
    assert "too many combinations" in CpSat().get_unsupported_reason(read_wide_problem())
    with pytest.raises(InputError, match="cannot hold code"):
        save_instance(read_wide_problem(), "saved.json")
    call = '{"kind": "call", "items": [], "name": "f", "pickled": "00"}'
    write(
        "code.json",
        f'{{"format": "crosscount-instance", "version": 2, "domains": [], "constraints": [{call}]}}',
    )
    with pytest.raises(InputError, match="unknown kind"):
        load_instance("code.json")


class PruningConstraint(library.Constraint):
    def preProcess(self, *arguments):
        pass


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (build_problem({}), "no variables"),
        (build_problem({"a": [[1]]}), "hashable"),
        (build_problem({"a": [1]}, (bool, ["b"])), "no variable is named 'b'"),
        (build_problem({"a": [1]}, (lambda: True,)), "TypeError"),
        (build_problem({"a": [1]}, ("a <",)), "not a Python expression"),
        (build_problem({"a": [1]}, (PruningConstraint(),)), "PruningConstraint"),
    ],
)
def test_invalid_problem_is_rejected_with_the_reason(problem, message):
    with pytest.raises(InputError, match=message):
        read_object(problem, Source(None))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("statement", "error_name"), [("None + 1", "TypeError"), ("sys.exit(0)", "SystemExit")]
)
def test_a_wide_function_that_fails_later_is_bad_input(cli, write, statement, error_name):
    write(
        "wide.py",
        f"""
        import sys, constraint
        problem = constraint.Problem()
        problem.addVariables("abcdefg", range(10))
        problem.addConstraint(lambda *values: sum(values) < 3 or {statement}, "abcdefg")
        """,
    )
    process = cli("count", "wide.py", exits=2)
    assert error_name in process.stderr.splitlines()[-1] and "Traceback" not in process.stderr


@pytest.mark.integration
@pytest.mark.parametrize("is_wide", [False, True])
def test_exception_is_an_error_unless_another_constraint_is_false(monkeypatch, is_wide):
    if is_wide:
        for name in ("ALWAYS_TABULATED", "MAX_TOTAL_TABULATED", "SAMPLE_ROW_COUNT"):
            monkeypatch.setattr(functions, name, 0)
    error_count = 0
    for seed in range(30):
        random = Random(seed)
        monkeypatch.setattr(functions, "MAX_SEARCH_STEPS", random.choice([0, 10**6]))
        problem = build_problem(
            dict.fromkeys(range(5), range(3)), (library.AllDifferentConstraint(), [0, 1, 4])
        )
        tables = []
        for _ in range(5):
            rows = {
                row: random.random() < 0.55 for row in product(range(3), repeat=2) if random.random() < 0.93
            }
            tables.append((rows, random.sample(range(5), 2)))
            problem.addConstraint(lambda *row, rows=rows: rows[row], tables[-1][1])
        results = [
            {rows.get((values[first], values[second])) for rows, (first, second) in tables}
            for values in product(range(3), repeat=5)
            if len({values[0], values[1], values[4]}) == 3
        ]
        is_error = any(None in result and False not in result for result in results)
        error_count += is_error
        for solver in (Backtracking(), PythonConstraint()):
            if is_error:
                with pytest.raises(InputError, match=r"raises KeyError.*_problem.py, line \d+\) for \d=\d, "):
                    solver.count(read_object(problem, Source(None)))
            else:
                assert solver.count(read_object(problem, Source(None))) == results.count({True})
    assert 5 < error_count < 25


def test_function_with_an_excluded_exception_stays_a_table():
    problem = build_problem(
        dict.fromkeys("abcdefg", range(7)),
        (lambda a, b: 6 % (a - b) == 0, "ab"),
        (library.AllDifferentConstraint(),),
    )
    assert type(read_object(problem, Source(None)).constraints[0]) is Table


@pytest.mark.integration
@pytest.mark.parametrize("solver", [Backtracking(), PythonConstraint()], ids=lambda solver: solver.name)
def test_rare_exit_in_a_wide_function_names_the_assignment(solver):
    problem = build_problem(
        dict.fromkeys("abcdef", tuple("ABCDEFGHIJKL")),
        (library.AllEqualConstraint(),),
        (lambda *letters: set(letters) != {"K"} or sys.exit(3),),
    )
    with pytest.raises(CallFailed, match=r"raises SystemExit: 3 .* for a='K', b='K'"):
        solver.count(read_object(problem, Source(None)))


@pytest.mark.parametrize(
    ("text", "is_translated"),
    [
        ("a - 2 * b == -c + 1", True),
        ("a // d + a % d < b ** 2 <= 3 - c", True),
        ("(a or b) + (b and c and a) == (not c) + True", True),
        ("a * b if c else a > b", True),
        ("a in (b, 1) or c not in range(2, -3, -2)", True),
        ("min(a, b) + max([b, c]) == sum((a, abs(c))) or all([a, b]) and not any([c])", True),
        ("a - b", True),
        ("1 > 2", True),
        ("d ** a > 0.4", False),
        ("a / d == b", False),
        ("b and a % b", False),
    ],
)
def test_string_has_python_semantics(text, is_translated):
    domains = {**dict.fromkeys("abc", range(-2, 3)), "d": [-2, 3]}
    instance = read_object(build_problem(domains, (text,)), Source(None))
    expected = [row for row in product(*domains.values()) if eval(text, dict(zip(domains, row, strict=True)))]
    assert sorted(Backtracking().solutions(instance)) == expected
    assert any(isinstance(node, Table) for node in instance.constraints) != is_translated


def test_string_that_divides_by_zero_is_an_error():
    with pytest.raises(InputError, match=r"ZeroDivisionError.*b=0"):
        read_object(build_problem(dict.fromkeys("ab", range(3)), ("a // b == 1",)), Source(None))


@pytest.mark.parametrize("constraint", [max, library.MaxSumConstraint(1.5), "a / 2 < b + c"])
def test_call_key_holds_no_code_of_the_reader(constraint):
    instance = read_object(build_problem(dict.fromkeys("abc", range(101)), (constraint,)), Source(None))
    (call,) = instance.constraints
    assert call.key()[2:] == (call.name, call.pickled)
    assert str(Path(functions.__file__).parent).encode() not in bytes.fromhex(call.pickled)
