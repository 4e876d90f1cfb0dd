"""The file formats that a program can request. Each pairs a model writer with an output parser.

The writers are slow to import, so only that of the requested format is loaded.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, Protocol

from ...problems import Instance, Solution
from ...problems.lowering import Capacity
from ..engine_support.parsers import OutputParser
from ..solver import Solver
from ..takes import Takes
lazy from ...problems.encodings.cnf import CAPACITY as CNF_CAPACITY
lazy from ...problems.encodings.cnf import VOCABULARY as CNF_VOCABULARY
lazy from ...problems.encodings.cnf import Formula
lazy from ...problems.formats.dimacs.writer import serialize_formula as serialize_dimacs
lazy from ...problems.formats.flatzinc.writer import NATIVE as FLATZINC_NATIVE
lazy from ...problems.formats.flatzinc.writer import REIFIED as FLATZINC_REIFIED
lazy from ...problems.formats.flatzinc.writer import iterate_items as iterate_flatzinc_items
lazy from ...problems.formats.json.serializer import serialize_instance as serialize_json
lazy from ...problems.formats.minizinc.constraint_writer import NATIVE as MINIZINC_NATIVE
lazy from ...problems.formats.minizinc.constraint_writer import REIFIED as MINIZINC_REIFIED
lazy from ...problems.formats.minizinc.solver_input import iterate_items as iterate_minizinc_items
lazy from ...problems.formats.xcsp3.vocabulary import VOCABULARY as XCSP3_VOCABULARY
lazy from ...problems.formats.xcsp3.writer import serialize_instance as serialize_xcsp3
lazy from ..engine_support.parsers.dimacs import DimacsParser
lazy from ..engine_support.parsers.flatzinc import FlatZincParser, parse_arrays
lazy from ..engine_support.parsers.json_lines import JsonLinesParser
lazy from ..engine_support.parsers.xcsp3 import Xcsp3Parser, parse_values
lazy from .cnf_decoder import AssignmentDecoder

INT32_CAPACITY = Capacity(magnitude=10**9)


class Decoder(Protocol):
    """Translates the text of a printed solution. Both methods raise ValueError if it is malformed."""

    def iterate_solutions(self, text: str) -> Iterator[Solution]:
        """Yield the solutions that `text` stands for: at least one."""
        ...

    def count_solutions(self, text: str) -> int:
        """Return the number of solutions that `text` stands for."""
        ...


class SingleSolutionDecoder(NamedTuple):
    """The decoder of a format in which each text is one solution."""

    decode_solution: Callable[[str], Solution]

    def iterate_solutions(self, text: str) -> Iterator[Solution]:
        yield self.decode_solution(text)

    def count_solutions(self, text: str) -> int:
        return 1


class ModelFile(NamedTuple):
    """The input text of one run, with the parser and the decoder for its output."""

    text: str
    parser: OutputParser
    decoder: Decoder


class ExchangeFormat(NamedTuple):
    name: str
    suffix: str
    takes: Takes
    build_model_file: Callable[[Instance, Sequence[str]], ModelFile]
    """Takes the lowered model and the program's arguments. The model has helpers only if `supports_projection`."""
    supports_objectives: bool = True
    supports_projection: bool = False
    success_exit_codes: tuple[int, ...] = (0,)

    @property
    def placeholder(self) -> str:
        return f"{{{self.name}}}"


def _build_flatzinc_file(
    iterate_items: Callable[[Instance], Iterable[str]], instance: Instance, _: Sequence[str]
) -> ModelFile:
    """Serialize `instance` with `iterate_items`. MiniZinc and FlatZinc solvers share one output format."""

    def decode_solution(text: str) -> Solution:
        if "x" not in (arrays := parse_arrays(text)):
            raise ValueError("the array x is missing")
        return tuple(arrays["x"][:-1])

    text = "\n".join(iterate_items(instance)) + "\n"
    return ModelFile(text, FlatZincParser(), SingleSolutionDecoder(decode_solution))


def _build_xcsp3_file(instance: Instance, arguments: Sequence[str]) -> ModelFile:
    text = serialize_xcsp3(instance)
    array_sizes = {name: int(size) for name, size in re.findall(r'<array id="(\w+)" size="\[(\d+)\]"', text)}

    def decode_solution(instantiation: str) -> Solution:
        return tuple(map(int, parse_values(instantiation, array_sizes).get("x", ())))

    parser = Xcsp3Parser(arguments if instance.objective is None else ())
    return ModelFile(text, parser, SingleSolutionDecoder(decode_solution))


def _build_cnf_file(instance: Instance, _: Sequence[str]) -> ModelFile:
    formula = Formula(instance)
    return ModelFile(
        serialize_dimacs(formula, instance.helpers > 0), DimacsParser(), AssignmentDecoder(formula)
    )


def _build_json_file(instance: Instance, _: Sequence[str]) -> ModelFile:
    def decode_solution(text: str) -> Solution:
        values = json.loads(text)
        if any(type(value) is not int for value in values):
            raise ValueError("expected a list of integers")
        return tuple(values)

    return ModelFile(serialize_json(instance), JsonLinesParser(), SingleSolutionDecoder(decode_solution))


_FORMAT_FACTORIES: dict[str, Callable[[], ExchangeFormat]] = {
    "fzn": lambda: ExchangeFormat(
        "fzn",
        ".fzn",
        Takes(FLATZINC_NATIVE, FLATZINC_REIFIED, capacity=INT32_CAPACITY),
        partial(_build_flatzinc_file, iterate_flatzinc_items),
    ),
    "mzn": lambda: ExchangeFormat(
        "mzn",
        ".mzn",
        Takes(MINIZINC_NATIVE, MINIZINC_REIFIED, capacity=INT32_CAPACITY),
        partial(_build_flatzinc_file, iterate_minizinc_items),
    ),
    "xcsp3": lambda: ExchangeFormat(
        "xcsp3", ".xml", Takes(*XCSP3_VOCABULARY, capacity=INT32_CAPACITY), _build_xcsp3_file
    ),
    "cnf": lambda: ExchangeFormat(
        "cnf",
        ".cnf",
        Takes(*CNF_VOCABULARY, capacity=CNF_CAPACITY),
        _build_cnf_file,
        supports_objectives=False,
        supports_projection=True,
        success_exit_codes=(0, 10, 11, 20, 30),  # clasp exits with 11 if it reaches a limit after a solution
    ),
    "json": lambda: ExchangeFormat(
        "json", ".json", Solver.takes, _build_json_file, supports_objectives=False
    ),
}
FORMAT_NAMES = tuple(_FORMAT_FACTORIES)


@cache
def load_exchange_format(name: str) -> ExchangeFormat:
    return _FORMAT_FACTORIES[name]()
