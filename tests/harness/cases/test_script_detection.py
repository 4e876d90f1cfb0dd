from pathlib import Path

import pytest

from crosscount.harness.cases.script_detection import get_skip_reason
from crosscount.harness.cases.selection import select_cases

CPSAT = "from ortools.sat.python import cp_model\n"
SIBLING = (
    f"{CPSAT}OUTPUT = 'results'\nshared = cp_model.CpModel()\ndef build(n):\n    return cp_model.CpModel()\n"
)


@pytest.mark.parametrize(
    ("code", "is_model"),
    [
        (f"{CPSAT}def main(_):\n    cp_model.CpModel()\nif __name__ == '__main__':\n    app.run(main)", True),
        ("def model(n):\n    import cpmpy as cp\n    return cp.Model()", True),
        ("from cpmpy import *\nSolverLookup.get('ortools')", True),
        ("from constraint import Problem as Base\nclass Puzzle(Base): pass\nPuzzle()", True),
        ("import sibling\nsibling.build(3)", True),
        ("from sibling import build as model", True),
        ("from sibling import shared\nshared.add(True)", True),
        ("from package import build\nbuild(3)", True),
        (f"{CPSAT}print(cp_model.OPTIMAL)", False),
        (f"{CPSAT}def clean(model: cp_model.CpModel): isinstance(model, cp_model.CpModel)\nclean(0)", False),
        (f"{CPSAT}def unused():\n    cp_model.CpModel()\nprint('cp_model.CpModel()')", False),
        ("import shutil\nfrom sibling import OUTPUT, build\nshutil.rmtree(OUTPUT)", False),
        ("from keras import Model\ndef model(n):\n    return Model()", False),
        ("from script import a\na = a.b\na()", False),
        ("print 'Python 2'", False),
    ],
)
def test_script_is_a_model_only_if_it_reaches_a_constructor(write, code, is_model):
    write("sibling.py", SIBLING)
    write("package/__init__.py", "from .inner import *")
    write("package/inner.py", SIBLING)
    assert (get_skip_reason(Path(write("script.py", code))) == "") == is_model


@pytest.mark.integration
def test_other_scripts_run_only_if_named(write):
    write("suite/formula.cnf", "p cnf 1 0")
    write("suite/clean.py", "raise RuntimeError('executed')")
    events = []
    suite = select_cases("suite", {}, events.append)
    ((file, reason),) = suite.skipped_files
    assert (file, len(suite.cases), suite.omitted) == ("suite/clean.py", 1, [])
    assert any(f"{file}: {reason}" in str(event) for event in events)
    suite = select_cases(["suite", "suite/clean.py"], {})
    assert (suite.skipped_files, "executed" in suite.omitted[0].reason) == ([], True)
