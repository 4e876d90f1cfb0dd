"""Write a lowered instance as MiniZinc for a solver: with a search annotation, and every variable output in `x`."""

from collections.abc import Iterator

from ...instance import Instance
from ...nodes import AllDifferent
from ..flatzinc.notation import format_list, format_solve_item
from .constraint_writer import format_node, format_set, iterate_includes


def iterate_items(instance: Instance, search: str = "first_fail", consistency: str = "") -> Iterator[str]:
    """Yield the model's items. `consistency` is the annotation for all_different."""
    names = [f"x{variable}" for variable in range(len(instance.domains))]
    constraints = []
    for constraint in instance.constraints:
        annotation = consistency if isinstance(constraint, AllDifferent) and constraint.expressions else ""
        constraints.append(f"constraint {format_node(constraint, names.__getitem__)}{annotation};")
    yield from iterate_includes(constraints)
    yield from (
        f"var {format_set(domain)}: {name};" for name, domain in zip(names, instance.domains, strict=True)
    )
    yield from constraints
    # The trailing 0 gives the array a type when there are no variables.
    yield f"array[int] of var int: x :: add_to_output = {format_list([*names, '0'])};"
    yield format_solve_item(instance, search)
    yield 'output ["x = ", show(x), ";"];'
