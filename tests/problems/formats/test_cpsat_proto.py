import os
import tracemalloc
from fractions import Fraction
from itertools import product
from pathlib import Path
from random import Random

import pytest
from google.protobuf import json_format
from ortools.sat import cp_model_pb2
from ortools.sat.python import cp_model
from reducible_models import check_reducible_model

from crosscount.harness import check
from crosscount.harness.reduction.formats.cpsat_proto.model import convert_proto
from crosscount.problems import InputError
from crosscount.problems.formats import cpsat_proto, read, read_object
from crosscount.problems.formats.cpsat_proto import reader
from crosscount.problems.formats.cpsat_proto.fields import HANDLED_FIELDS, IGNORED_FIELDS
from crosscount.problems.objective import evaluate_objective
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.cpsat import CpSat
from crosscount.solvers.backtracking import Backtracking

SEEDS = range(int(os.environ.get("CROSSCOUNT_SEEDS", 6)))


class ArgumentGenerator:
    def __init__(self, seed):
        self.random, self.model = Random(seed), cp_model.CpModel()
        self.x = [self.model.new_int_var(self.random.randint(-2, 0), 2, f"x{i}") for i in range(3)]
        self.b = [self.model.new_bool_var(f"b{i}") for i in range(3)]

    def draw_affine(self):
        return self.random.choice([1, 1, -1, 2]) * self.random.choice(self.x) + self.random.randint(-1, 1)

    def draw_terms(self, count=3):
        return [
            self.draw_affine() if self.random.random() < 0.8 else self.random.randint(0, 2)
            for _ in range(count)
        ]

    def draw_literals(self, count=3):
        return [self.random.choice([*self.b, *(~b for b in self.b), True]) for _ in range(count)]

    def draw_intervals(self, count=3):
        intervals = []
        for start, presence in zip(self.draw_terms(count), self.draw_literals(count), strict=True):
            size, model = self.random.randint(0, 2), self.model
            kinds = [
                (model.new_fixed_size_interval_var, start, size),
                (model.new_optional_fixed_size_interval_var, start, size, presence),
                (model.new_optional_interval_var, *self.random.sample(self.x, 3), presence),
            ]
            factory, *arguments = self.random.choice(kinds)
            intervals.append(factory(*arguments, ""))
        return intervals

    def draw_rows(self):
        return self.random.sample(list(product(range(-1, 3), repeat=2)), 7)

    def draw_arcs(self, nodes, loops):
        self.model = cp_model.CpModel()
        self.b = [self.model.new_bool_var("on")]
        cycle_arcs = set(zip(nodes, [*nodes[1:], nodes[0]], strict=True))
        pairs = [(a, b) for a, b in product(nodes, repeat=2) if a != b or a in loops]
        selected_arcs = [
            *cycle_arcs,
            *self.random.sample([pair for pair in pairs if pair not in cycle_arcs], 6),
        ]
        return [(a, b, self.model.new_bool_var("")) for a, b in selected_arcs]

    def add_circuit(self):
        arcs = self.draw_arcs([0, 1, 2, 5], self.random.choice([[], [0, 1, 2, 5]]))
        return self.model.add_circuit(arcs)

    def add_routes(self):
        arcs = self.draw_arcs([0, 1, 2, 3], [1, 2, 3])
        return self.model.add_multiple_circuit(arcs)


