"""Read a python-constraint Problem. Constraints have their documented semantics, even where the code differs."""

from contextlib import suppress
from importlib import metadata
from typing import Any

import constraint as library

from ...errors import InputError
from ...instance import Instance
from ...locations import Location
from ...provenance import Origin, Source
from ...serialization import pickle_by_value
from ..library_support.builder import LibraryBuilder
from .constraints import translate_constraint
from .functions import FunctionTranslator
from .strings import translate_string
from .values import ValueEncoding


def read_object(model: Any, source: Source, codes: dict[Any, int] | None = None) -> Instance:
    """Read the Problem `model`. `codes` has the integer of each value, if they must match another model's."""
    if not isinstance(model, library.Problem):
        raise InputError(
            f"of python-constraint's objects, only a Problem can be read, not a {type(model).__name__}"
        )
    if not model._variables:
        raise InputError("the Problem has no variables")
    original = b""
    with suppress(Exception):  # `native` then runs the script again, or reports that it cannot
        original = pickle_by_value(model)
    encoding = ValueEncoding(model._variables, codes)
    builder = LibraryBuilder(encoding.build_variables())
    variables = dict(zip(model._variables, builder.variables, strict=True))
    translator = FunctionTranslator(encoding, variables, builder.domains)
    constraints = []
    for index, (constraint, scope) in enumerate(model._constraints):
        try:
            constraints.append(translate_constraint(constraint, list(scope or model._variables), translator))
        except InputError as error:
            raise InputError(f"constraint {index}: {error}") from None
    constraints += [translate_string(text, translator) for text in model._str_constraints]
    for index, constraint in enumerate(translator.resolve_exceptions(constraints)):
        builder.post(constraint, Location(ordinal=index))
    origin = Origin("python-constraint", source)
    return builder.build_with_original(origin, original, metadata.version("python-constraint2"))
