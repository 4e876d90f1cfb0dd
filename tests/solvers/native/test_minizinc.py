import json
import shutil
from itertools import islice
from pathlib import Path

import pytest

from crosscount.harness.workers.bounds import BoundFilter
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.native.minizinc import MiniZinc
from crosscount.solvers.runtime.context import BoundFound, supervise
from crosscount.solvers.solver import NoAnswer, Unavailable

pytestmark = [pytest.mark.integration, pytest.mark.needs("minizinc")]

MODELS = {
    "kinds.mzn": """
        enum Side = {Left, Right};
        array[Side, 0..1] of var 0..1: grid; var Side: side; var opt bool: flag; var set of {2, 7}: s;
        constraint sum(grid) = card(s) + 2 /\\ grid[side, 0] = 1 /\\ (absent(flag) \\/ 7 in s);
        output ["the same for all"];""",
    "objective.mzn": """
        include "globals.mzn"; array[1..3] of var 1..3: x; constraint all_different(x);
        solve :: int_search(x, input_order, indomain_max) maximize x[1] + 2 * x[2];""",
    "hidden.mzn": """
        var 1..3: x; var 1..3: h :: no_output; constraint h + x > 3;
        solve :: int_search([h], input_order, indomain_min) satisfy;""",
    "flat.fzn": """
        var 0..2: a; var 0..2: b; var 0..9: q :: is_defined_var; var set of 1..2: s :: output_var;
        array [1..3] of var int: x :: output_array([0..2]) = [a, b, 5];
        constraint int_div(a, b, q) :: defines_var(q); constraint set_in(b, s);
        solve minimize a;""",
    "flat.fzn.json": """{
        "variables": {
            "solve": {"type": "int", "domain": [[0, 1], [3, 3]]}, "a b": {"type": "int", "domain": [[0, 2]]},
            "alias": {"type": "int", "domain": [[0, 1]], "rhs": "a b"}, "flag": {"type": "bool"},
            "s": {"type": "set of int", "domain": [[1, 2]]}},
        "arrays": {"x": {"a": ["solve", "alias", 2]}, "weights": {"a": [1, -1]}},
        "constraints": [
            {"id": "fzn_all_different_int", "args": ["x"], "ann": ["domain"]},
            {"id": "int_lin_le_reif", "args": ["weights", ["solve", "a b"], 0, "flag"], "defines": "flag"},
            {"id": "set_subset", "args": ["s", {"set": [[2, 5]]}]}],
        "output": ["x", "s", "flag"],
        "solve": {"method": "maximize", "objective": "solve", "ann": [
            {"id": "int_search", "args": ["x", "first_fail", "indomain_max", "complete"]}]}}""",
}


@pytest.mark.parametrize("name", MODELS)
def test_solutions_match_the_reader(name, minizinc_release, write, enumerate_by_brute_force):
    instance, native = read(Source(Path(write(name, MODELS[name])))), MiniZinc()
    expected = enumerate_by_brute_force(instance)
    assert len(expected) > 2
    assert sorted(native.solutions(instance.replace_unvalidated(constraints=()))) == expected
    restricted = instance.restrict_domains({0: [expected[0][0]], instance.counted - 1: [expected[-1][-1]]})
    assert sorted(native.solutions(restricted)) == enumerate_by_brute_force(restricted) != expected
    if name == "objective.mzn":
        assert list(native.optimise(instance))[-1] == (2, 3, 1)
        assert list(native.optimise(instance.restrict_domains({1: [1]})))[-1] == (3, 1, 2)
    elif name == "flat.fzn.json":
        assert list(native.optimise(instance))[-1][-3] == 3  # x[1], the objective


def test_projection_with_restricted_uncounted_variable(minizinc_release, write):
    instance = read(Source(Path(write("m.mzn", "var 1..4: x; var 1..4: y; constraint x < y;")), on=("y",)))
    native = MiniZinc()
    assert sorted(native.solutions(instance)) == [(2,), (3,), (4,)]
    assert sorted(native.solutions(instance.restrict_domains({1: [2, 4]}))) == [(3,), (4,)]


def test_random_data_is_the_same_for_the_reader_and_the_engine(minizinc_release, write):
    text = """
        array[1..3] of int: data = [uniform(1, 1000000) | i in 1..3]; array[1..4] of var 1..1000000: x;
        constraint forall(i in 1..3)(x[i] = data[i]); constraint x[4] = uniform(1, 1000000);"""
    instance = read(Source(Path(write("m.mzn", text))))
    (solution,) = MiniZinc().solutions(instance)
    assert instance.allows(solution) and len(set(solution)) == 4


def test_solutions_are_streamed(write):
    instance = read(Source(Path(write("m.mzn", "array[1..30] of var 0..9: x;"))))
    assert len(set(islice(MiniZinc().solutions(instance), 5))) == 5


@pytest.fixture
def install_engine(write, monkeypatch, tmp_path):
    """Return a function that installs a MiniZinc solver: Gecode, with its output piped through `filter_command`."""

    def install_filtered_engine(filter_command):
        gecode = shutil.which("fzn-gecode") or pytest.skip("fzn-gecode is not on PATH")
        script = tmp_path / write("engines/run", f'#!/bin/sh\n{gecode} "$@" | {filter_command}\n')
        script.chmod(0o755)
        configuration = {
            "id": "test.odd",
            "name": "Odd",
            "version": "7",
            "executable": str(script),
            "stdFlags": ["-a"],
        }
        write("engines/odd.msc", json.dumps(configuration))
        monkeypatch.setenv("MZN_SOLVER_PATH", str(tmp_path / "engines"))
        return MiniZinc(solver="odd"), read(Source(Path(write("m.mzn", "var 1..3: x; var bool: b;"))))

    return install_filtered_engine


