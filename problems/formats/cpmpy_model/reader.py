"""Read a CPMpy model from its expression trees, without any of CPMpy's transformations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cpmpy
import numpy as np
from cpmpy.expressions.core import Expression
from cpmpy.expressions.globalfunctions import FloatSum
from cpmpy.expressions.variables import NegBoolView, _NumVarImpl

from ...domains import build_interval_domain
from ...errors import InputError
from ...instance import Instance, Objective
from ...locations import Location
from ...objective import build_weighted_objective
from ...provenance import Origin, Source
from ...rationals import rationalize_float, rationalize_floats
from ...serialization import pickle_by_value
from ..library_support.builder import LibraryBuilder, LibraryVariable
from .expressions import Translator

MAX_REPORTED_NAMES = 5


def read_object(
    model: Any, source: Source, declarations: Sequence[tuple[str, Any]] = (), other_models: Iterable[Any] = ()
) -> Instance:
    """Read the CPMpy `model`, which references only the variables that its expressions use.

    `declarations` pairs each variable or array that a script created with its Python name. All of them are
    counted, except those that only `other_models`, the script's other models, use.
    """
    if not isinstance(model, cpmpy.Model):
        raise InputError(f"of CPMpy's objects, only a Model can be read, not a {type(model).__name__}")
    used_variables = _collect_variables(model)
    foreign_names = {
        variable.name
        for other_model in other_models
        for variable in _iterate_variables(_get_expression_roots(other_model))
    }
    variables, display_names = {}, {}
    for python_name, array in declarations:
        elements = dict(np.ndenumerate(array)) if isinstance(array, np.ndarray) else {(): array}
        names = {element.name for element in elements.values()}
        if not names.isdisjoint(used_variables) or names.isdisjoint(foreign_names):
            for index, element in elements.items():
                variables[element.name] = element
                if element.name.startswith(("IV", "BV")):  # CPMpy numbers the unnamed ones
                    array_name = python_name or next(iter(elements.values())).name
                    display_names[element.name] = f"{array_name}{list(index) or ''}".replace(" ", "")
    variables |= used_variables
    builder = LibraryBuilder(
        [
            LibraryVariable(
                str(display_names.get(name, name)),
                build_interval_domain(variable.lb, variable.ub),
                (str(name), variable.lb, variable.ub),
            )
            for name, variable in variables.items()
        ]
    )
    _translate_model(model, Translator(dict(zip(variables, builder.variables, strict=True)), builder))
    origin = Origin(
        "cpmpy",
        source,
        count_note=_describe_unused_variables(
            [display_names.get(name, name) for name in variables if name not in used_variables]
        ),
    )
    original = pickle_by_value((model, list(variables.values())))
    return builder.build_with_original(origin, original, cpmpy.__version__)


def _translate_model(model: Any, translate: Translator) -> None:
    builder, location = translate.builder, "the objective"
    try:
        if isinstance(objective := model.objective_, FloatSum):
            terms = zip(translate(objective.vars), rationalize_floats(objective.coeffs.tolist()), strict=True)
            offset = rationalize_float(objective.const)
            builder.objective = build_weighted_objective(list(terms), offset, not model.objective_is_min)
        elif model.objective_ is not None:
            builder.objective = Objective(translate(model.objective_), not model.objective_is_min)
        for index, constraint in enumerate(_flatten_items(model.constraints)):
            location = f"constraint {index}"
            builder.post(translate(constraint), Location(name=_get_description(constraint), ordinal=index))
    except RecursionError:
        raise InputError(f"{location} is nested too deeply: pass a list to one sum, any or all") from None
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def _get_description(constraint: Any) -> str:
    """Return the text that `set_description` gave `constraint`, or "" if there is none."""
    description = getattr(constraint, "_description", None) or ""
    return str(getattr(description, "text", description))  # --python may have a CPMpy that stores a string


def _collect_variables(model: Any) -> dict[str, Any]:
    """Return the variables of `model` by name, as CPMpy identifies a variable by its name."""
    variables: dict[str, Any] = {}
    for variable in _iterate_variables(_get_expression_roots(model)):
        if variables.setdefault(variable.name, variable).get_bounds() != variable.get_bounds():
            raise InputError(
                f"two variables with different bounds are named {variable.name}, "
                "and CPMpy would take them for one: rename one of them"
            )
    return variables


def _get_expression_roots(model: Any) -> list[Any]:
    objective = model.objective_
    return [model.constraints, objective.vars if isinstance(objective, FloatSum) else objective]


def _iterate_variables(root: Any) -> Iterator[Any]:
    stack, visited = [root], set()
    while stack:
        for item in _flatten_items(stack.pop()):
            if isinstance(item, _NumVarImpl):
                yield item._bv if isinstance(item, NegBoolView) else item
            elif isinstance(item, Expression) and id(item) not in visited:
                visited.add(id(item))
                stack.append(item.args)


def _flatten_items(nested: Any) -> Iterator[Any]:
    if isinstance(nested, np.ndarray):
        nested = nested.tolist()
    if isinstance(nested, list | tuple):
        for item in nested:
            yield from _flatten_items(item)
    else:
        yield nested


def _describe_unused_variables(unused_names: Sequence[str]) -> str:
    names_text = ", ".join(unused_names[:MAX_REPORTED_NAMES])
    if len(unused_names) > MAX_REPORTED_NAMES:
        names_text += ", ..."
    return f"no constraint mentions {names_text}, which CPMpy's own count leaves out" if unused_names else ""
