import re
import tomllib
from base64 import b64decode
from importlib import metadata

import pytest

from crosscount.harness.results import Outcome, Status


@pytest.fixture(autouse=True)
def install_entry_points(root, monkeypatch):
    """Use the entry points of pyproject.toml, which an editable installation may predate."""
    groups = tomllib.loads((root / "pyproject.toml").read_text())["project"]["entry-points"]
    entry_points = metadata.EntryPoints(
        metadata.EntryPoint(name, value, group) for group in groups for name, value in groups[group].items()
    )
    monkeypatch.setattr(metadata, "entry_points", entry_points.select)


def test_the_repr_is_one_line(create_benchmark):
    benchmark = create_benchmark({"a": [0.5] * 50, "b": [0.5, Status.TIMEOUT]})
    assert repr(benchmark) == "<Benchmark agree: 2 solvers, 50 cases; 51 ok, 1 timeout>"


def test_an_outcome_is_displayed_as_an_escaped_table(create_benchmark):
    benchmark = create_benchmark({"<b>": [0.5] * 40, "c": [Status.CRASHED]})
    html = Outcome(benchmark.verdict, benchmark.results, benchmark.solvers)._repr_mimebundle_()["text/html"]
    assert "<th>&lt;b&gt;</th>" in html and "<b>" not in html
    assert "<code>c</code> crashed at N=4" in html and "30 of 40 rows" in html


@pytest.mark.integration
def test_a_benchmark_is_displayed_with_its_chart(create_benchmark):
    html = create_benchmark({"a": [0.1, 0.2], "b": [1.0, 2.0]})._repr_mimebundle_()["text/html"]
    assert "<code>a</code> wins" in html
    assert b64decode(re.search(r'base64,([^"]+)', html)[1]).startswith(b"<svg")
