"""The output of `show` and `tree`."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from rich.text import Text

from ...harness.cases.case import Case
from ...harness.commands.placement import Placement
from ...harness.commands.search_tree import SearchTree
from ...problems import Solution
from ...problems.file_io import write_text
from ...problems.solution_grid import SolutionGrid, build_solution_grid
from ..charts import boards
from ..content.formatting import format_ratio
from .console import console, print_line, print_table, style_text

MAX_DRAWN_NODES = 160


def print_solutions(case: Case, solutions: Iterator[Solution], limit: int, svg: str | None) -> None:
    pictures = {
        solution: build_solution_grid(case.problem, case.instance, solution)
        for solution in islice(solutions, limit)
    }
    if svg is not None:
        _write_svg(list(pictures.values()), svg)
    else:
        for position, (solution, picture) in enumerate(pictures.items(), 1):
            values = "" if picture.captions else f": {','.join(map(str, solution[: case.instance.counted]))}"
            _print_picture(f"solution {position}{values}", picture)
    if svg != "-" and len(pictures) < limit:
        print_line("There are no more solutions." if pictures else "There are no solutions.", "quiet")
    elif svg != "-":
        print_line("For more, raise --limit, or use --list.", "quiet")


def print_placement(placement: Placement, svg: str | None) -> None:
    values_text = ",".join(map(str, placement.values))
    if svg is not None:
        _write_svg([placement.picture], svg)
    else:
        _print_picture(values_text, placement.picture)
    if svg != "-":
        verb, severity = ("is", "good") if placement.is_solution else ("is not", "bad")
        print_line(f"{values_text} {verb} a solution", severity)


def _write_svg(pictures: Sequence[SolutionGrid], file: str) -> None:
    if file == "-":
        sys.stdout.buffer.write(boards.draw_svg(pictures).encode())
    else:
        print_line(f"Wrote {write_text(file, boards.draw_svg(pictures))}")


def _print_picture(caption: str, picture: SolutionGrid) -> None:
    print_line(caption, "quiet")
    drawing = Text("\n".join(boards.draw_text(picture)))
    drawing.highlight_regex(r"[Q●]", "bold cyan")
    drawing.highlight_regex(r"\[.\]|\*", "bold red")
    console.print(drawing, soft_wrap=True)
    for line in boards.describe_conflicts(picture):
        print_line(line, "bad")
    print_line()


def print_tree(tree: SearchTree) -> None:
    if len(tree.nodes) <= MAX_DRAWN_NODES:
        print_line("empty board")
        for line in _draw_subtree(tree, set(tree.nodes), (), ""):
            console.print(line, soft_wrap=True)
    else:
        print_line(f"The tree has over {MAX_DRAWN_NODES} nodes, too many to draw: try N=6 or less.", "quiet")
    print_line()
    pruned, unpruned = tree.pruned_by_depth, tree.unpruned_by_depth
    rows = [
        *zip(map(str, range(len(pruned))), unpruned, pruned, strict=True),
        ("all", sum(unpruned), sum(pruned)),
    ]
    print_table(
        ["depth", "without pruning", "with pruning"], ([depth, f"{a:,}", f"{b:,}"] for depth, a, b in rows)
    )
    print_line(
        f"Pruning visits {format_ratio(sum(unpruned) / sum(pruned))} fewer nodes, "
        f"and finds all {pruned[-1]:,} solutions."
    )


def _draw_subtree(tree: SearchTree, visited: set[Solution], node: Solution, indent: str) -> Iterator[Text]:
    """Yield a line for each descendant of `node`. Adjacent pruned children share one line."""
    row = len(node)
    groups: list[tuple[bool, Sequence[int]]] = []
    columns = tree.instance.domains[row] if row < tree.instance.n else ()
    for is_visited, group in groupby(columns, lambda column: (*node, column) in visited):
        neighbours = list(group)
        groups += [(True, [column]) for column in neighbours] if is_visited else [(False, neighbours)]
    for position, (is_visited, group) in enumerate(groups, 1):
        line = style_text(indent + ("└─ " if position == len(groups) else "├─ "), "quiet")
        if not is_visited:
            yield Text.assemble(
                line, style_text(f"✗ row {row}, column {', '.join(map(str, group))}: pruned", "quiet")
            )
            continue
        child = (*node, group[0])
        solved = f"  ✓ solution {','.join(map(str, child))}" if len(child) == tree.instance.n else ""
        yield Text.assemble(line, f"Q row {row}, column {group[0]}", style_text(solved, "good"))
        yield from _draw_subtree(tree, visited, child, indent + ("   " if position == len(groups) else "│  "))
