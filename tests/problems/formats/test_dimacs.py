import gzip
import lzma
import tracemalloc
from pathlib import Path
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import InputError, formats
from crosscount.problems.file_io import read_bytes
from crosscount.problems.provenance import Source
lazy from crosscount.solvers.adapters.sat.blocking import Sat

pytest.importorskip("pysat")

FORMULA = "p cnf 4 2\n1 -3 0\n2 3 0\n"


def read_dimacs(text, name="f.cnf", **source_options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return formats.read(Source(Path(name), **source_options))


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        (FORMULA, 8),
        (f"\ufeffc é\r\n{FORMULA}".replace("\n", "\r\n"), 8),
        ("p  cnf 4\t2\n 1 -3 0 2\n3\n0\n%\n0\n", 8),
        (f"c p show 1 2 0\n{FORMULA}", 3),
        (f"c independent support below\nc ind 1 0\n{FORMULA}c ind 2 0\n", 3),
        (f"c p show 0\n{FORMULA}", 1),
        (f"c t mc\nc p show 1 0\nc p weight 1 0.5 0\n{FORMULA}", 8),
        (f"c ind 1 0\n{FORMULA}c t mc\n", 8),
        (f"c t pmc\nc ind 3 4 0\nc p show 1 2 0\n{FORMULA}", 3),
        (f"c t is the time step\n{FORMULA}", 8),
        (FORMULA.replace("cnf 4 2", "pcnf 4 2 2\nvp 1 2 0"), 3),
        (f"{FORMULA}4 0\n", 4),
        ("p cnf 3 2\nx1 2 3 0\n1 0", 2),
        ("p cnf 3 3\nx -1 2\n3 0 1 0 2 0\n-3 0", 1),
        ("p cnf 2 1\nx1 1 2 0\n2 0", 2),
        ("p cnf 1 1\nx 0", 0),
        ("p cnf 0 0", 1),
        ("p cnf 1 1\n0", 0),
    ],
)
def test_counts(text, expected_count, enumerate_by_brute_force):
    assert len(enumerate_by_brute_force(read_dimacs(text))) == expected_count


def test_compression_and_selected_variables(enumerate_by_brute_force):
    assert (
        len(
            enumerate_by_brute_force(
                read_dimacs(gzip.compress(FORMULA.encode()), "f.cnf.gz", on=("x3", "x4"))
            )
        )
        == 4
    )
    Path("bomb.xz").write_bytes(lzma.compress(b" " * 10**6))
    with pytest.raises(InputError, match="too large"):
        read_bytes("bomb.xz", 1000)
    with pytest.raises(InputError, match="cannot read"):
        read_dimacs(gzip.compress(FORMULA.encode())[:-9], "f.cnf.gz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("1 2 0", "line 1: a clause precedes"),
        (FORMULA[:-6], "declares 2 clauses, but there are 1"),
        (FORMULA[:-3], "no closing 0"),
        (FORMULA.replace("2 3", "2 5"), "line 3: variable 5"),
        ("p cnf 3 1\n1\nx2 3 0", "line 3: an XOR clause starts before"),
        (f"c t pwmc\n{FORMULA}", "weighted.*pwmc"),
        (f"c t pmc\nc ind 1 0\n{FORMULA}", "no `c p show` line"),
        (f"c t mc\nc t pmc\n{FORMULA}", "line 2: .*conflicts"),
        (f"c p weight 1 0.5 0\n{FORMULA}", "weighted"),
        (FORMULA.replace("cnf", "wcnf"), "weighted.*wcnf"),
        (FORMULA.replace("cnf", "dnf"), "expected one header"),
        (f"c p show 9 0\n{FORMULA}", "projection variable 9 is not in the range 1 to 4"),
        ("p cnf 99999999999 0", "too many variables"),
        (FORMULA.encode("utf-16"), "UTF-8"),
    ],
)
def test_malformed_file_error_states_the_reason(text, message):
    with pytest.raises(InputError, match=message):
        read_dimacs(text)


def test_mutated_file_gives_an_instance_or_an_input_error():
    random, rejected_count = Random(0), 0
    for _ in range(500):
        text = list(f"c p show 1 2 0\n{FORMULA}")
        for _ in range(random.randint(1, 3)):
            text[random.randrange(len(text))] = random.choice(
                ["", "0", "-", "\n", " ", "c", "p", "7", "%", "²"]
            )
        try:
            read_dimacs("".join(text))
        except InputError:
            rejected_count += 1
    assert 100 < rejected_count < 500


@pytest.mark.integration
def test_round_trip_preserves_the_count(enumerate_by_brute_force):
    for seed in range(80):
        model = generate_model(Random(seed))
        assert Sat().count(read_dimacs(formats.serialize_instance(model, "cnf"))) == len(
            enumerate_by_brute_force(model)
        ), seed


@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        ("1 Car|2 Air Bag|3 radio|4$ aux", ["Car", "Air Bag", "radio", "aux"]),
        ("4 variables|2 clauses|1 car|2 radio|2026 edition", ["car", "radio", "x3", "x4"]),
        ("3 Radio", ["x1", "x2", "Radio", "x4"]),
        ("1 Car|2 Car|3 x4", ["Car", "Car#2", "x4", "x4#2"]),
        ("4 Queens|3 pigeons|2 holes|1 -3 0", ["x"]),
        ("1 encode the rows|2 encode the columns", ["x"]),
    ],
)
def test_variable_names_are_distinguished_from_comments(comments, expected):
    text = "".join(f"c {comment}\n" for comment in comments.split("|")) + FORMULA
    assert [name.name for name in read_dimacs(text).names] == expected


def test_on_accepts_names_and_indices():
    text = f"c 1 Car\nc 2 RadioAM\nc 3 RadioFM\nc 4 x1\n{FORMULA}"
    for patterns, expected in [
        (("Radio*",), "RadioAM RadioFM"),
        (("x2", "Car"), "Car RadioAM"),
        (("x1",), "x1"),
    ]:
        assert [name.name for name in read_dimacs(text, on=patterns).counted_names] == expected.split()
    with pytest.raises(InputError, match="no variable is named 'Roof'"):
        read_dimacs(text, on=("Roof",))


def test_long_xor_clause_has_a_linear_encoding():
    instance = read_dimacs(f"p cnf 500 1\nx{' '.join(map(str, range(1, 501)))} 0")
    assert formats.serialize_instance(instance, "cnf").count("\n") < 20 * 500


@pytest.mark.integration
def test_blank_lines_use_no_memory():
    content = gzip.compress(b"p cnf 1 1" + b"\n" * 30_000_000 + b"2 0", 1)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 30000001: variable 2"):
            read_dimacs(content, "f.cnf.gz")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
