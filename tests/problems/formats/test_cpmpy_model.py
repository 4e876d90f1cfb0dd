import os
from fractions import Fraction
from itertools import permutations, product
from pathlib import Path
from random import Random

import pytest
from reducible_models import check_reducible_model

from crosscount.harness import Status, check
from crosscount.problems import InputError
from crosscount.problems.formats import read, read_object
from crosscount.problems.objective import evaluate_objective
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking

cp = pytest.importorskip("cpmpy")
from cpmpy.expressions import globalconstraints, globalfunctions  # noqa: E402
from cpmpy.expressions.utils import argval  # noqa: E402
from cpmpy.transformations.get_variables import get_variables  # noqa: E402

from crosscount.harness.reduction.formats.cpmpy_model.model import convert_model  # noqa: E402

SEEDS = range(int(os.environ.get("CROSSCOUNT_SEEDS", 4)))
ARCS = [("a", 0, "a"), ("a", 1, "b"), ("b", 2, "a"), ("b", 1, "b")]


class ArgumentGenerator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.x, self.b = cp.intvar(-1, 2, shape=3, name="x"), cp.boolvar(name="b")

    def draw_term(self):
        x, y, _ = self.random.sample(list(self.x), 3)
        return self.random.choice([x, x, x, x, 1 - x, x - y, x + self.b, x // y])

    def draw_terms(self, count=3):
        return [self.draw_term() for _ in range(count)]

    def draw_booleans(self, count=3):
        return [
            self.random.choice([self.b, ~self.b, self.draw_term() > 0, cp.BoolVal(True)])
            for _ in range(count)
        ]

    def draw_rows(self):
        return self.random.sample(list(product(range(-1, 3), repeat=2)), 6)

    def draw_ends(self):
        return self.random.choice([None, None, self.draw_terms(2)])


CONSTRAINT_FACTORIES = {
    "Abs": lambda generator: cp.Abs(generator.draw_term()),
    "AllDifferent": lambda generator: cp.AllDifferent(generator.draw_terms(2), 1),
    "AllDifferentExcept0": lambda generator: cp.AllDifferentExcept0(generator.draw_terms()),
    "AllDifferentExceptN": lambda generator: cp.AllDifferentExceptN(generator.draw_terms(), [1, 2]),
    "AllEqual": lambda generator: cp.AllEqual(generator.draw_terms()),
    "AllEqualExceptN": lambda generator: cp.AllEqualExceptN(generator.draw_terms(), 1),
    "Among": lambda generator: cp.Among(generator.draw_terms(), [0, 2]),
    "Circuit": lambda generator: cp.Circuit(generator.draw_terms()),
    "Count": lambda generator: cp.Count(generator.draw_terms(), generator.draw_term()),
    "Cumulative": lambda generator: cp.Cumulative(
        generator.draw_terms(2),
        generator.draw_terms(2),
        generator.draw_ends(),
        [1, generator.draw_term()],
        generator.draw_term(),
    ),
    "CumulativeOptional": lambda generator: cp.CumulativeOptional(
        generator.draw_terms(2),
        generator.draw_terms(2),
        generator.draw_ends(),
        2,
        3,
        generator.draw_booleans(2),
    ),
    "Decreasing": lambda generator: cp.Decreasing(generator.draw_terms()),
    "DecreasingStrict": lambda generator: cp.DecreasingStrict(generator.draw_terms()),
    "Division": lambda generator: generator.draw_term() // generator.draw_term(),
    "Element": lambda generator: cp.cpm_array([2, *generator.x[:2]])[generator.draw_term()],
    "GlobalCardinalityCount": lambda generator: cp.GlobalCardinalityCount(
        generator.draw_terms(), [0, 1], [generator.draw_term(), 1], closed=generator.random.random() < 0.5
    ),
    "IfThenElse": lambda generator: cp.IfThenElse(*generator.draw_booleans()),
    "InDomain": lambda generator: cp.InDomain(generator.draw_term(), [-1, 1]),
    "Increasing": lambda generator: cp.Increasing(generator.draw_terms()),
    "IncreasingStrict": lambda generator: cp.IncreasingStrict(generator.draw_terms()),
    "Inverse": lambda generator: cp.Inverse(generator.draw_terms(2), generator.draw_terms(2)),
    "LexChainLess": lambda generator: cp.LexChainLess([generator.draw_terms(2) for _ in range(3)]),
    "LexChainLessEq": lambda generator: cp.LexChainLessEq([generator.draw_terms(2) for _ in range(3)]),
    "LexLess": lambda generator: cp.LexLess(generator.draw_terms(2), generator.draw_terms(2)),
    "LexLessEq": lambda generator: cp.LexLessEq(generator.draw_terms(2), generator.draw_terms(2)),
    "MDD": lambda generator: cp.MDD(
        generator.draw_terms(2), [("r", 0, "a"), ("r", 1, "b"), ("a", 2, "t"), ("b", 1, "t")]
    ),
    "Maximum": lambda generator: cp.max(generator.draw_terms()),
    "Minimum": lambda generator: cp.min(generator.draw_terms()),
    "Modulo": lambda generator: generator.draw_term() % generator.draw_term(),
    "Multiplication": lambda generator: (
        generator.draw_term() * generator.draw_term() - 2 * generator.draw_term()
    ),
    "NDElement": lambda generator: cp.cpm_array([[0, 1, 2], [1, -1, 0]])[
        generator.draw_term(), generator.draw_term()
    ],
    "NValue": lambda generator: cp.NValue(generator.draw_terms()),
    "NValueExcept": lambda generator: cp.NValueExcept(generator.draw_terms(), 0),
    "NegativeTable": lambda generator: cp.NegativeTable(generator.draw_terms(2), generator.draw_rows()),
    "NoOverlap": lambda generator: cp.NoOverlap(
        generator.draw_terms(2),
        [2, generator.random.choice([1, generator.draw_term()])],
        generator.draw_ends(),
    ),
    "NoOverlapOptional": lambda generator: cp.NoOverlapOptional(
        generator.draw_terms(2), generator.draw_terms(2), generator.draw_ends(), generator.draw_booleans(2)
    ),
    "Power": lambda generator: generator.draw_term() ** generator.random.randint(2, 3),
    "Precedence": lambda generator: cp.Precedence(generator.draw_terms(), [1, 0, 2]),
    "Regular": lambda generator: cp.Regular(generator.draw_terms(), ARCS, "a", ["b"]),
    "Reservoir": lambda generator: cp.Reservoir(generator.draw_terms(), [2, -1, -2], -1, 1),
    "ReservoirOptional": lambda generator: cp.ReservoirOptional(
        generator.draw_terms(), [2, -1, -2], -1, 1, generator.draw_booleans()
    ),
    "ShortTable": lambda generator: cp.ShortTable(generator.draw_terms(2), [[0, "*"], [1, 2], ["*", -1]]),
    "Table": lambda generator: cp.Table(generator.draw_terms(2), generator.draw_rows()),
    "Xor": lambda generator: cp.Xor(generator.draw_booleans()),
    "logic": lambda generator: (cp.any(generator.draw_booleans(2)) & (generator.draw_term() != 0)).implies(
        generator.draw_term() <= -generator.draw_term()
    ),
}


def test_every_cpmpy_global_is_covered():
    bases = globalconstraints.GlobalConstraint, globalfunctions.GlobalFunction
    global_names = {
        kind.__name__ for base in bases for kind in base.__subclasses__() if "cpmpy." in kind.__module__
    }
    assert global_names <= CONSTRAINT_FACTORIES.keys()


@pytest.mark.parametrize("kind", CONSTRAINT_FACTORIES)
def test_each_kind_has_the_solutions_that_cpmpy_accepts(kind):
    for seed in SEEDS:
        generator = ArgumentGenerator(seed)
        constraint = CONSTRAINT_FACTORIES[kind](generator)
        constraint = constraint if constraint.is_bool() else constraint == generator.draw_term()
        constraint = ~constraint if seed % 2 else constraint
        variables, expected = [*generator.x, generator.b], []
        for values in product(*[range(-1, 3)] * 3, [False, True]):
            for variable, value in zip(variables, values, strict=True):
                variable._value = value
            if argval(constraint):
                expected.append(values)
        instance = read_object(cp.Model([variable >= -1 for variable in variables], constraint), Source(None))
        solutions = map(instance.project_solution, Backtracking().solutions(instance))
        assert sorted((*solution.x, solution.b) for solution in solutions) == expected, constraint


@pytest.mark.parametrize("kind", CONSTRAINT_FACTORIES)
def test_reduce_writes_each_kind_as_the_same_expression(kind):
    for seed in SEEDS[::3]:
        generator = ArgumentGenerator(seed)
        constraint = CONSTRAINT_FACTORIES[kind](generator)
        constraint = constraint if constraint.is_bool() else constraint == generator.draw_term()
        original = cp.Model(~constraint if seed % 2 else constraint)
        model, _ = convert_model(original, get_variables(constraint), False, {})
        check_reducible_model(model, read_object(original, Source(None)))
        exec(model.serialize()["model.py"], namespace := {})
        rebuilt, _ = convert_model(namespace["model"], namespace["variables"], False, {})
        assert rebuilt.constraints == model.constraints


def test_arrays_keep_their_shapes_and_objectives_their_direction():
    grid = cp.intvar(0, 1, shape=(2, 3), name="grid")
    instance = read_object(cp.Model(grid.T.sum(axis=1) == 1, maximize=grid[0, 2]), Source(None))
    assert [(name.name, name.shape) for name in instance.names] == [("grid", (2, 3))]
    assert instance.objective.is_maximised and instance.objective.expression.scope == (2,)


@pytest.mark.usefixtures("recwarn")  # OR-Tools warns of the old name AddCircuit, whatever the filters
def test_direct_constraint_has_ortools_semantics():
    arc = cp.boolvar(shape=(4, 4), name="arc")
    tour = cp.DirectConstraint("AddCircuit", [(i, j, ~arc[i, j]) for i, j in permutations(range(4), 2)])
    instance = read_object(cp.Model(tour, arc[0, 1]), Source(None))
    assert Backtracking().count(instance) == 4


def test_unsupported_input_is_rejected_by_name():
    class CustomConstraint(cp.AllDifferent):
        pass

    x = cp.intvar(0, 2, shape=2, name="x")
    for constraint, message in [
        (CustomConstraint(x), "CustomConstraint"),
        (cp.DirectConstraint("addGenConstrSin", x), "addGenConstrSin"),
        (x[0] <= 1.5, "float 1.5"),
        (cp.intvar(0, 1, name="y") < cp.intvar(0, 5, name="y"), "named y"),
    ]:
        with pytest.raises(InputError, match=message):
            read_object(cp.Model(constraint), Source(None))


def write_float_script(write, is_maximised):
    """Write model.py. Only a solver object accepts a FloatSum, and `b` occurs in no constraint."""
    write(
        "model.py",
        f"""
        import cpmpy as cp
        from cpmpy.expressions.globalfunctions import FloatSum
        x, b = cp.intvar(0, 3, shape=2, name="x"), cp.boolvar(name="b")
        solver = cp.SolverLookup.get("ortools", cp.Model(x[0] > x[1]))
        solver.{"maximize" if is_maximised else "minimize"}(FloatSum([0.1, -1 / 3, 3.25], [*x, b], 0.5))
        solver.solve()
        """,
    )


@pytest.mark.parametrize("is_maximised", [False, True])
def test_float_objective_is_read_exactly(write, is_maximised):
    write_float_script(write, is_maximised)
    instance = read(Source(Path("model.py")))
    assert [name.name for name in instance.names] == ["x", "b"]
    assert instance.objective.is_maximised == is_maximised
    for first, second, flag in product(range(4), range(4), range(2)):
        expected = Fraction(first, 10) - Fraction(second, 3) + Fraction(13 * flag, 4) + Fraction(1, 2)
        assert evaluate_objective(instance, (first, second, flag)) == expected


@pytest.mark.integration
@pytest.mark.parametrize(("is_maximised", "expected"), [(False, Fraction(2, 15)), (True, Fraction(81, 20))])
def test_native_agrees_on_a_float_optimum(write, is_maximised, expected):
    write_float_script(write, is_maximised)
    outcome = check(model="model.py", solvers=["native", "backtracking"], ask="optimum")
    assert [(result.status, result.optimum) for result in outcome.results] == [(Status.OK, expected)] * 2


def test_the_table_and_the_domain_of_an_older_release_are_read():
    variables = cp.intvar(0, 3, shape=2, name="x")
    table, domain = cp.Table(variables, [[0, 1], [2, 3], [3, 3]]), cp.InDomain(variables[0], [0, 3])
    table._args, domain.name = [variables, [[0, 1], [2, 3], [3, 3]]], "InDomain"
    assert Backtracking().count(read_object(cp.Model(table, domain), Source(None))) == 2
