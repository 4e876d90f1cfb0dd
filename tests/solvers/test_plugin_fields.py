"""The table of docs/plugins.md states exactly the fields that a plugin receives."""

import random
import re
from typing import Literal, get_args, get_origin

import pytest

from crosscount import problems
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.solvers import Solver
from crosscount.solvers.plugin_adapter import PluginAdapter


@pytest.fixture(scope="module")
def documented_fields(root):
    """Map each documented class to the type of each of its fields."""
    table = (
        (root / "docs/plugins.md").read_text().partition("| class | field | type |")[2].partition("\n\n")[0]
    )
    fields, kind = {}, None
    for class_name, field, type_text in re.findall(r"^\| (?:`(\w+)` )?\| `(\w+)` \| `(.*?)` \|", table, re.M):
        kind = getattr(problems, class_name) if class_name else kind
        fields.setdefault(kind, {})[field] = eval(type_text, {"Linear": problems.Linear, "Literal": Literal})
    return fields


def has_type(value, expected_type):
    origin, arguments = get_origin(expected_type), get_args(expected_type)
    if origin is None:
        return type(value) is expected_type
    if origin is Literal:
        return value in arguments
    item_types = arguments if origin is tuple and ... not in arguments else [arguments[0]] * len(value)
    return (
        isinstance(value, origin) and len(value) == len(item_types) and all(map(has_type, value, item_types))
    )


class Recorder(Solver):
    def supports(self, instance):
        self.instance = instance
        return True


def test_the_documented_fields_are_those_of_positional_patterns(documented_fields):
    assert {kind: tuple(fields) for kind, fields in documented_fields.items()} == {
        kind: kind.__match_args__
        for kind in (problems.Linear, problems.AllDifferent, problems.Compare, problems.Table)
    }


def test_each_node_that_a_plugin_receives_is_as_documented(documented_fields):
    recorder, received_kinds = Recorder(), set()
    for seed in range(150):
        if not PluginAdapter(recorder).supports(generate_model(random.Random(seed))):
            continue
        assert all(domain == tuple(sorted(set(domain))) for domain in recorder.instance.domains)
        for constraint in recorder.instance.constraints:
            for node in (constraint, *constraint.children):
                received_kinds.add(type(node))
                for field, expected_type in documented_fields[type(node)].items():
                    assert has_type(getattr(node, field), expected_type), (node, field)
                assert len(set(node.scope)) == len(node.scope)
                match node:
                    case problems.Linear(terms):
                        assert list(terms) == sorted({index: c for index, c in terms if c}.items())
                    case problems.AllDifferent():
                        assert not node.exceptions
                    case problems.Table(scope, rows):
                        assert all(len(row) == len(scope) for row in rows)
    assert received_kinds == set(documented_fields)
