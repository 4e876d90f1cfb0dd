import gzip
import json
from pathlib import Path

import pytest

from crosscount.harness.cases.discovery import find_models
from crosscount.harness.cases.model_cases import is_instance_file
from crosscount.problems import InputError, find_problem, formats, save_instance
from crosscount.problems.provenance import Source

# a is 1 or 3, flag is a < b, and items is {} or {2}: 2 * 3 * 2 solutions.
DOCUMENT = {
    "variables": {
        "alias": {"type": "int", "domain": [[0, 3]], "rhs": "a"},
        "a": {"type": "int", "domain": [[1, 1], [3, 4]]},
        "b": {"type": "int", "domain": [[1, 3]]},
        "flag": {"type": "bool", "introduced": True},
        "items": {"type": "set of int", "domain": [[1, 2]]},
    },
    "arrays": {"pair": {"a": ["alias", "b", 7]}, "weights": {"a": [1, -1]}},
    "constraints": [
        {"id": "int_lin_le_reif", "args": ["weights", ["a", "b"], -1, "flag"], "defines": "flag"},
        {"id": "set_subset", "args": ["items", {"set": [[2, 5]]}]},
    ],
    "output": ["pair", "items"],
    "solve": {"method": "maximize", "objective": "b"},
    "version": "1.0",
}


def read_document(on=(), **changes):
    Path("model.json").write_text(json.dumps(DOCUMENT | changes))
    return formats.read(Source(Path("model.json"), on=on))


def test_outputs_are_counted(enumerate_by_brute_force):
    instance = read_document()
    assert [name.name for name in instance.counted_names] == ["items", "pair"]
    assert (len(enumerate_by_brute_force(instance)), instance.objective.is_maximised) == (12, True)
    assert len(enumerate_by_brute_force(read_document(on=("flag", "alias")))) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"constraints": [{"id": "int_lt", "args": ["a", "c"]}]}, r"constraints\[0\]: 'c' is not declared"),
        ({"constraints": [{"id": "mystery", "args": []}]}, r"constraints\[0\]: mystery: unknown constraint"),
        ({"constraints": [{"id": "int_lt"}]}, "missing required field `args`"),
        ({"variables": {"items": {"type": "float"}}}, "items is a float"),
        ({"variables": {"items": {"type": "int", "rhs": "items"}}}, "cyclic"),
        ({"solve": {"method": "minimize"}}, "needs an objective"),
        ({"output": ["c"]}, "output 'c' is not declared"),
    ],
)
def test_error_names_the_item(changes, message):
    with pytest.raises(InputError, match=message):
        read_document(**changes)


def test_json_files_are_routed_by_content(write):
    write("suite/model.mzn", "")
    write("suite/data.fzn.json", '{"variables": [1, 2], "constraints": [[1, 2]]}')
    write("suite/flat.json", json.dumps(DOCUMENT))
    save_instance(find_problem("queens").instance(4), "suite/saved.cpsat.json")
    proto = gzip.compress(b'{"variables": [{"domain": ["1", "4"]}]}')
    Path("suite/proto.json.gz").write_bytes(proto)
    Path("suite/truncated.json.gz").write_bytes(proto[:-9])
    discovered = find_models(["suite"])
    assert [
        (
            entry.model.name,
            "instance" if is_instance_file(entry.model) else formats.detect_format(entry.model).module,
        )
        for entry in discovered.entries
    ] == [
        ("model.mzn", "minizinc"),
        ("flat.json", "flatzinc"),
        ("proto.json.gz", "cpsat_proto"),
        ("saved.cpsat.json", "instance"),
    ]
    assert discovered.entries[0].data == (Path("suite/data.fzn.json"),)
    assert [skipped.case for skipped in discovered.omitted] == ["suite/truncated.json.gz"]
