"""The XCSP3 documents that ACE receives through `native`, and that a program or a built-in solver reads."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .....problems import InputError
from .....solvers import Unavailable
from .....solvers.engine_support.java import ACE_ENUMERATION_FLAG, AceEngine
from ....questions import Question
from ...command_engine import MODEL_PLACEHOLDER, CommandEngine
from ...engine import Candidate
from ...job import ReductionJob
from ...program_inputs import create_command_engine, iterate_program_inputs
from ...reduction_input import ReductionInput
from ..native_input import NativeInput, build_assignment, find_native_input
lazy from .....problems.formats.xcsp3.notation import iterate_references
lazy from .model import Xcsp3Model
lazy from .parser import DocumentParser


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    if native_input := find_native_input(reduction_input, "xcsp3"):
        engine = _create_ace_engine(native_input, reduction_input.seed)
        names = [reference for name in native_input.instance.names for reference in iterate_references(name)]
        parser = DocumentParser(zlib.decompress(native_input.origin.payload))
        for model, name_map in _iterate_models(parser, native_input.question):
            yield native_input.build_candidate(model, engine, [name_map.get(name, name) for name in names])
    for text, engine in iterate_program_inputs(reduction_input, job, "xcsp3"):
        parser = DocumentParser(text.encode())
        for model, name_map in _iterate_models(parser, reduction_input.case.question):
            names = [name_map.get(name, name) for name in parser.references]
            yield Candidate(model, engine, partial(build_assignment, names))


def _iterate_models(
    parser: DocumentParser, question: Question
) -> Iterator[tuple[Xcsp3Model, dict[str, str]]]:
    """Yield the document without arrays, blocks and slides, which reduces further, and then with them.

    Each comes with the names that it changes.
    """
    has_objective = question is Question.OPTIMUM
    model = parser.parse_model(has_objective, keeps_containers=False)
    yield (flat_model := model.flatten_arrays()), model.create_scalar_names()
    model = parser.parse_model(has_objective, keeps_containers=True)
    if model.serialize() != flat_model.serialize():
        yield model, {}


def _create_ace_engine(native_input: NativeInput, seed: int | None) -> CommandEngine:
    """Create the command of `native`. Only the user's options may be removed, as the others make ACE exact."""
    options = {**native_input.options, **({} if seed is None else {"seed": seed})}
    try:
        ace = AceEngine(options)
    except Unavailable as error:
        raise InputError(f"native is unavailable: {error}") from None
    engine = create_command_engine(
        [*ace.command, MODEL_PLACEHOLDER, *ace.options, ACE_ENUMERATION_FLAG], [ace.version]
    )
    groups = (group for group in engine.optional_groups if group[0][1:].partition("=")[0] in options)
    return replace(engine, optional_groups=tuple(groups))