CONSTRAINT_FACTORIES = {
    "linear": lambda model, generator: model.add_linear_expression_in_domain(
        generator.draw_affine() + sum(generator.draw_terms(1)),
        cp_model.Domain.from_values(generator.random.sample(range(-4, 5), 5)),
    ),
    "between": lambda model, generator: model.add_linear_constraint(
        generator.draw_affine(), *sorted(generator.random.sample(range(-4, 5), 2))
    ),
    "at most": lambda model, generator: model.add(generator.draw_affine() <= generator.draw_affine()),
    "at least": lambda model, generator: model.add(generator.draw_affine() > generator.random.randint(-2, 2)),
    "differs": lambda model, generator: model.add(generator.draw_affine() != generator.draw_affine()),
    "or": lambda model, generator: model.add_bool_or(generator.draw_literals(2)),
    "and": lambda model, generator: model.add_bool_and(generator.draw_literals(2)),
    "xor": lambda model, generator: model.add_bool_xor(generator.draw_literals()),
    "at most one": lambda model, generator: model.add_at_most_one(generator.draw_literals()),
    "exactly one": lambda model, generator: model.add_exactly_one(generator.draw_literals()),
    "all different": lambda model, generator: model.add_all_different(generator.draw_terms()),
    "abs": lambda model, generator: model.add_abs_equality(generator.draw_affine(), generator.draw_affine()),
    "min": lambda model, generator: model.add_min_equality(generator.draw_affine(), generator.draw_terms()),
    "max": lambda model, generator: model.add_max_equality(generator.draw_affine(), generator.draw_terms()),
    "product": lambda model, generator: model.add_multiplication_equality(
        generator.draw_affine(), generator.draw_terms(generator.random.randint(2, 3))
    ),
    "division": lambda model, generator: model.add_division_equality(
        generator.draw_affine(), generator.draw_affine(), generator.random.choice([-2, generator.x[0] + 3])
    ),
    "modulo": lambda model, generator: model.add_modulo_equality(
        generator.draw_affine(), generator.draw_affine(), generator.x[0] + 3
    ),
    "element": lambda model, generator: model.add_element(
        generator.draw_affine(), generator.draw_terms(), generator.draw_affine()
    ),
    "allowed": lambda model, generator: model.add_allowed_assignments(
        generator.draw_terms(2), generator.draw_rows()
    ),
    "forbidden": lambda model, generator: model.add_forbidden_assignments(
        generator.draw_terms(2), generator.draw_rows()
    ),
    "automaton": lambda model, generator: model.add_automaton(
        generator.draw_terms(), 0, [1], [(*row, sum(row) % 2) for row in generator.draw_rows()]
    ),
    "inverse": lambda model, generator: model.add_inverse(generator.x[:2], [generator.x[2], generator.b[0]]),
    "no overlap": lambda model, generator: model.add_no_overlap(generator.draw_intervals()),
    "boxes": lambda model, generator: model.add_no_overlap_2d(
        generator.draw_intervals(2), generator.draw_intervals(2)
    ),
    "cumulative": lambda model, generator: model.add_cumulative(
        generator.draw_intervals(), [1, 2, generator.x[0] + 2], generator.x[1] + 1
    ),
    "reservoir": lambda model, generator: model.add_reservoir_constraint(
        generator.draw_terms(), [2, -1, -2], -1, 1
    ),
    "optional reservoir": lambda model, generator: model.add_reservoir_constraint_with_active(
        generator.draw_terms(), [2, -1, generator.x[0]], generator.draw_literals(), -1, 1
    ),
    "circuit": lambda model, generator: generator.add_circuit(),
    "routes": lambda model, generator: generator.add_routes(),
}


