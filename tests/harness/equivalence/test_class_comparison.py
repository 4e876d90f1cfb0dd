"""Test `diff --symmetry`."""

from itertools import pairwise, permutations, product
from random import Random

import pytest

from crosscount.harness import Verdict, diff
from crosscount.harness.commands import diff as diff_command
from crosscount.harness.equivalence.solver_portfolio import InconclusiveError
from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force
from crosscount.harness.symmetry import class_comparison
from crosscount.harness.symmetry.verification import NotASymmetry
from crosscount.problems import Instance, LexLess, minimize, save_instance, variables
from crosscount.problems.arrays import Name, attach_names
from crosscount.problems.catalogue import CATALOGUE
from crosscount.reports.terminal.differences import print_difference

pytestmark = pytest.mark.integration

ROWS_AND_COLUMNS = ["rows(m)", "columns(m)"]


def create_matrix(shape, state_constraints=lambda m: [], value_count=2, **fields):
    name = Name("m", shape)
    m = attach_names(variables(name.size), [name]).m
    return Instance(
        "custom", 0, [range(value_count)] * name.size, state_constraints(m), names=[name], **fields
    )


def order_lines(lines):
    return [LexLess(first, second, or_equal=True) for first, second in pairwise(lines)]


def list_columns(m):
    return list(zip(*m, strict=True))


def add_costas_constraints(state_constraints):
    first = CATALOGUE["costas"].instance(7)
    return first, Instance("custom", 7, first.domains, [*first.constraints, *state_constraints(variables(7))])


def compute_canonical_form(values, row_count):
    """Return the least image of a matrix in three values under its rows, its columns and its values."""
    width = len(values) // row_count
    return min(
        tuple(renamed[values[row * width + column]] for row in rows for column in columns)
        for rows, columns, renamed in product(*map(permutations, map(range, (row_count, width, 3))))
    )


@pytest.mark.parametrize("lists_solutions", [True, False])
def test_random_constraints_match_brute_force(solve_in_process, monkeypatch, lists_solutions):
    if not lists_solutions:
        monkeypatch.setattr(class_comparison, "get_enumeration_limit", lambda instance: 0)
    random, first, x, outcomes = Random(1), create_matrix((2, 2), value_count=3), variables(4), set()
    forms = {values: compute_canonical_form(values, 2) for values in enumerate_by_brute_force(first)}
    least_members = [x[0] == 0, x[1] <= 1, x[2] <= x[1] + 1]
    for _ in range(8):
        a, b, c = random.sample(x, 3)
        constraints = random.sample([*least_members, a <= b, a + b <= c + 1, b != c], 3)
        second = create_matrix((2, 2), lambda m, constraints=constraints: constraints, 3)
        kept = [forms[values] for values in enumerate_by_brute_force(second)]
        lost = set(forms.values()) - set(kept)
        difference = diff(first, second, symmetry=[*ROWS_AND_COLUMNS, "values(m)"])
        classes = difference.classes
        assert (classes.class_count, difference.lost_classes) == (len(set(forms.values())), len(lost))
        assert classes.has_duplicates == (len(set(kept)) < len(kept))
        assert difference.verdict is (Verdict.DISAGREE if lost else Verdict.AGREE)
        if lost:
            assert forms[classes.lost_example.solution] in lost
        outcomes.add(bool(lost))
    assert outcomes == {False, True}


def test_costas_arrays_through_the_command(cli):
    first, second = add_costas_constraints(lambda x: [x[0] < x[1], x[1] < x[2]])
    save_instance(first, "all.json")
    save_instance(second, "rising.json")
    document = cli("diff", "all.json", "rising.json", "--symmetry", "square(x)", "--json", exits=1)
    assert (document["class_count"], document["lost_classes"], document["keeps_exactly_one"]) == (
        30,
        7,
        False,
    )
    images = [document["lost_example"]["solution"]]
    images.append([images[0].index(row) for row in range(7)])
    images += [image[::-1] for image in images]
    images += [[6 - column for column in image] for image in images]
    assert all(first.allows(image) and not second.allows(image) for image in images)


def test_sound_symmetry_breaking_may_keep_several_members(solve_in_process, capsys):
    difference = diff(*add_costas_constraints(lambda x: [x[0] < x[6]]), symmetry="square(x)")
    assert (difference.verdict, difference.lost_classes, difference.classes.class_count) == (
        Verdict.AGREE,
        0,
        30,
    )
    print_difference(difference)
    output = capsys.readouterr().out
    assert "are in one class" in output
    assert output.endswith("same: the second model keeps a member of every class, and several of some\n")


