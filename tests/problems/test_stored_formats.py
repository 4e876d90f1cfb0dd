"""Names and bytes that stored files depend on. The expected values come from the release that wrote tests/stored."""

import hashlib
import pickle
from dataclasses import fields

from crosscount.problems import MDD, AllDifferent, Instance, Table, tabulate, variables
from crosscount.problems.arrays import Name
from crosscount.problems.formats.json.serializer import decode_instance, encode_instance
from crosscount.problems.nodes.expression import KINDS
from crosscount.problems.serialization import pickle_by_value
from crosscount.problems.solution_grid import SolutionGrid

NODE_KEYS = {
    "abs": "operand",
    "all-different": "expressions exceptions",
    "and": "operands",
    "cardinality": "items values counts closed",
    "circuit": "successors",
    "compare": "expression relation",
    "cumulative": "starts durations demands capacity",
    "define": "result node",
    "distinct-values": "items",
    "element": "items index",
    "floor-divide": "dividend divisor",
    "if-then-else": "condition then otherwise",
    "implies": "condition consequence",
    "in": "expression values",
    "inverse": "forward backward",
    "is-true": "expression",
    "lex-less": "left right or_equal",
    "linear": "terms constant",
    "max": "items",
    "mdd": "items transitions",
    "min": "items",
    "modulo": "dividend divisor",
    "no-overlap": "starts durations",
    "not": "operand",
    "occurrences": "items wanted",
    "or": "operands",
    "packing": "xs widths ys heights present",
    "power": "base exponent",
    "product": "left right",
    "quotient": "dividend divisor",
    "regular": "items transitions start accepting",
    "remainder": "dividend divisor",
    "sum": "linear coefficients parts",
    "table": "variables rows allowed",
    "tours": "tails heads taken has_depot",
    "xor": "operands",
}


def build_nodes():
    x = variables(40)
    rows = [((row * 7) % 31, (row * 11) % 13, row % 5) for row in range(60)]
    evaluated_table = Table(x[:2], [(1, None), (2, 3)], allowed=False)
    evaluated_table.is_satisfied((0, 0))
    return [
        x[0] + 2 * x[1] <= 5,
        (x[0] & ~x[1]) | (abs(x[2]) * x[3] == 1),
        sum(x),
        AllDifferent(x[:3], exceptions=[0]),
        Table(x[:3], rows),
        Table(x[3:6], rows),
        evaluated_table,
        tabulate(lambda a, b: a < b, x[:2], [range(9)] * 2),
        MDD(x[:1], [("root", 1, "terminal")]),
    ]


def test_node_kinds_and_fields_keep_their_json_names():
    assert {kind: " ".join(node_class.fields) for kind, node_class in KINDS.items()} == NODE_KEYS


def test_variable_names_keep_their_json_keys():
    instance = Instance("", 1, [[0, 1]], names=[Name("s", (1,), (("a",),), ((0, "no"),), True)])
    data = encode_instance(instance)
    assert data["names"] == [
        {"name": "s", "shape": (1,), "axes": (("a",),), "labels": ((0, "no"),), "is_set": True}
    ]
    assert decode_instance(data) == instance


def test_solution_grids_keep_their_json_keys():
    assert [field.name for field in fields(SolutionGrid)] == [
        "cells",
        "is_board",
        "blocked",
        "conflicts",
        "captions",
        "reasons",
    ]


def test_nodes_in_a_user_object_keep_their_pickle():
    data = pickle_by_value(build_nodes(), [])
    assert hashlib.sha256(data).hexdigest()[:20] == "73629f882fca125f84b5"
    tables = [node for node in pickle.loads(data) if isinstance(node, Table)]
    assert tables[0].rows is tables[1].rows
