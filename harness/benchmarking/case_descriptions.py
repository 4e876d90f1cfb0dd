"""Describe the cases of a suite. The descriptions are stored, so that a report needs none of the files."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...problems import Instance
from ...problems.solution_grid import SolutionGrid, build_initial_grid
from ..cases.case import AnonymousProblem, Case

MAX_BOARDS = 12
MAX_NAMES = 4


@dataclass(frozen=True)
class CaseDescription:
    case: str
    description: str
    board: SolutionGrid | None = None


def describe_cases(cases: Sequence[Case]) -> list[CaseDescription]:
    """Describe a single case, or else the first boards. The problem and N describe a case of a series."""
    if len(cases) == 1 and not cases[0].in_series:
        return [_describe_case(cases[0])]
    return list(map(_describe_case, list(filter(_is_board, cases))[:MAX_BOARDS]))


def _is_board(case: Case) -> bool:
    return bool(case.problem.piece) and not case.in_series and case.instance.counted == case.n > 0


def _describe_case(case: Case) -> CaseDescription:
    name, instance = case.problem.name, case.instance
    if _is_board(case):
        board = build_initial_grid(case.problem, instance)
        return CaseDescription(
            case.label, f"{name} on a board of {case.n}×{case.n}{_describe_board(case, board)}", board
        )
    if isinstance(case.problem, AnonymousProblem) or instance.origin:
        return CaseDescription(case.label, _describe_model(instance))
    full_domains = case.problem.instance(case.n).domains
    description = f"{name} at N={case.n}"
    if restricted_count := sum(
        domain != full for domain, full in zip(instance.domains, full_domains, strict=True)
    ):
        description += (
            f" with {restricted_count:,} of its {_format_count(len(full_domains), 'variable')} restricted"
        )
    return CaseDescription(case.label, description)


def _describe_board(case: Case, board: SolutionGrid) -> str:
    placed_count = sum(any(row) for row in board.cells)
    if case.n > case.problem.max_n:  # such a board is read without the squares that its pieces attack
        free_count = (case.n - placed_count) * case.n - len(board.blocked)
        pieces, squares = _format_count(placed_count, "piece"), _format_count(free_count, "square")
        return f" with {pieces} placed or forced and {squares} free"
    changes = []
    if placed_count:
        changes.append(f"{_format_count(placed_count, 'piece')} placed")
    if board.blocked:
        changes.append(f"{_format_count(len(board.blocked), 'square')} blocked")
    return f" with {' and '.join(changes)}" if changes else ""


def _describe_model(instance: Instance) -> str:
    description = f"a model with {_format_count(instance.counted, 'counted variable')}"
    if 0 < len(names := [name.name for name in instance.counted_names]) <= MAX_NAMES:
        description += f" ({', '.join(names)})"
    if instance.helpers:
        description += f", {_format_count(instance.helpers, 'helper')}"
    return f"{description} and {_format_count(len(instance.constraints), 'constraint')}"


def _format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
