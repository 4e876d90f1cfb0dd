"""Test that a DIMACS file stays in an array until something needs its nodes."""

import pickle
from random import Random

import pytest

from crosscount.harness import InputError, count
from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force
from crosscount.problems import formats
from crosscount.problems.provenance import Source
from crosscount.solvers.cdcl import Cdcl
from crosscount.solvers.selection import select_enumerator


def read_dimacs(tmp_path, text):
    (path := tmp_path / "model.cnf").write_text(text)
    return formats.read(Source(path))


def test_a_location_survives_pickling_before_and_after_the_nodes_are_built(tmp_path):
    instance = pickle.loads(pickle.dumps(read_dimacs(tmp_path, "p cnf 2 2\n1 2 0\n-1 0\n")))
    subset = pickle.loads(pickle.dumps(instance.replace_unvalidated(constraints=instance.constraints[1:])))
    assert subset.find_location(subset.constraints[0]).line == 3


def test_an_error_in_a_batch_of_clauses_names_its_line(tmp_path):
    with pytest.raises(InputError, match="line 602: variable 3 exceeds"):
        read_dimacs(tmp_path, "p cnf 2 1\n" + "1 2 0\n" * 600 + "-3 0\n")


@pytest.mark.integration
def test_plain_count_builds_no_node(tmp_path, monkeypatch):
    instance = read_dimacs(tmp_path, "p cnf 200 1\n1 -200 0\n")
    monkeypatch.delattr("crosscount.problems.clauses.build_clause_nodes")
    assert count(instance, jobs=1) == 3 * 2**198


@pytest.mark.integration
def test_cdcl_solves_irregular_clauses_as_brute_force_does(tmp_path):
    random = Random(0)
    for _ in range(150):
        variables = range(1, random.randrange(7) + 1)
        literals = [sign * variable for variable in variables for sign in (1, -1)]
        sizes = random.choices([0, 1, 2, 3, 5], [1, 5, 20, 20, 20], k=random.randrange(7))
        lines = [
            " ".join(map(str, [*(random.choices(literals, k=size) if literals else []), 0])) for size in sizes
        ]
        shown = " ".join(str(variable) for variable in variables if random.random() < 0.7)
        instance = read_dimacs(
            tmp_path, "\n".join([f"p cnf {len(variables)} {len(lines)}", f"c p show {shown} 0", *lines])
        )
        instance = instance.restrict_domains(
            {
                index: random.choice([[], [0], [0], [1], [1]])
                for index in range(len(variables))
                if random.random() < 0.15
            }
        )
        expected_count = len(
            {solution[: instance.counted] for solution in enumerate_by_brute_force(instance)}
        )
        assert Cdcl().count(instance) == expected_count
        assert (
            Cdcl().count(instance.replace_unvalidated(constraints=tuple(instance.constraints)))
            == expected_count
        )
        solutions = list(Cdcl().solutions(instance))
        assert all(map(instance.allows, solutions))
        assert sorted(solution[: instance.counted] for solution in solutions) == sorted(
            enumerate_by_brute_force(instance)
        )


@pytest.mark.integration
def test_enumeration_builds_no_node(tmp_path, monkeypatch):
    instance = read_dimacs(tmp_path, "p cnf 200 2\n1 -200 0\n-1 0\n")
    monkeypatch.delattr("crosscount.problems.clauses.build_clause_nodes")
    solution = next(iter(select_enumerator(instance)(instance)))
    assert (len(solution), solution[0], solution[-1]) == (200, 0, 0)
