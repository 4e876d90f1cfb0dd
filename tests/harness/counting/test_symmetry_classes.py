"""Test `count --unique`."""

from itertools import permutations, product
from pathlib import Path

import pytest

from crosscount.harness import CountError, Note, count
from crosscount.harness.counting import symmetry_classes
from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force
from crosscount.harness.symmetry.verification import NotASymmetry
from crosscount.problems import AllDifferent, InputError, Instance, Problem, array, maximize, variables
from crosscount.problems.arrays import Name
from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.symmetries import Columns, Generator, Rows
from crosscount.solvers.backtracking import Backtracking

pytestmark = pytest.mark.integration

TILES = """
array[1..4, 1..4] of var 0..1: cell;
constraint sum(cell) = 2 /\\ forall(i in 1..4)(sum(cell[i, ..]) <= 1 /\\ sum(cell[.., i]) <= 1);
"""


class Matrices(Problem):
    def domains(self, n):
        return {"m": array(range(2), n, n)}

    def constraints(self, n, x):
        return []

    def symmetries(self, n, x):
        return Rows(x.m), Columns(x.m)


class Graphs(Matrices):
    def constraints(self, n, x):
        for row, column in product(range(n), repeat=2):
            yield x.m[row, column] == (0 if row == column else x.m[column, row])

    def symmetries(self, n, x):
        yield "vertices(m)"


def list_board_images(rows):
    for _ in range(4):
        rows = tuple(zip(*rows[::-1], strict=True))
        yield from (rows, rows[::-1])


def list_images(name, n, solution):
    """Return the images of `solution`, computed from its drawing and not from the problem's `symmetries`."""
    rows = CATALOGUE[name].draw(n, solution)
    if name == "all-interval":
        return [
            series[::step] for series in (solution, tuple(n - 1 - v for v in solution)) for step in (1, -1)
        ]
    if name == "involutions":
        return [tuple(p[solution[p.index(i)]] for i in range(n)) for p in permutations(range(n))]
    if name == "grid-colourings":
        recolourings = ([[p[int(cell)] for cell in row] for row in rows] for p in permutations(range(3)))
        return [image for grid in recolourings for image in list_board_images(grid)]
    if name == "domino-tilings":  # a grid of twice the resolution, in which a domino joins two cells
        steps = {"◀": (0, 1), "▲": (1, 0)}
        joints = {
            (2 * row + steps[cell][0], 2 * column + steps[cell][1])
            for row, cells in enumerate(rows)
            for column, cell in enumerate(cells)
            if cell in steps
        }
        rows = [[(row, column) in joints for column in range(4 * n - 1)] for row in range(4 * n - 1)]
    return list_board_images(rows)


@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("all-interval", 7),
        ("involutions", 5),
        ("grid-colourings", 3),
        ("domino-tilings", 2),
        ("toroidal-queens", 7),
    ],
)
def test_the_catalogue_matches_brute_force(name, n):
    solutions = list(Backtracking().solutions(CATALOGUE[name].instance(n)))
    expected = len({min(list_images(name, n, tuple(solution))) for solution in solutions})
    assert count(n, problem=name, unique=True) == expected


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("queens", [1, 2, 5, 8]),
        ("superqueens", [11]),
        ("costas", [1, 4, 7]),
        ("latin-squares", [2, 4]),
        ("menage", [3, 6, 12]),
        ("balanced-matrices", [1, 3]),
        ("all-interval", [1, 2, 3, 6, 9]),
        ("involutions", [1, 2, 7]),
    ],
)
def test_the_catalogue_matches_the_oeis(name, sizes):
    for n in sizes:
        assert count(n, problem=name, unique=True) == CATALOGUE[name].counts_up_to_symmetry[n]


def test_toroidal_queens_with_shifts_match_the_oeis():
    symmetry = ["square(x)", "cycle(x)"]
    counts = [count(n, problem="toroidal-queens", unique=True, symmetry=symmetry) for n in (5, 7, 11)]
    assert counts == [1, 1, 2]  # A053994


def test_grid_colourings_match_the_oeis_under_each_declared_symmetry():
    problem = CATALOGUE["grid-colourings"]
    square, values = problem.symmetries(3, variables(9))
    assert count(3, problem=problem, unique=True, symmetry=square) == 69  # A321244
    assert count(3, problem=problem, unique=True, symmetry=values) == 41  # A207993


def test_langford_pairings_up_to_reversal_match_the_oeis():
    x, problem = variables(7), CATALOGUE["langford"]
    pairings = Instance("custom", 7, problem.domains(7), [next(problem.constraints(7, x))])
    reversal = Generator(x, [2 * 7 - 2 - k - position for k, position in enumerate(x, 1)])
    assert count(pairings, unique=True, symmetry=reversal) == problem.known_counts[7]


def test_a_problem_may_have_no_symmetry_or_no_variable():
    assert count(7, problem="langford", unique=True) == 26
    assert [count(0, problem=problem, unique=True) for problem in CATALOGUE] == [1] * len(CATALOGUE)


def test_counts_beyond_enumeration():
    assert count(10, problem=Graphs, unique=True) == 12005168  # OEIS A000088
    assert count(8, problem=Matrices, unique=True) == 14685630688  # OEIS A028657


def test_the_option_replaces_the_problems_symmetries():
    assert count(3, problem=Matrices, unique=True, symmetry="rows(m)") == 120  # multisets of 3 of the 8 rows
    assert count(8, unique=True, symmetry=[range(7, -1, -1)]) == 46