def test_ordered_rows_keep_exactly_one_member_beyond_enumeration(solve_in_process):
    difference = diff(create_matrix((3, 7)), create_matrix((3, 7), order_lines), symmetry="rows(m)")
    assert (difference.classes.class_count, difference.classes.keeps_exactly_one) == (357760, True)


def test_double_lex_loses_no_class_unless_its_directions_differ():
    first = create_matrix((5, 5))
    sound = diff(
        first,
        create_matrix((5, 5), lambda m: order_lines(m) + order_lines(list_columns(m))),
        symmetry=ROWS_AND_COLUMNS,
        timeout=120,
    )
    assert (sound.verdict, sound.classes.class_count, sound.classes.has_duplicates) == (
        Verdict.AGREE,
        5624,
        True,
    )
    mixed = create_matrix((5, 5), lambda m: order_lines(m) + order_lines(list_columns(m)[::-1]))
    solution = diff(first, mixed, symmetry=ROWS_AND_COLUMNS, timeout=120).classes.lost_example.solution
    for columns in permutations(range(5)):
        rows = sorted([solution[5 * row + column] for column in columns] for row in range(5))
        assert not mixed.allows([value for row in rows for value in row])


def test_an_added_solution_is_a_difference(solve_in_process):
    first = create_matrix((2, 2), lambda m: [sum(m.flat) <= 3])
    difference = diff(first, create_matrix((2, 2), order_lines), symmetry="rows(m)")
    assert (difference.verdict, difference.lost_classes) == (Verdict.DISAGREE, 0)
    assert difference.second_example.solution == (1, 1, 1, 1)


def test_a_symmetry_must_preserve_the_solutions_and_the_objective(solve_in_process):
    with pytest.raises(NotASymmetry, match="no symmetry of the instance"):
        diff(create_matrix((2, 2), order_lines), create_matrix((2, 2)), symmetry="rows(m)")
    x = variables(4)
    weighted = create_matrix((2, 2), objective=minimize(x[0] + x[1]))
    assert diff(weighted, weighted, symmetry="columns(m)").verdict is Verdict.AGREE
    with pytest.raises(NotASymmetry, match=r"no symmetry of the objective .* objective = "):
        diff(weighted, weighted, symmetry="rows(m)")


def test_what_the_timeout_leaves_open_is_not_claimed(solve_in_process, monkeypatch, capsys):
    def raise_inconclusive(*_):
        raise InconclusiveError

    monkeypatch.setattr(diff_command.SolverPortfolio, "count_solutions", lambda *_: None)
    monkeypatch.setattr(diff_command.SolverPortfolio, "find_solution", raise_inconclusive)
    difference = diff(
        create_matrix((3, 3)), create_matrix((3, 3), order_lines), symmetry="rows(m)", timeout=0.01
    )
    assert (difference.verdict, difference.lost_classes) == (Verdict.INCONCLUSIVE, None)
    assert difference.classes.keeps_exactly_one is None
    print_difference(difference)
    assert "cannot tell: no lost class was found, and none is ruled out" in capsys.readouterr().out

    x = variables(40)
    implied = create_matrix((40,), lambda m: [sum(x) <= 20, sum(x[:-1]) <= 20])
    difference = diff(implied, implied, symmetry="reversal(m)", timeout=0.01)
    assert difference.verdict is Verdict.INCONCLUSIVE
    assert difference.classes.unverified_symmetries == ("reversal(m)",)


def test_the_search_handles_a_board_and_free_auxiliary_variables(solve_in_process, monkeypatch):
    first, x = CATALOGUE["costas"].instance(5), variables(6)
    domains = [*first.domains, range(20)]
    between = [x[0] < x[5], x[5] < x[1]]
    second = Instance("custom", 5, domains, [*first.constraints, *between, x[1] < x[2]], helpers=1)
    expected = diff(first, second, symmetry="square(x)").classes
    monkeypatch.setattr(class_comparison, "get_enumeration_limit", lambda instance: 0)
    classes = diff(first, second, symmetry="square(x)").classes
    assert classes.lost_example is not None
    assert (classes.class_count, classes.has_duplicates) == (6, expected.has_duplicates)
    assert classes.lost_count == expected.lost_count > 0
