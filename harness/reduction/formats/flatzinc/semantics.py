"""What a FlatZinc model means, and what its engine printed, both by the names of its scalar variables.

A set variable has one key for each possible member, such as `s[3]`, with the value 0 or 1.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from .....problems import InputError, Instance
from .....problems.errors import format_truncated
from .....problems.formats.flatzinc.parser import parse_text
from .....problems.formats.flatzinc.translation import PREDICATES, translate_model
from .....problems.formats.flatzinc.variables import NamedVariable
from .....problems.lowering import are_auxiliaries_determined
from .....problems.provenance import Origin, Source
from .....solvers.engine_support.parsers.flatzinc import FlatZincParser
from ....questions import Question
from ...engine import EngineOutput, RunRequest
from ...model import NamedInstance, attach_variable_names
from .items import BOOLEAN_LITERALS, Declaration, parse_domain, split_elements

WIDE_TYPE = f"var {1 - 2**31}..{2**31 - 1}"
_FLOAT_TYPE = re.compile(r"float|\d\.\d|\de")
_ASSIGNMENT = re.compile(r"(\w+)\s*=\s*([^;]*);")


def is_known_predicate(name: str) -> bool:
    return re.sub("_(reif|imp)$", "", name) in PREDICATES


def read_items(
    declarations: Mapping[str, Declaration],
    calls: Sequence[tuple[str, str, Collection[str]]],
    goal: str,
    output_names: Collection[str],
) -> NamedInstance:
    """Read the model without its floats and unknown predicates. `calls` are (predicate, text, references)."""
    floats = {name for name, item in declarations.items() if _FLOAT_TYPE.search(item.type)}
    known_calls = [
        text
        for predicate, text, references in calls
        if is_known_predicate(predicate) and floats.isdisjoint(references)
    ]
    items = [item._replace(annotations=()) for name, item in declarations.items() if name not in floats]
    lines = [
        *(f"constraint {call};" for call in known_calls),
        f"solve {'satisfy' if goal.split()[-1] in floats else goal};",
    ]
    unbounded_names = set()
    try:
        instance = _translate_items(items, lines, output_names)
    except InputError:
        # The constraints that gave an integer its bounds may be gone. Any other error is raised again.
        unbounded_names = {item.name for item in items if item.type == "var int" and item.is_variable}
        bounded = [item._replace(type=WIDE_TYPE) if item.name in unbounded_names else item for item in items]
        instance = _translate_items(bounded, lines, output_names)
    is_relaxation = bool(floats) or len(known_calls) < len(calls)
    may_repeat = bool(floats) or not are_auxiliaries_determined(instance)
    return attach_variable_names(instance)._replace(
        is_relaxation=is_relaxation, may_repeat=may_repeat, unbounded_names=unbounded_names
    )


def parse_solver_output(
    stdout: bytes,
    declarations: Mapping[str, Declaration],
    objective_name: str,
    request: RunRequest,
    may_repeat: bool,
) -> EngineOutput:
    """Parse `stdout`. If solutions `may_repeat`, as some variables are not printed, a count is of the distinct ones."""
    parser = FlatZincParser()
    texts = list(parser.iterate_solution_texts(stdout.splitlines()))
    if parser.has_error:
        return EngineOutput(crash="the engine printed =====ERROR=====")
    if request.question is Question.COUNT and not request.solution_limit:
        count = len(set(texts) if may_repeat else texts)
        return EngineOutput(is_complete=True, count=count) if parser.is_complete else EngineOutput()
    solutions = [dict(_parse_solution(text, declarations)) for text in texts]
    objective = solutions[-1].get(objective_name) if solutions else None
    is_complete = parser.is_complete and not (request.question is Question.EXISTS and solutions)
    return EngineOutput(solutions, is_complete, objective=objective)


def _translate_items(
    items: Sequence[Declaration], lines: Sequence[str], output_names: Collection[str]
) -> Instance:
    text_lines = [*(item.format_item() for item in items), *lines]
    model = parse_text("\n".join(text_lines), lambda line: format_truncated(text_lines[line - 1]))
    scalars = [declaration for declaration in model.declarations if not declaration.index_ranges]
    scalar_names = {scalar.name for scalar in scalars}
    counted = scalar_names.intersection(output_names) or scalar_names  # all outputs may be floats
    named_variables = [
        NamedVariable(scalar.name, scalar.type, scalar.elements, (), scalar.name in counted, "")
        for scalar in scalars
    ]
    return translate_model(model, named_variables, Origin("", Source(Path("the FlatZinc"))))


def _parse_solution(text: str, declarations: Mapping[str, Declaration]) -> Iterator[tuple[str, int]]:
    for name, value in _ASSIGNMENT.findall(text):
        if (item := declarations.get(name)) is None:
            continue
        if item.elements is None:
            pairs = [(name, value.strip())]
        else:
            values = split_elements(value[value.rfind("[") + 1 :])
            if len(values) != len(item.elements):
                raise ValueError(f"{name} has {len(item.elements)} elements, but {len(values)} were printed")
            pairs = zip(item.elements, values, strict=True)
        for element, element_value in pairs:
            if element in declarations:
                yield from _parse_value(declarations[element], element_value)


def _parse_value(item: Declaration, text: str) -> Iterator[tuple[str, int]]:
    if item.type.startswith("var set of "):
        members = parse_domain(text) or ()
        possible_members = parse_domain(item.type.removeprefix("var set of ")) or ()
        yield from ((f"{item.name}[{member}]", int(member in members)) for member in possible_members)
    elif not _FLOAT_TYPE.search(item.type):
        yield item.name, BOOLEAN_LITERALS.index(text) if text in BOOLEAN_LITERALS else int(text)
