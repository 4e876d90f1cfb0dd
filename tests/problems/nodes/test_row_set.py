"""Tables with equal rows share one RowSet."""

import pickle
from itertools import permutations

import pytest

from crosscount.harness import count
from crosscount.problems import InputError, Instance, Table, formats, validation
from crosscount.problems.formats.json.serializer import decode_instance, encode_instance
from crosscount.problems.lowering import BASIC, Capacity, SharedRowsCapacity, TooLarge, lower_instance
from crosscount.problems.provenance import Source

ROWS = list(permutations(range(4)))


@pytest.fixture
def latin_square(tmp_path):
    supports = "".join(str(row) for row in ROWS)
    arguments = "".join(f"<args>x[{index}][]</args><args>x[][{index}]</args>" for index in range(4))
    path = tmp_path / "latin.xml"
    path.write_text(
        '<instance format="XCSP3" type="CSP"><variables><array id="x" size="[4][4]">0..3</array></variables>'
        f"<constraints><group><extension><list>%...</list><supports>{supports}</supports></extension>"
        f"{arguments}</group></constraints></instance>"
    )
    return formats.read(Source(path))


def test_rows_are_shared_through_every_transformation(latin_square):
    tables = [
        *latin_square.constraints,
        *lower_instance(latin_square, BASIC, Capacity()).constraints,
        *pickle.loads(pickle.dumps(latin_square)).constraints,
        *decode_instance(encode_instance(latin_square)).constraints,
        latin_square.constraints[0].remap_variables(range(1, 17)),
        Table(range(4), map(list, ROWS)),
    ]
    assert len(tables) == 34
    assert len({id(table.rows) for table in tables}) == 1


@pytest.mark.parametrize("solver", ["backtracking", "sweep"])
@pytest.mark.integration
def test_shared_rows_are_counted_under_different_domains(latin_square, solver):
    assert count(latin_square, solver) == 576
    assert count(latin_square.restrict_domains({0: [2], 1: [0, 3]}), solver) == 96


def test_shared_rows_count_once_toward_limits(latin_square, monkeypatch):
    monkeypatch.setattr(validation, "MAX_CELLS", 300)
    assert len(Instance("", 0, latin_square.domains, latin_square.constraints).constraints) == 8
    capacity = SharedRowsCapacity(cells=300)
    assert not capacity.find_exceeded_limit(lower_instance(latin_square, BASIC, capacity))
    with pytest.raises(TooLarge, match="more than 300"):
        lower_instance(latin_square, BASIC, Capacity(cells=300))


def test_equal_rows_are_still_validated():
    rows = Table([0, 1], [(1, 0)]).rows
    with pytest.raises(InputError, match="whole number"):
        Table([0, 1], [(True, 0)])
    with pytest.raises(InputError, match="has the row"):
        Table([0, 1, 2], rows)
    assert repr(rows) == "frozenset({(1, 0)})"