def enumerate_with_ortools(model, names):
    """Return OR-Tools' distinct solutions, as it repeats some. With more seeds, 9.15 fails on enforced div and mod."""
    solutions, solver = set(), cp_model.CpSolver()
    index_by_name = {
        variable.name or f"_{index}": index for index, variable in enumerate(model.proto.variables)
    }

    class SolutionCollector(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            solutions.add(tuple(self.SolutionIntegerValue(index_by_name[name.name]) for name in names))

    solver.parameters.merge_text_format(
        "enumerate_all_solutions: true num_workers: 1 cp_model_presolve: false"
    )
    assert solver.solve(model, SolutionCollector()) in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
    return sorted(solutions)


@pytest.mark.parametrize("kind", CONSTRAINT_FACTORIES)
def test_each_kind_has_the_solutions_that_ortools_enumerates(kind):
    for seed in SEEDS:
        generator = ArgumentGenerator(seed)
        constraint = CONSTRAINT_FACTORIES[kind](generator.model, generator)
        if seed % 3 == 2:
            constraint.only_enforce_if(generator.draw_literals(2))
        instance = read_object(generator.model, Source(None))
        solutions = sorted(solution[: instance.counted] for solution in Backtracking().solutions(instance))
        assert solutions == enumerate_with_ortools(generator.model, instance.names), seed
        assert CpSat().count(instance) == len(solutions), seed
        validity = [solution[: instance.counted] in solutions for solution in CpSat().satisfy(instance)]
        assert validity == ([True] if solutions else []), seed


@pytest.mark.parametrize("kind", CONSTRAINT_FACTORIES)
def test_reduce_writes_each_kind_with_the_same_solutions(kind):
    for seed in SEEDS[::3]:
        generator = ArgumentGenerator(seed)
        constraint = CONSTRAINT_FACTORIES[kind](generator.model, generator)
        if seed % 2:
            constraint.only_enforce_if(generator.draw_literals(2))
        model = convert_proto(reader.convert_to_message(generator.model.proto), has_objective=False)
        check_reducible_model(model, read_object(generator.model, Source(None)))


def build_small_model():
    model = cp_model.CpModel()
    grid = [[model.new_int_var(0, 2, f"g[{i}][{j}]") for j in (1, 2)] for i in range(2)]
    flags = [model.new_bool_var(name) for name in ("t", "", "t")]
    model.add_bool_or([*flags, False])
    model.add_assumption(~flags[0])
    model.maximize(2 * grid[0][0] - grid[1][1] + 5)
    return model


@pytest.mark.parametrize("file", ["model.pb", "model.pbtxt"])
def test_an_exported_model_keeps_its_names_assumptions_and_objective(file):
    build_small_model().export_to_file(file)
    instance = read(Source(Path(file)))
    assert [instance.get_variable_name(index) for index in range(len(instance.domains))] == [
        *("g[0,1]", "g[0,2]", "g[1,1]", "g[1,2]"),
        *("t", "_5", "t#2"),
    ]
    assert Backtracking().count(instance) == 3**4 * 3
    assert instance.objective.is_maximised
    assert instance.objective.expression.compute_value([2, 0, 0, 1]) == 8


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"variables { domain: [0, 1] }\nvariable {}", "line 2"),
        (b"variables { domain: [0, 1] } constraints { bool_or { literals: 7 } }", "invalid"),
        (b"variables { domain: [0, 1] } floating_point_objective { vars: 0 coeffs: nan }", "nan"),
        (b"variables { domain: [0, 1] } constraints { dummy_constraint { vars: 0 } }", "dummy"),
        (b"\n\r\n  \n# comment\n  variable {}\n", "line 5"),
        (b"\x12\x09\x00", "damaged"),
        (
            b"\x12\x04\x12\x02\x00\x01\x1a\x03\xfa\x07\x00",
            r"constraints\[0\] has field number 127.*does not know",
        ),
        (
            b"\x12\x04\x12\x02\x00\x01\x1a\x05\x1a\x03\xfa\x07\x00",
            r"constraints\[0\].bool_or has field number 127",
        ),
    ],
)
def test_invalid_file_is_rejected_with_the_reason(content, message):
    Path("bad.pb").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.pb.*{message}"):
        read(Source(Path("bad.pb")))


def test_every_installed_field_is_handled_or_ignored():
    pending, installed = [cp_model_pb2.CpModelProto.DESCRIPTOR], set()
    while pending:
        descriptor = pending.pop()
        installed |= {(descriptor.name, field.name) for field in descriptor.fields}
        pending += [field.message_type for field in descriptor.fields if field.message_type]
    handled, ignored = (
        {(type_name, name) for type_name, names in table.items() for name in names}
        for table in (HANDLED_FIELDS, IGNORED_FIELDS)
    )
    refused = {("ConstraintProto", "dummy_constraint"), ("ListOfVariablesProto", "vars")}
    assert not handled & ignored
    assert handled | ignored == installed - refused


def test_a_field_that_only_ortools_knows_is_refused_with_its_path(monkeypatch):
    monkeypatch.setitem(HANDLED_FIELDS, "LinearExpressionProto", {"vars", "coeffs"})
    model = cp_model.CpModel()
    model.add_all_different([model.new_bool_var("a"), model.new_bool_var("b") + 1])
    with pytest.raises(InputError, match=r"constraints\[0\].all_diff.exprs\[1\].offset is not supported"):
        read_object(model, Source(None))


