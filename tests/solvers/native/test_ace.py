import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.native.ace import Ace
from crosscount.solvers.solver import LimitReached, Unavailable

pytestmark = [pytest.mark.needs("java"), pytest.mark.integration]

MODEL = """<instance format="XCSP3" type="COP">
<variables>
  <var id="colour" type="symbolic"> red green blue </var>
  <array id="x" size="[2][2]"> <domain for="x[0][] x[1][0]"> -1..1 </domain> </array>
  <var id="cost"> 1 2 </var> <var id="free"> 4 5 </var>
</variables>
<constraints> <intension> lt(x[0][0],x[1][0]) </intension> <intension> ne(colour,green) </intension> </constraints>
<objectives> <minimize> add(cost,x[0][0]) </minimize> </objectives>
</instance>"""
INTRACTABLE_MODEL = """<instance format="XCSP3" type="CSP">
<variables> <array id="x" size="[30]"> 0..29 </array> </variables>
<constraints> <allDifferent> x[] </allDifferent> </constraints>
</instance>"""


def read_model(text, *on):
    Path("my model.xml").write_text(text)
    return read(Source(Path("my model.xml"), on=on))


@pytest.mark.parametrize(("on", "count"), [((), 12), (("x",), 9), (("free", "colour"), 4)])
def test_enumeration_uses_only_the_original_document(on, count, enumerate_by_brute_force):
    instance = read_model(MODEL, *on)
    solutions = sorted(Ace().solutions(instance.replace_unvalidated(constraints=())))
    assert len(solutions) == count
    assert solutions == enumerate_by_brute_force(instance)


def test_count_respects_restricted_domains():
    instance = read_model(MODEL)
    assert Ace().count(instance.restrict_domains({0: [0, 1], 1: [-1, 1]})) == 4
    assert Ace().count(instance.restrict_domains({1: [1]})) == 0
    assert Ace().count(instance.restrict_domains({1: []})) == 0


def test_closing_a_stream_removes_its_process_and_files(tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    stream = Ace().solutions(read_model(INTRACTABLE_MODEL))
    assert sorted(next(stream)) == list(range(30))
    (java,) = (child for child in psutil.Process().children() if child.name() == "java")
    stream.close()
    assert not java.is_running()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["my model.xml", "scratch"]


@pytest.mark.parametrize(("options", "message"), [({"bogus": 1}, "bogus is unknown"), ({"s": 1}, "option s")])
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        Ace(**options)


def test_missing_dependency_reports_its_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Unavailable, match="apt install"):
        Ace()
    monkeypatch.setitem(sys.modules, "pycsp3", None)
    with pytest.raises(Unavailable, match="pip install"):
        Ace()


def test_optimise_uses_the_original_objective():
    instance = read_model(MODEL)
    assert instance.objective.expression.compute_value(list(Ace().optimise(instance))[-1]) == 0
    assert (
        instance.objective.expression.compute_value(
            list(Ace().optimise(instance.restrict_domains({1: [0]})))[-1]
        )
        == 1
    )


def test_the_timeout_option_is_a_limit():
    with pytest.raises(LimitReached, match="t=1s"):
        Ace(t="1s").count(read_model(INTRACTABLE_MODEL))
