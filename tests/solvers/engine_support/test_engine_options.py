import json
import subprocess
from pathlib import Path

import pytest

from crosscount.problems import InputError, Instance, variables
from crosscount.solvers.engine_support.cpsat_parameters import find_hazard, list_safe_parameters
from crosscount.solvers.engine_support.minizinc import MiniZincEngine
from crosscount.solvers.specs import parse_solver_spec


def test_each_cpsat_value_that_is_varied_in_a_count_is_one_that_count_accepts():
    for name, values in list_safe_parameters(True, ()).items():
        assert not any(find_hazard({name: value}) for value in values)


def test_cpsat_workers_are_varied_only_in_a_search_and_under_one_name():
    assert "num_workers" in list_safe_parameters(False, ())
    assert "num_workers" not in list_safe_parameters(True, ())
    assert "num_workers" not in list_safe_parameters(False, ["num_search_workers"])


@pytest.mark.integration
@pytest.mark.needs("java")
def test_ace_without_preprocessing_is_not_safe():
    solver = parse_solver_spec("ace:prepro=false").load()
    assert "prepro=false" in solver.hazard
    assert "prepro" not in solver.list_safe_options(is_counting=False)


@pytest.mark.integration
@pytest.mark.needs("java")
def test_chocos_options_select_its_heuristic():
    x = variables(2)
    instance = Instance("", 2, [range(9)] * 2, [x[0] != x[1]])
    solver = parse_solver_spec("choco:varh=INPUT,valh=MAX").load()
    assert sorted(next(solver.solutions(instance))) == [7, 8]
    with pytest.raises(InputError, match="valh must be one of MIN"):
        parse_solver_spec("choco:valh=LARGEST").load()


@pytest.mark.integration
@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("names", [("Alpha", "Beta"), ("Beta", "Alpha")])
def test_of_two_versions_of_a_solver_the_one_that_minizinc_selects_is_used(names, write, monkeypatch):
    for version, name in zip(("1.0", "2.0"), names, strict=True):  # MiniZinc lists them by name
        configuration = {
            "id": "org.example.twice",
            "name": name,
            "version": version,
            "executable": "/bin/true",
        }
        write(f"engines/engine-{version}.msc", json.dumps(configuration))
    monkeypatch.setenv("MZN_SOLVER_PATH", str(Path("engines").absolute()))
    expected = json.loads(subprocess.check_output(["minizinc", "--solver-json", "org.example.twice"]))
    assert MiniZincEngine("twice").version == f"{expected['name']} {expected['version']}"
