"""Read FlatZinc. The output variables are counted or, if there are none, all that were not introduced."""

from fnmatch import fnmatchcase

from ...file_io import read_model_text
from ...instance import Instance
from ...locations import Location
from ...provenance import Origin, Source
from .. import has_json_suffix
from .lexer import list_token_lines
from .parser import parse_text
from .translation import translate_model
from .variables import NamedVariable
lazy from .json_parser import parse_json_file


def read(source: Source, with_locations: bool = False) -> Instance:
    assert source.path is not None
    locations: list[Location] = []
    if has_json_suffix(source.path):
        model = parse_json_file(source.path)
        if with_locations:
            locations = [Location(model.format_location(call.position)) for call in model.calls]
    else:
        text = read_model_text(source.path)
        model = parse_text(text, lambda line: f"{source.path}, line {line}", with_locations)
        if with_locations:
            line_numbers, file = list_token_lines(text), str(source.path)
            locations = [
                Location(file, line_numbers[call.position], name=call.label, ordinal=call.position)
                for call in model.calls
            ]
    has_outputs = any(declaration.is_output for declaration in model.declarations)
    named_variables = []
    for name, type_name, elements, ranges, is_output, is_original in model.declarations:
        is_counted = is_output if has_outputs else is_original
        if is_counted or any(fnmatchcase(name, pattern) for pattern in source.on):
            axes = tuple(tuple(map(str, range(low, high + 1))) for low, high in ranges)
            named_variables.append(
                NamedVariable(name, type_name, elements, axes, is_counted, name if ranges else f"[{name}]")
            )
    return translate_model(model, named_variables, Origin("minizinc", source), locations)
