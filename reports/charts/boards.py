"""Draw a solution, with any attacks marked, as text or as SVG."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, pairwise
from math import ceil, sqrt
from textwrap import wrap

from rich.cells import cell_len

from ...problems.solution_grid import SolutionGrid
from ..content.formatting import escape_controls, join_with_and

SQUARE_SIZE, GAP, CHARACTER_WIDTH = 36, 18, 9
VALUE_FONT_SIZE, PIECE_FONT_SIZE, CELL_PADDING = 17, 26, 12
MONOSPACE_ADVANCE = 0.62  # of the font size
MAX_CONFLICTS = 8
MAX_SIZE_WITH_SYMBOLS = 32  # squares along a side: on a larger board, symbols are too small to read
MAX_SIZE_WITH_HEADER = 100  # beyond that, the columns' numbers run together
MAX_WIDTH = 640  # pixels, for a large board
LIGHT_COLOUR, DARK_COLOUR, BLOCKED_COLOUR, PIECE_COLOUR, CONFLICT_COLOUR = (
    "#f3ead7",
    "#cdb892",
    "#b5a684",
    "#1d2330",
    "#c43d00",
)


def draw_text(picture: SolutionGrid) -> list[str]:
    """Draw `picture` as text.

    On a board, a conflicting piece is in [brackets], * traces an attack, and x is a blocked square.
    """
    cells = [[escape_controls(cell) or "." for cell in row] for row in picture.cells]
    if not picture.is_board:
        width = max((len(cell) for row in cells for cell in row), default=0)
        rows = [" ".join(cell.rjust(width) for cell in row) for row in cells]
        captions = [escape_controls(caption) for caption in picture.captions]
        caption_width = max(map(len, captions), default=0)
        return [
            f"{caption:<{caption_width}} = {row}" for caption, row in zip(captions, rows, strict=False)
        ] or rows
    marks: dict[tuple[int, ...], str] = dict.fromkeys(map(tuple, picture.blocked), "x")
    for (top, left), (bottom, right) in _iterate_attacks(picture):
        if abs(right - left) in (0, bottom - top):
            slope = (right - left) // (bottom - top)
            marks.update({(row, left + slope * (row - top)): "*" for row in range(top + 1, bottom)})
    conflicting_rows, width = _find_conflicting_rows(picture), len(str(len(cells) - 1))

    def format_square(row: int, column: int) -> str:
        if not picture.cells[row][column]:
            return f" {marks.get((row, column), '.')} "
        return f"[{cells[row][column]}]" if row in conflicting_rows else f" {cells[row][column]} "

    if len(cells) > MAX_SIZE_WITH_HEADER:
        return [
            f"{row:>{width}} " + "".join(format_square(row, c).strip() for c in range(len(cells)))
            for row in range(len(cells))
        ]
    header = " " * (width + 1) + "".join(f"{column:^3}" for column in range(len(cells)))
    rows = (
        f"{row:>{width}} " + "".join(format_square(row, c) for c in range(len(cells)))
        for row in range(len(cells))
    )
    return [line.rstrip() for line in (header, *rows)]


def draw_compact_text(picture: SolutionGrid) -> list[str]:
    """Draw `picture` as text, but a board that is too wide for a page as a list of columns."""
    if not picture.is_board or len(picture.cells) <= MAX_SIZE_WITH_SYMBOLS:
        return draw_text(picture)
    columns = (next((str(index) for index, cell in enumerate(row) if cell), "?") for row in picture.cells)
    return ["The column of each row's piece:", *wrap(" ".join(columns), 100)]


def describe_conflicts(picture: SolutionGrid) -> list[str]:
    if picture.reasons and not picture.is_board:
        omitted_count = len(picture.reasons) - MAX_CONFLICTS
        return [
            *map(escape_controls, picture.reasons[:MAX_CONFLICTS]),
            *([f"and {omitted_count} more"] if omitted_count > 0 else []),
        ]
    lines = []
    for group in picture.conflicts[:MAX_CONFLICTS]:
        if not picture.is_board:
            names = join_with_and([f"x{variable}" for variable in group]) or "a constant"
            lines.append(f"{names} {'break' if len(group) > 1 else 'breaks'} the model")
        elif not group or max(group) >= len(picture.cells):
            lines.append("the pieces and the helpers break a rule together")
        elif len(group) == 1:
            lines.append(f"row {group[0]} has its piece on a square that is not allowed")
        else:
            verb = "attack each other" if picture.cells[group[0]].count("Q") else "break a rule together"
            lines.append(f"the pieces in rows {join_with_and(list(map(str, group)))} {verb}")
    omitted_count = len(picture.conflicts) - MAX_CONFLICTS
    return lines + ([f"and {omitted_count} more conflicts"] if omitted_count > 0 else [])


def draw_svg(pictures: Sequence[SolutionGrid], title: str = "Solution") -> str:
    """Draw `pictures` side by side, in rows."""
    margin = CHARACTER_WIDTH * max(
        (cell_len(escape_controls(caption)) + 1 for picture in pictures for caption in picture.captions),
        default=0,
    )
    grid_widths = (
        _compute_cell_width(picture) * max(map(len, picture.cells), default=0) for picture in pictures
    )
    width = margin + max(grid_widths, default=0) + GAP
    height = SQUARE_SIZE * max((len(picture.cells) for picture in pictures), default=0) + GAP
    column_count = max(min(ceil(sqrt(len(pictures) * 2 * height / width)), len(pictures)), 1)
    total_size = column_count * width, max(ceil(len(pictures) / column_count), 1) * height
    groups = (
        f'<g transform="translate({index % column_count * width + margin + GAP // 2} '
        f'{index // column_count * height + GAP // 2})">'
        f"{''.join(_draw_large_board(picture) if _is_large_board(picture) else _draw_grid(picture))}</g>"
        for index, picture in enumerate(pictures)
    )
    scale = MAX_WIDTH / width if any(map(_is_large_board, pictures)) else 1
    size = f'width="{total_size[0] * scale:.0f}" height="{total_size[1] * scale:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" '
        f'viewBox="0 0 {total_size[0]} {total_size[1]}" text-anchor="middle" font-family="sans-serif">'
        f"<title>{escape(escape_controls(title))}</title>{''.join(groups)}</svg>\n"
    )


def _get_font_size(picture: SolutionGrid) -> int:
    return PIECE_FONT_SIZE if picture.is_board else VALUE_FONT_SIZE


def _compute_cell_width(picture: SolutionGrid) -> int:
    """Return the width in pixels that fits the longest value of `picture` in a monospace font."""
    if _is_large_board(picture):
        return SQUARE_SIZE
    length = max((cell_len(escape_controls(cell)) for row in picture.cells for cell in row), default=0)
    return max(SQUARE_SIZE, ceil(length * MONOSPACE_ADVANCE * _get_font_size(picture)) + CELL_PADDING)


def _draw_grid(picture: SolutionGrid) -> Iterator[str]:
    cell_width = _compute_cell_width(picture)

    def get_x(column: int) -> int:
        return column * cell_width + cell_width // 2

    def get_y(row: int) -> int:
        return row * SQUARE_SIZE + SQUARE_SIZE // 2

    def draw_label(row: int, column: int, content: str, colour: str, size: int) -> str:
        position = f'x="{get_x(column)}" y="{get_y(row) + size * 0.36:g}"'
        font = f'font-size="{size}"' if content == "♛" else f'font-size="{size}" font-family="monospace"'
        return f'<text {position} {font} fill="{colour}">{escape(escape_controls(content))}</text>'

    squares = [
        (row, column, cell) for row, cells in enumerate(picture.cells) for column, cell in enumerate(cells)
    ]
    for row, column, _ in squares:
        fill = DARK_COLOUR if (row + column) % 2 else LIGHT_COLOUR
        position = f'x="{column * cell_width}" y="{row * SQUARE_SIZE}"'
        yield f'<rect {position} width="{cell_width}" height="{SQUARE_SIZE}" fill="{fill}"/>'
    for row, caption in enumerate(picture.captions):
        position = f'x="{-CHARACTER_WIDTH}" y="{get_y(row) + 5}" text-anchor="end"'
        label = escape(escape_controls(caption))
        yield f'<text {position} font-size="14" font-family="monospace" fill="#7a8290">{label}</text>'
    yield from (draw_label(row, column, "×", "#6b6455", 24) for row, column in picture.blocked)
    for (top, left), (bottom, right) in _iterate_attacks(picture):
        path = f"M{get_x(left)} {get_y(top)}L{get_x(right)} {get_y(bottom)}"
        yield f'<path d="{path}" stroke="{CONFLICT_COLOUR}" stroke-width="3" stroke-dasharray="5 4"/>'
    conflicting_rows = _find_conflicting_rows(picture)
    for row, column, cell in squares:
        if cell and row in conflicting_rows:
            yield f'<circle cx="{get_x(column)}" cy="{get_y(row)}" r="16" fill="{CONFLICT_COLOUR}"/>'
        if cell:
            symbol = "♛" if picture.is_board and cell == "Q" else cell
            yield draw_label(
                row,
                column,
                symbol,
                "#fff" if row in conflicting_rows else PIECE_COLOUR,
                _get_font_size(picture),
            )


def _is_large_board(picture: SolutionGrid) -> bool:
    return picture.is_board and len(picture.cells) > MAX_SIZE_WITH_SYMBOLS


def _draw_large_board(picture: SolutionGrid) -> Iterator[str]:
    """Draw `picture` in units of squares, with shaded blocked squares and a dot for each piece."""
    side, conflicting_rows = len(picture.cells), _find_conflicting_rows(picture)
    radius = max(0.42, side / 240)
    border = 2 * radius  # for the dots at the edge
    yield f'<g transform="scale({SQUARE_SIZE * side / (side + 2 * border):g}) translate({border:g} {border:g})">'
    yield f'<rect width="{side}" height="{side}" fill="{LIGHT_COLOUR}"/>'
    runs = []
    for (row, _), run in groupby(enumerate(picture.blocked), lambda item: (item[1][0], item[1][1] - item[0])):
        columns = [column for _, (_, column) in run]
        runs.append(f"M{columns[0]} {row + 0.5}h{len(columns)}")
    yield f'<path d="{"".join(runs)}" stroke="{BLOCKED_COLOUR}" shape-rendering="crispEdges"/>'
    for (top, left), (bottom, right) in _iterate_attacks(picture):
        path = f"M{left + 0.5} {top + 0.5}L{right + 0.5} {bottom + 0.5}"
        yield f'<path d="{path}" stroke="{CONFLICT_COLOUR}" stroke-width="{radius / 2:g}"/>'
    for row, cells in enumerate(picture.cells):
        size, colour = (1.8 * radius, CONFLICT_COLOUR) if row in conflicting_rows else (radius, PIECE_COLOUR)
        for column in (column for column, cell in enumerate(cells) if cell):
            yield f'<circle cx="{column + 0.5}" cy="{row + 0.5}" r="{size:g}" fill="{colour}"/>'
    yield "</g>"


def describe_symbols(picture: SolutionGrid) -> str:
    """Return the legend of the SVG of `picture`, or "" if it needs none."""
    if _is_large_board(picture):
        return "A dot is a piece" + (", and a shaded square is ruled out." if picture.blocked else ".")
    return "× is a blocked square." if picture.blocked else ""


def _find_conflicting_rows(picture: SolutionGrid) -> set[int]:
    return {row for group in picture.conflicts for row in group} if picture.is_board else set()


def _iterate_attacks(picture: SolutionGrid) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yield the squares of consecutive pieces in each conflict."""
    if not picture.is_board:
        return
    for group in picture.conflicts:
        squares = [
            (row, column)
            for row in group
            if row < len(picture.cells)
            for column, cell in enumerate(picture.cells[row])
            if cell
        ]
        yield from (pair for pair in pairwise(squares) if pair[0][0] != pair[1][0])