def test_duplicate_solutions_are_not_filtered(install_engine):
    native, instance = install_engine(r"sed 's/\[3\]/[2]/'")
    assert (native.count(instance), len(set(native.solutions(instance)))) == (6, 4)
    assert native.family == "odd"
    assert native.version == f"{instance.origin.reader} with Odd 7"


def test_incomplete_search_is_no_answer(install_engine):
    native, instance = install_engine("grep -v =====")
    with pytest.raises(NoAnswer, match="stopped without reporting"):
        native.count(instance)


def test_an_unknown_status_is_no_answer(install_engine):
    native, instance = install_engine("sed -n 's/==========/=====UNKNOWN=====/p'")
    with pytest.raises(NoAnswer, match="stopped without reporting"):
        native.count(instance)


def test_unsatisfiable_or_unbounded_means_unsatisfiable(install_engine):
    native, instance = install_engine("sed -n 's/==========/=====UNSATorUNBOUNDED=====/p'")
    assert native.count(instance) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"solver": "none"}, "has no solver 'none'"), ({"minizinc": "gone"}, "not at gone")],
)
def test_error_names_missing_solver_or_executable(options, message):
    with pytest.raises(Unavailable, match=message):
        MiniZinc(**options)


def test_a_mip_engine_reports_dual_bounds_on_the_objective(current_minizinc, write):
    model = "var 0..9: x; var 0..9: y; constraint 3 * x + 5 * y <= 22; solve maximize 100 + 4 * x + 7 * y;"
    instance, events = read(Source(Path(write("m.mzn", model)))), []
    with supervise(BoundFilter(instance.objective, events.append)):
        list(MiniZinc(solver="highs").optimise(instance))
    assert [event.value for event in events if isinstance(event, BoundFound)][-1] == 130


def test_an_absent_set_differs_from_the_empty_set(current_minizinc, write, enumerate_by_brute_force):
    model = "array[1..2] of var opt set of 3..4: s; constraint occurs(s[2]) -> card(deopt(s[2])) = 0;"
    instance = read(Source(Path(write("m.mzn", model))))
    assert len(enumerate_by_brute_force(instance)) == 5 * 2
    assert sorted(MiniZinc().solutions(instance)) == enumerate_by_brute_force(instance)


@pytest.mark.parametrize(
    ("constraint", "predicate", "expected_count", "decomposed"),
    [
        ("all_different(x)", "all_different_int", 12, []),
        ("table(x, [| 1, 2, 3 | 2, 2, 1 |])", "table_int", 4, []),
        ("subcircuit(x)", "all_different_int", 12, ["subcircuit"]),
    ],
)
def test_engine_constraints_are_used_and_decompositions_are_reported(
    constraint, predicate, expected_count, decomposed, minizinc_release, write, monkeypatch
):
    native, events = MiniZinc(), []
    flat_models = record_flat_models(native, monkeypatch)
    instance = read_with_globals(write, constraint)
    with supervise(events.append):
        assert native.count(instance) == expected_count
    assert f"{predicate}(" in flat_models[0].partition("\nconstraint ")[2]
    assert [event.text.partition(" decomposed")[0] for event in events] == decomposed


def record_flat_models(native, monkeypatch):
    """Return a list that receives the text of each FlatZinc model that `native` solves."""
    iterate_solution_texts, flat_models = native.engine.iterate_solution_texts, []

    def record_model(path, *arguments):
        flat_models.append(path.read_text())
        return iterate_solution_texts(path, *arguments)

    monkeypatch.setattr(native.engine, "iterate_solution_texts", record_model)
    return flat_models


def read_with_globals(write, constraint):
    model = f'include "globals.mzn"; array[1..3] of var 1..3: x; var bool: b; constraint {constraint};'
    return read(Source(Path(write("m.mzn", model))))


def test_a_rejected_model_is_no_answer(minizinc_release, write):
    with pytest.raises(NoAnswer, match=r"cannot flatten the model for Gecode.*Reified circuit"):
        MiniZinc().count(read_with_globals(write, "b <-> circuit(x)"))


def test_an_integer_beyond_the_range_of_gecode_is_no_answer(write):
    text = "var {0}..{1}: x;".format
    assert MiniZinc().count(read(Source(Path(write("m.mzn", text(2**31 - 3, 2**31 - 2)))))) == 2
    with pytest.raises(NoAnswer, match="up to ±2147483646, but the model has 2147483647"):
        MiniZinc().count(read(Source(Path(write("m.mzn", text(2**31 - 3, 2**31 - 1))))))


@pytest.mark.parametrize(
    ("constraint", "expected_count", "decomposed"),
    [
        ("b", 2, []),
        ("b <-> table(x, [| 2, 3, 1 |])", 2, []),
        ("b <-> among(1, x, {2})", 2, ["reified among"]),
        ("nvalue(x) = 3", 4, ["nvalue"]),
    ],
)
def test_only_constraints_that_do_not_compile_are_decomposed(
    constraint, expected_count, decomposed, write, monkeypatch
):
    native, events = MiniZinc(), []
    if native.version != "MiniZinc 2.6.4 with Gecode 6.2.0":
        pytest.skip(f"the library of {native.version} is not known to conflict with globals.mzn")
    flat_models = record_flat_models(native, monkeypatch)
    instance = read_with_globals(write, f"circuit(x); constraint {constraint}")
    with supervise(events.append):
        assert native.count(instance) == expected_count
    assert "constraint gecode_circuit(" in flat_models[0]
    assert [event.text.partition(" decomposed")[0] for event in events] == decomposed
