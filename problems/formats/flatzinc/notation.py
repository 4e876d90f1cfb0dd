"""The syntax that FlatZinc and MiniZinc share."""

from collections.abc import Iterable

from ...instance import Instance


def format_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(texts)}]"


def format_solve_item(instance: Instance, search: str) -> str:
    """Return the solve item, with `search` as its variable selection. An objective must be a single variable."""
    counted = format_list([*(f"x{variable}" for variable in range(instance.counted)), "0"])
    phases = (f"int_search({group}, {search}, indomain_min, complete)" for group in (counted, "x"))
    goal = "satisfy"
    if objective := instance.objective:
        (variable,) = objective.expression.scope
        goal = f"{'maximize' if objective.is_maximised else 'minimize'} x{variable}"
    return f"solve :: seq_search({format_list(phases)}) {goal};"
