from pathlib import Path

import pytest

from crosscount.problems import formats
from crosscount.problems.provenance import Rewrite, Source
from crosscount.solvers.native.flatzinc_rewrites import rewrite_flatzinc
from crosscount.solvers.native.minizinc import MiniZinc

FLATZINC = """\
array [1..2] of int: coefficients = [1,-1];
var 0..3: x;
var 0..3: y;
var {0,2,3}: z;
var 0..3: alias = y;
var 0..6: total ::var_is_introduced :: is_defined_var;
array [1..2] of var int: pair ::var_is_introduced = [x,z];
array [1..3] of var int: values :: output_array([1..3]) = [x,y,z];
constraint int_lin_le(coefficients,[x,y],0);
constraint int_lin_le([1,-1],[y,z],1);
constraint int_lin_eq([1,1,-1],[x,alias,total],0):: defines_var(total);
constraint int_ne(total,z);
constraint int_lin_ne(coefficients,pair,0);
solve :: int_search(pair,first_fail,indomain_min,complete) satisfy;
"""


@pytest.mark.parametrize("rewrite", Rewrite)
def test_a_rewrite_changes_the_text_and_preserves_the_solutions(rewrite, write, enumerate_by_brute_force):
    text = rewrite_flatzinc(FLATZINC, [(rewrite, 1)])
    assert text.splitlines() != FLATZINC.splitlines()
    actual, expected = (
        enumerate_by_brute_force(formats.read(Source(Path(write("model.fzn", model)))))
        for model in (text, FLATZINC)
    )
    assert actual == expected != []


def test_a_definition_is_neither_reified_nor_repeated():
    for seed in range(10):
        text = rewrite_flatzinc(FLATZINC, [(Rewrite.IMPLIED, seed), (Rewrite.REIFIED, seed)])
        assert text.count("constraint int_lin_eq([1,1,-1],[x,alias,total],0):: defines_var(total);") == 1
        assert "_reif(" in text


def test_adjacent_linear_constraints_are_added():
    assert "constraint int_lin_le([1, -1],[x,z],1);" in rewrite_flatzinc(FLATZINC, [(Rewrite.IMPLIED, 0)])


@pytest.mark.integration
@pytest.mark.needs("minizinc")
def test_the_engine_enumerates_the_same_solutions_with_rewrites_and_options(write, monkeypatch):
    model = """
        include "all_different.mzn";
        array[1..4] of var 1..5: x;
        constraint all_different(x) /\\ x[1] + 1 < x[2] /\\ x[2] + x[3] <= 7;
        solve satisfy;
    """
    instance = formats.read(Source(Path(write("model.mzn", model))))
    origin = instance.origin._replace(rewrites=tuple((rewrite, 1) for rewrite in Rewrite))
    solver, texts = MiniZinc(threads=2, c_d=1, free_search=True), []
    run_engine = solver.engine.iterate_solution_texts
    monkeypatch.setattr(
        solver.engine,
        "iterate_solution_texts",
        lambda path, *arguments: texts.append(path.read_text()) or run_engine(path, *arguments),
    )
    expected = sorted(solver.solutions(instance))
    assert sorted(solver.solutions(instance.replace_unvalidated(origin=origin))) == expected != []
    assert "int_lin_le_reif(" not in texts[0]
    assert "int_lin_le_reif(" in texts[1]
    assert "all_different_int(" in texts[1]
