import re
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import Instance, formats, maximize, variables
from crosscount.problems.arrays import Name
from crosscount.problems.minizinc_driver import MiniZincDriver
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking

pytestmark = [pytest.mark.integration, pytest.mark.needs("minizinc")]


def write_and_read(instance):
    Path("written.mzn").write_text(formats.serialize_instance(instance, "mzn"))
    return formats.read(Source(Path("written.mzn")))


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(BOOLEAN_KINDS + INTEGER_KINDS)))
def test_writing_preserves_the_count(seed, kind, enumerate_by_brute_force):
    model = generate_model(Random(seed), kind)
    if seed % 3 == 0 and model.domains:
        model = replace(model, objective=maximize(6 // variables(1)[0]))
    assert Backtracking().count(write_and_read(model)) == len(enumerate_by_brute_force(model)), model


@pytest.mark.parametrize(("name", "expected_name"), [("grid", "grid"), ("solve", "v_solve"), ("a b", "x")])
def test_legal_names_are_preserved(name, expected_name):
    x = variables(5)
    model = Instance("", 0, [range(2), *[range(3)] * 4], [sum(x[:4]) <= x[4]], 1, [Name(name, (2, 2))])
    reread = write_and_read(model)
    assert (reread.counted_names[0].name, Backtracking().count(reread)) == (expected_name, 14)


def test_names_do_not_collide_with_standard_library(minizinc_release):
    directory = MiniZincDriver().find_stdlib_directory() / "std"
    text = " ".join(path.read_text(encoding="utf-8") for path in directory.glob("stdlib/*.mzn"))
    words = {"impact", "v_impact", "promise_commutative", "lambda", "mzn_half_reify_clause"}
    words.update(re.findall(r"\b[A-Za-z]\w*", text, re.ASCII))
    names = [Name(word) for word in sorted(words)]
    model = Instance("", 0, [range(1)] * len(names), [], 0, names)
    written_names = {name.name for name in write_and_read(model).counted_names}
    assert len(written_names) == len(words)
    assert {"v_impact", "v_v_impact"} <= written_names


def test_an_empty_projection_is_written_explicitly():
    x = variables(2)
    assert Backtracking().count(write_and_read(Instance("", 0, [range(3)] * 2, [x[0] < x[1]], 2))) == 1
