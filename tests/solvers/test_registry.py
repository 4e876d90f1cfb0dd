import inspect
from pathlib import Path

import pytest

from crosscount.solvers.native.registry import TOOLS, load_tool_class
from crosscount.solvers.registry import BUILT_INS
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration

REQUIRED_PROGRAMS = {"minizinc": ["minizinc"], "ace": ["java"], "choco": ["java"]}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.needs(*REQUIRED_PROGRAMS.get(name, ()))) for name in BUILT_INS],
)
def test_the_declared_family_and_sources_match_the_solver(name, require_solver):
    entry = BUILT_INS[name]
    assert [path for path in entry.source_paths if not path.exists()] == []
    assert any(map(Path(inspect.getfile(entry.load())).is_relative_to, entry.source_paths))
    require_solver(name)
    assert parse_solver_spec(name).load().family == entry.family


def test_each_native_tool_resolves_to_its_class():
    assert [load_tool_class(tool).tool for tool in TOOLS] == list(TOOLS)
