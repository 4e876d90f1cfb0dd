import json
from itertools import permutations
from pathlib import Path

import pytest

from crosscount.cli import main
from crosscount.harness import check, count
from crosscount.problems import InputError, read_board
from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.formats.json.serializer import decode_instance, encode_instance


def parse_board(text, name="board.param", **options):
    Path(name).write_text(text, "utf-8")
    return read_board(name, **options)


def get_blocked_squares(instance):
    squares = range(instance.n)
    return {(row, column) for row in squares for column in squares if column not in instance.domains[row]}


def build_linear_solution(n):
    """Return a solution of size `n`, which must be 1 or 5 modulo 6."""
    return [[row, 2 * row % n] for row in range(n)]


@pytest.mark.parametrize(
    "text",
    [
        "letting n = 4\nletting blocks = [[1,2]]",
        "\ufefflanguage ESSENCE' 1.0\r\n$ n = 9\r\nletting blocks be [[1, 2],\r\n]\r\nletting n be 4 $ rows",
        "letting n=4 letting blocks=[[1,2;int(1..2)];int(1..1)] letting blocked_squares=1",
        "n = 4;\nblocks = {(1, 2), (1, 2)};",
    ],
)
def test_blocked_squares_are_numbered_from_one(text):
    assert (
        get_blocked_squares(parse_board(text))
        == get_blocked_squares(parse_board(text, "board.txt"))
        == {(0, 1)}
    )


def test_placed_queens_are_numbered_from_zero(root):
    nauck = read_board(root / "examples/nauck-1850.txt")
    queens = [[row, columns[0]] for row, columns in enumerate(nauck.domains) if len(columns) == 1]
    assert parse_board(f"letting n = 8\nletting init = {queens}") == nauck


def test_diagonals_in_both_of_csplibs_forms():
    text = "n = 4\nnumdiags = 2\ndiags = [[1, 1], [1, 0]]"
    squares = {(0, 1), (1, 0), (0, 2), (1, 3)}
    assert (
        get_blocked_squares(parse_board(text))
        == get_blocked_squares(parse_board("n = 4 sumdiags = [1] diffdiags = [2]"))
        == squares
    )
    assert get_blocked_squares(parse_board(text, define={"numdiags": "1"})) == {(0, 1), (1, 0)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("letting blocks = []", "parameter n is missing"),
        ("n = 4 blocks = [[0, 1]]", r"blocks has \[0, 1\], where a number from 1 to 4"),
        ("n = 4 init = [[4, 1]]", "from 0 to 3"),
        ("n = 4 init = [1, 2]", "not a pair"),
        ("n = 4 init = [[1, 2]", "is truncated"),
        ("n = 4 init = [[1.0, true]]", "init has"),
        ("n = 4 diags = [[1, 2]]", "from 0 to 1"),
        ("n = 4 numdiags = 2 diags = [[1, 1]]", "numdiags is 2, but diags has 1"),
        ("n = 4 numsum = 2 sumdiags = [1]", "numsum is 2"),
        ("n = 4 n = 5", "n is given twice"),
        ("n = 4 colours = 3", "colours is not a parameter"),
        ("n = -4", "non-negative integer"),
        ("n = 129", "from 0 to 128"),
        ("n = 10001 init = [[0, 0]]", "from 0 to 10000"),
        ("n = 10000 init = [[0, 0]]", "too many free squares"),
        pytest.param("n = 4 init = " + "[" * 100_000, "nested", id="deep"),
        pytest.param("n = " + "9" * 100_000, "more than 18 digits", id="long"),
    ],
)
def test_invalid_file_reports_the_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_board(text)


def test_large_grid_with_one_empty_row():
    rows = ["." * column + "Q" + "." * (130 - column) for _, column in build_linear_solution(131)]
    instance = parse_board("\n".join([*rows[:-1], "." * 131]), "board.txt")
    assert count(131, solver="bitmask", board="board.txt") == 1
    assert decode_instance(encode_instance(instance)).problem == "queens"
    with pytest.raises(InputError, match="from 0 to 128 for superqueens"):
        read_board("board.txt", CATALOGUE["superqueens"])


def test_removing_attacked_squares_preserves_the_solutions():
    queens = build_linear_solution(133)
    retained = [[row, column] for row, column in queens if row % 27]
    removed = [[row, column] for row, column in queens if not row % 27]
    instance, expected = parse_board(f"n = 133 init = {retained}"), 0
    for columns in permutations(column for _, column in removed):
        placed = dict([*retained, *zip((row for row, _ in removed), columns, strict=True)])
        expected += CATALOGUE["queens"].is_solution(133, tuple(placed[row] for row in range(133)))
    assert count(instance, solver="bitmask") == expected > 0
    assert count(parse_board(f"n = 133 init = {[*queens[:-2], [131, 0]]}"), solver="bitmask") == 0


def test_board_above_max_n_has_variables_only_for_empty_rows(enumerate_by_brute_force):
    queens = build_linear_solution(2549)
    instance = parse_board(f"n = 2549 init = {queens[:5] + queens[7:]}")
    assert (instance.get_variable_name(0), enumerate_by_brute_force(instance)) == ("row5", [(10, 12)])
    assert count(2549, board="board.param") == 1
    assert count(parse_board(f"n = 2549 init = {queens}")) == 1
    for conflicting in ([[0, 2], [1, 0]], [[0, 0], [1, 0]], [[0, 0], [0, 2], [1, 2]]):
        assert enumerate_by_brute_force(parse_board(f"n = 2549 init = {conflicting + queens[2:]}")) == []


def test_board_above_the_recursion_limit_is_unsupported():
    parse_board(f"n = 997 init = {build_linear_solution(997)[1:]}")
    assert check(None, "bitmask", board="board.param").results[0].status == "unsupported"


def test_directory_of_param_files_is_a_suite(capsys, write):
    def run_main(*arguments, exit_status=0):
        assert main(arguments) == exit_status
        return capsys.readouterr()

    write("set/a.param", "letting n = 4\nletting blocks = [[1,2]]")
    write("set/other-problem.param", "letting n = 4")
    write("d.param", "n = 4 numdiags = 2 diags = [[0, 1], [1, 1]]")
    assert run_main("count", "set/a.param").out == "1\n"
    assert run_main("count", "d.param", "-D", "numdiags=1").out == "2\n"
    assert "give it to --board" in run_main("count", "set/other-problem.param", exit_status=2).err
    write("answers.csv", "a.param,1")
    results = json.loads(run_main("check", "set", "-s", "bitmask", "--expect", "answers.csv", "--json").out)[
        "results"
    ]
    assert [(result["case"], result["problem"], result["count"]) for result in results] == [
        ("set/a.param", "queens", 1)
    ]