@pytest.mark.needs("minizinc")
def test_a_model_file_needs_the_option(cli):
    Path("tiles.mzn").write_text(TILES)
    assert cli("count", "tiles.mzn", "--unique", "--symmetry", "square(cell)").stdout == "13\n"
    assert "declares none" in cli("count", "tiles.mzn", "--unique", exits=2).stderr


@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("domain", ["1..2", "0..1", "{-1,1}"])
def test_values_permutes_the_declared_values_of_optional_variables(domain):
    Path("optional.mzn").write_text(f"array[1..3] of var opt {domain}: x;")
    assert count("optional.mzn", unique=True, symmetry="values(x)") == (3**3 + 1) // 2


def test_a_false_symmetry_is_refused_with_a_counterexample():
    with pytest.raises(
        NotASymmetry, match=r"rows\(m\) is no symmetry .* solution \[m = 0 .* \(violates"
    ) as error:
        count(12, problem=Graphs, unique=True, symmetry="rows(m)")
    instance = Graphs().instance(12)
    assert instance.allows(error.value.solution)
    assert not instance.allows(error.value.image)


def test_a_map_of_literals_that_gives_no_assignment_is_refused():
    with pytest.raises(NotASymmetry, match="two values for one variable"):
        count(Instance("custom", 0, [range(3)] * 3), unique=True, symmetry="square(x)")


def test_a_solver_settles_what_neither_the_structure_nor_a_sample_does():
    x, domains = variables(40), [range(2)] * 40
    implied = [sum(x) <= 20, sum(x[:-1]) <= 20]
    assert count(Instance("custom", 0, domains, implied), unique=True, symmetry="reversal(x)") == (
        count(Instance("custom", 0, domains, implied[:1]), unique=True, symmetry="reversal(x)")
    )
    rare = Instance("custom", 0, domains, [sum(x[::2]) - sum(x[1::2]) != 20])
    with pytest.raises(NotASymmetry) as error:
        count(rare, unique=True, symmetry="reversal(x)")
    assert error.value.solution == (0, 1) * 20


def test_a_board_is_counted_only_if_it_is_symmetric():
    Path("corners.txt").write_text("x...x\n.....\n.....\n.....\nx...x\n")
    assert count(board="corners.txt", unique=True, solver="bitmask") == 1
    Path("corner.txt").write_text("x....\n.....\n.....\n.....\n.....\n")
    with pytest.raises(NotASymmetry, match="cannot be 0"):
        count(board="corner.txt", unique=True)


def test_optimal_solutions_and_free_auxiliary_variables():
    x = variables(5)
    instance = Instance("custom", 0, [range(4)] * 5, [AllDifferent(x[:2]), x[4] >= sum(x[:4]) - 4], 1)
    assert (
        count(instance, unique=True, symmetry=[[1, 0, 2, 3]]) == len(enumerate_by_brute_force(instance)) // 2
    )
    best = Instance("custom", 0, [range(3)] * 3, [sum(x[:3]) <= 3], objective=maximize(sum(x[:3])))
    assert count(best, optimal=True, unique=True, symmetry="positions(x)") == 2


def test_each_term_is_confirmed(monkeypatch):
    notes = []
    options = {"problem": "costas", "unique": True, "solver": "backtracking", "confirm": "sweep"}
    assert count(5, on_event=notes.append, **options) == 6
    assert [note.text for note in notes if isinstance(note, Note) and "Confirmed" in note.text] == [
        "Confirmed: backtracking and sweep agree"
    ]
    count_part = Backtracking.count_part
    monkeypatch.setattr(
        Backtracking,
        "count_part",
        lambda self, instance, part: count_part(self, instance, part) + 8 * (instance.problem == "custom"),
    )
    with pytest.raises(CountError, match="symmetric solutions of N=5"):
        count(5, **options)


def test_a_wrong_term_is_no_result(monkeypatch):
    monkeypatch.setattr(symmetry_classes, "try_count_symmetric_queens", lambda *_: 1)
    with pytest.raises(CountError, match="Burnside's lemma"):
        count(8, unique=True)
    monkeypatch.setattr(symmetry_classes, "try_count_symmetric_queens", lambda *_: 4)
    with pytest.raises(CountError, match="published count is 12"):
        count(8, unique=True)


def test_a_checkpoint_keeps_the_finished_terms(monkeypatch):
    options, models = {"problem": Matrices, "unique": True, "checkpoint": "count.db"}, []
    build_fixed_model = symmetry_classes.build_fixed_model

    def interrupt_sixth_term(*arguments):
        models.append(arguments)
        if len(models) == 6:
            raise KeyboardInterrupt
        return build_fixed_model(*arguments)

    monkeypatch.setattr(symmetry_classes, "build_fixed_model", interrupt_sixth_term)
    with pytest.raises(KeyboardInterrupt):
        count(4, **options)
    assert count(4, **options) == 317
    assert len(models) == 5 * 5  # each term but the identity once, and the interrupted one again
    with pytest.raises(InputError, match=r"count\.db\.classes"):
        count(4, symmetry="rows(m)", **options)


def test_a_refusal_names_the_variables_that_do_not_move():
    x = variables(3)
    instance = Instance("", 0, [range(3)] * 3, [x[2] == x[0]], names=[Name("x", (2,)), Name("first")])
    with pytest.raises(NotASymmetry, match=r"It does not move first: .* --on$"):
        count(instance, unique=True, symmetry="reversal(x)")
