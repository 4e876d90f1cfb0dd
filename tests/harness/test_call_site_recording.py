"""Test that a command which prints no source location can skip recording them."""

import pytest

from crosscount.harness.cases.selection import select_cases

SCRIPT = """from constraint import Problem
problem = Problem()
problem.addVariables("ab", [0, 1])
problem.addConstraint(lambda a, b: a != b, "ab")
problem.getSolutions()
"""


@pytest.mark.integration
@pytest.mark.parametrize(("records_call_sites", "expected_line"), [(True, 4), (False, None)])
def test_a_script_has_lines_only_if_call_sites_are_recorded(tmp_path, records_call_sites, expected_line):
    (path := tmp_path / "model.py").write_text(SCRIPT)
    instance = select_cases(path, {}, records_call_sites=records_call_sites).get_single_case().instance
    location = instance.find_location(instance.constraints[0])
    assert (location and location.line) == expected_line
