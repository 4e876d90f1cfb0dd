import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscount.harness.fuzzing.generators import generate_board, generate_model
from crosscount.problems import (
    InputError,
    Instance,
    load_instance,
    minimize,
    read_board,
    save_instance,
    variables,
)
from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.formats.json.serializer import decode_instance, encode_instance
from crosscount.problems.sizes import parse_sizes

QUEENS = CATALOGUE["queens"]


def parse_board(content):
    Path("board.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_board("board.txt")


@pytest.mark.parametrize(
    "text",
    [
        ".Q.\nx..\n...",
        "\ufeff. q .\r\nX . .\r\n. . .\r\n",
        "My board, n = 3, blocks = x\n\n.,Q,.\nx,.,. # blocked\n.,.,.\n,,\n",
        'sep=;\n".";"Q";"."\n"x";".";"."\n".";".";"."\n',
        "# note\r.\tQ\t.\rx\t.\t.\r.\t.\t.",
    ],
)
def test_boards_as_people_save_them(text):
    assert parse_board(text).domains == ((1,), (1, 2), (0, 1, 2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no grid"),
        ("...\n..\n...", "ragged: line 2"),
        (".O.\n...\n...", "line 1 has 'O'"),
        ("...\n.O.\n...", "line 2 has 'O'"),
        (",Q,,\n,,,\n,,,\n,,,", "line 1 has empty cells"),
        (";;;\nQ;;;x\n;;;\nx;;Q;", "line 2 has empty cells"),
        ("..\n..".encode("utf-16"), "not UTF-8"),
        pytest.param("." * 6_000_000, "too large", id="huge"),
    ],
)
def test_a_bad_board_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_board(content)


def test_two_queens_in_a_row_leave_no_square():
    assert parse_board("QQ\n..").domains[0] == ()


def test_sizes():
    assert parse_sizes("6, 8,10..12,4-5,8", QUEENS) == [4, 5, 6, 8, 10, 11, 12]
    for bad in ("", "9..4", "-1", "1..1000000000", "4..", "1e3", range(10**9), [], 2.0, True):
        with pytest.raises(InputError):
            parse_sizes(bad, QUEENS)


def test_names_wide_domains_and_objectives_survive_saving():
    x, y = variables(2)
    model = Instance(
        "",
        2,
        [range(10**9), [*range(500), 10**18]],
        [x.is_in(range(9, 10**6))],
        1,
        [("a", ()), ("b", (1,))],
        minimize(x * y),
    )
    save_instance(model, "saved.json")
    assert load_instance("saved.json") == model
    assert Path("saved.json").stat().st_size < 1000


@pytest.mark.integration
def test_instances_survive_saving():
    for seed in range(400):
        instance = (generate_model if seed % 4 else generate_board)(Random(seed))
        save_instance(instance, "saved.json")
        assert load_instance("saved.json") == instance


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 4}, "upgrade"),
        ({"constraint": []}, "unknown key"),
        ({"domains": [[0]]}, "unknown variable"),
    ],
)
def test_a_bad_instance_names_the_cause(change, cause):
    Path("bad.json").write_text(json.dumps({**encode_instance(QUEENS.instance(3)), **change}))
    with pytest.raises(InputError, match=cause):
        load_instance("bad.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "terms"]), inner),
    max_leaves=6,
)


# Hypothesis looks for the referrers of its PRNG, which `gc.freeze()` in conftest.py hides.
@pytest.mark.filterwarnings("ignore:It looks like `register_random`")
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, 50), st.integers(0, 10**6), JSON)
@pytest.mark.integration
def test_a_damaged_instance_loads_soundly_or_raises_input_error(seed, slot_index, replacement):
    data = encode_instance(generate_model(Random(seed)))
    containers = [data]
    for container in containers:
        containers += [
            v
            for v in (container.values() if isinstance(container, dict) else container)
            if v and isinstance(v, list | dict)
        ]
    slots = [
        (parent, key)
        for parent in containers
        for key in (parent if isinstance(parent, dict) else range(len(parent)))
    ]
    container, key = slots[slot_index % len(slots)]
    container[key] = replacement
    try:
        loaded = decode_instance(data)
    except InputError:
        return
    assert decode_instance(encode_instance(loaded)) == loaded