def test_an_inverse_of_expressions_has_one_solution_for_each_permutation():
    model = cp_model.CpModel()
    variables = [model.new_int_var(1, 3, f"x{index}") for index in range(6)]
    direct = " ".join(f"f_expr_direct {{ vars: {index} coeffs: 1 offset: -1 }}" for index in range(3))
    inverse = " ".join(f"f_expr_inverse {{ vars: {index} coeffs: -1 offset: 3 }}" for index in range(3, 6))
    assert model.proto.merge_text_format(f"constraints {{ inverse {{ {direct} {inverse} }} }}")
    instance = read_object(model, Source(None))
    solutions = list(filter(instance.allows, product((1, 2, 3), repeat=len(variables))))
    assert len(solutions) == 6
    assert solutions == enumerate_with_ortools(model, instance.names)


@pytest.mark.parametrize("is_snake_case", [False, True])
def test_json_is_read_like_the_binary_form(is_snake_case):
    build_small_model().export_to_file("model.pb")
    proto = cp_model_pb2.CpModelProto.FromString(Path("model.pb").read_bytes())
    Path("model.json").write_text(json_format.MessageToJson(proto, preserving_proto_field_name=is_snake_case))
    actual, expected = (cpsat_proto.read(Source(Path(name))) for name in ("model.json", "model.pb"))
    assert actual.has_same_model(expected)
    assert (actual.domains, actual.origin.payload) == (expected.domains, expected.origin.payload)


@pytest.mark.parametrize(
    ("objective", "is_maximised", "expected"),
    [
        ("floating_point_objective { vars: [0, 1] coeffs: [0.1, -0.2] offset: 0.5 }", False, "0.1"),
        ("floating_point_objective { vars: 0 coeffs: 0.3333333333333333 maximize: true }", True, "2/3"),
        ("floating_point_objective { offset: 1.5 }", False, "1.5"),
        ("objective { vars: [0, 1] coeffs: [2, 4] offset: 0.5 scaling_factor: -0.1 }", True, "-1.65"),
        ("objective { vars: 1 coeffs: 1 offset: -0.5 scaling_factor: 2 }", False, "5"),
    ],
)
def test_objective_values_are_exact(objective, is_maximised, expected):
    Path("model.pbtxt").write_text("variables { domain: [0, 3] } " * 2 + objective)
    instance = read(Source(Path("model.pbtxt")))
    assert evaluate_objective(instance, (2, 3)) == Fraction(expected)
    assert instance.objective.is_maximised == is_maximised


def write_float_model(upper_bound):
    """Write model.pbtxt, whose objective scales to the integer expression x + 2 * y, at most `upper_bound` + 2."""
    Path("model.pbtxt").write_text(
        f"variables {{ domain: [{upper_bound - 1}, {upper_bound}] }} variables {{ domain: [0, 1] }} "
        "floating_point_objective { vars: [0, 1] coeffs: [0.25, 0.5] maximize: true }"
    )


@pytest.mark.integration
@pytest.mark.parametrize("format_name", ["xcsp3", "mzn"])
def test_convert_rejects_a_scaled_objective(cli, format_name):
    write_float_model(3)
    process = cli("convert", "model.pbtxt", "--to", format_name, exits=2)
    assert f"as {format_name}" in process.stderr and "objective" in process.stderr
    assert process.stdout == ""


@pytest.mark.integration
def test_check_rejects_an_optimum_beyond_the_scaled_limit():
    write_float_model(10**15 - 2)
    result = check(model="model.pbtxt", solvers=["backtracking"], ask="optimum").results[0]
    assert result.optimum == 10**15 // 4
    write_float_model(10**15 - 1)
    with pytest.raises(InputError, match=r"model.pbtxt: cannot compute the exact optimum.*limit is 10\^15"):
        check(model="model.pbtxt", solvers=["backtracking"], ask="optimum")
    result = check(model="model.pbtxt", solvers=["backtracking"], ask="count").results[0]
    assert result.count == 4


@pytest.mark.parametrize("padding", [b"\n", b"\r\n", b" "])
def test_whitespace_allocates_little_memory(monkeypatch, padding):
    content = padding * 200_000 + b"variables { domain: [0, 3] }\n"
    monkeypatch.setattr(reader, "read_bytes", lambda path: content)
    tracemalloc.start()
    try:
        instance = cpsat_proto.read(Source(Path("model.pbtxt")))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert list(instance.domains[0]) == [0, 1, 2, 3]
    assert peak_bytes < (3 * len(content) if padding == b" " else 100_000)  # one line is held in memory
