"""Run MiniZinc on the original model, with one of its own solvers.

The model is flattened for that solver with a request file, which selects the counted values and restricts domains.
For enumeration the objective is removed from the flat model, or the solver would print only improving solutions.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...problems import Instance, Solution
from ...problems.domains import get_domain_runs
from ...problems.file_io import read_model_text, strip_compression_suffix
from ...problems.minizinc_driver import build_input_arguments
from ...problems.provenance import Rewrite
from ..engine_support.minizinc import MiniZincEngine
from ..engine_support.parsers.flatzinc import parse_arrays
from ..solver import OptionChoices
from .base import NativeSolver, get_origin, get_restricted_domains, needs_projection
from .flatzinc_json import JsonModel
lazy from .flatzinc_rewrites import rewrite_flatzinc

OUTPUT_PREFIX = "crosscount_cells"
_OUTPUT_ANNOTATIONS = r"::\s*(?:output_var\b|output_array\s*\([^)]*\))"
_COMPILER_ANNOTATIONS = r"::\s*(?:is_defined_var\b|var_is_introduced\b|defines_var\s*\([^)]*\))"
# Output annotations, and a model's own annotations, which FlatZinc has no declarations for.
_OTHER_ANNOTATIONS = (
    r"::\s*(?!(?:is_defined_var|var_is_introduced|defines_var|domain|bounds)\b)\w+(?:\([^()]*\))?(?=\s*[:=;])"
)


class MiniZinc(NativeSolver):
    tool = "minizinc"

    def __init__(self, solver: str = "gecode", minizinc: str = "minizinc", **options: Any) -> None:
        self.engine = MiniZincEngine(str(solver), str(minizinc), **options)
        self.family, self.is_seeded = self.engine.family, self.engine.is_seeded
        self.version = f"{self.engine.driver.read_version()} with {self.engine.version}"
        self.hazard = self.engine.hazard
        # A MIP engine has no reified constraints.
        self.rewrites = tuple(
            rewrite for rewrite in Rewrite if rewrite is not Rewrite.REIFIED or not self.engine.is_linear
        )

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return self.engine.declared_flags.list_safe_options(is_counting)

    def warm_up(self) -> None:
        self.engine.library.prepare_files()

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        return self._iterate_solutions(instance, is_optimising=False)

    def optimise(self, instance: Instance) -> Iterator[Solution]:
        return self._iterate_solutions(instance, is_optimising=True)

    def build_flatzinc(self, instance: Instance) -> str:
        """Return the FlatZinc that the engine gets for `instance`, which has no empty domain."""
        is_optimising = instance.objective is not None
        with tempfile.TemporaryDirectory() as temporary_directory:
            flat_path = Path(temporary_directory, "flat.fzn")
            self._flatten_model(instance, flat_path)
            text = flat_path.read_text(encoding="utf-8")
        text = _rewrite_output(text, is_optimising or not needs_projection(instance), is_optimising)
        rewrites = get_origin(instance).rewrites
        return rewrite_flatzinc(text, rewrites) if rewrites else text

    def _iterate_solutions(self, instance: Instance, is_optimising: bool) -> Iterator[Solution]:
        if not all(get_restricted_domains(instance).values()):
            return
        text = self.build_flatzinc(
            instance if is_optimising else instance.replace_unvalidated(objective=None)
        )
        with tempfile.TemporaryDirectory() as temporary_directory:
            flat_path = Path(temporary_directory, "flat.fzn")
            flat_path.write_text(text, encoding="utf-8")
            solutions = map(_parse_solution, self.engine.iterate_solution_texts(flat_path, is_optimising))
            may_repeat = not is_optimising and (
                needs_projection(instance) or _has_free_auxiliary_variables(text)
            )
            yield from _deduplicate_solutions(solutions) if may_repeat else solutions

    def _flatten_model(self, instance: Instance, flat_path: Path) -> None:
        source, request_path = get_origin(instance).source, flat_path.with_name("crosscount_request.mzn")
        assert source.path is not None
        encodings = json.loads(get_origin(instance).payload)
        if not get_origin(instance).reader:  # a FlatZinc file
            text = read_model_text(source.path)
            if strip_compression_suffix(source.path).suffix.lower() == ".json":
                json_model = JsonModel(text)
                text = "\n".join(json_model.iterate_items())
                for name, encoding in encodings.items():
                    encoding["address"] = json_model.format_elements(name)
            else:  # FlatZinc is MiniZinc too, but these annotations would let the compiler drop constraints
                text = re.sub(f"{_OUTPUT_ANNOTATIONS}|{_COMPILER_ANNOTATIONS}", "", text)
            source = source._replace(path=flat_path.with_name("original.mzn"))
            flat_path.with_name("original.mzn").write_text(text, encoding="utf-8")
        request_path.write_text("\n".join(_iterate_request_items(instance, encodings)), encoding="utf-8")
        options = ("--output-mode", "dzn", "--no-output-ozn", "--fzn", flat_path)
        self.engine.library.compile_model(
            *options, *build_input_arguments(source, flat_path.parent), request_path
        )


def _iterate_request_items(instance: Instance, encodings: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Yield the request's items: an array for each name, with its values encoded as in `instance`."""
    yield from (
        f"predicate {OUTPUT_PREFIX}_{type_name}(int: name_index, array[int] of var {type_name}: elements);"
        for type_name in ("int", "bool")
    )
    restricted_domains, start = get_restricted_domains(instance), 0
    counted_name_count = _count_counted_names(instance)
    for index, name in enumerate(instance.names):
        array, (type_name, elements) = f"crosscount_array{index}", _format_encoded_array(encodings[name.name])
        restricted_variables = [
            variable for variable in range(start, start + name.size) if variable in restricted_domains
        ]
        if index < counted_name_count or restricted_variables:
            yield f"array[int] of var {type_name}: {array} = {elements};"
        if index < counted_name_count:
            yield f"constraint {OUTPUT_PREFIX}_{type_name}({index}, {array});"
        for variable in restricted_variables:
            values = " union ".join(
                f"({low}..{high})" for low, high in get_domain_runs(restricted_domains[variable])
            )
            yield f"constraint ({array}[{variable - start + 1}] + 0) in ({values});"
        start += name.size


def _count_counted_names(instance: Instance) -> int:
    """Return the number of leading names in `instance` whose variables are all counted."""
    start = 0
    for index, name in enumerate(instance.names):
        if (start := start + name.size) > instance.counted:
            return index
    return len(instance.names)


def _format_encoded_array(encoding: dict[str, Any]) -> tuple[str, str]:
    """Return the element type and the MiniZinc array for a name, given its `encoding` from the reader."""
    generator = f"crosscount_element in {encoding['address']}"
    if encoding.get("is_optional"):
        member = f"{encoding['members']}[crosscount_index]"
        is_member = f"occurs(crosscount_element) /\\ {member} in deopt(crosscount_element)"
        bit = f"if crosscount_index = 0 then absent(crosscount_element) else {is_member} endif"
        return "bool", f"[{bit} | {generator}, crosscount_index in 0..{len(encoding['members'])}]"
    if "members" in encoding:
        members = f"crosscount_member in {encoding['members']}"
        return "bool", f"[crosscount_member in crosscount_element | {generator}, {members}]"
    if "absent" in encoding:
        absent = encoding["absent"]
        value = f"if occurs(crosscount_element) then deopt(crosscount_element) + 0 else {absent} endif"
        return "int", f"[{value} | {generator}]"
    return encoding["type"], f"[crosscount_element | {generator}]"


def _rewrite_output(flatzinc: str, keeps_search: bool, keeps_objective: bool) -> str:
    """Rewrite `flatzinc` so that the requested arrays are its only output.

    MiniZinc writes one item per line, and the solve item last.
    """
    items, _, solve_item = f"\n{flatzinc}".rpartition("\nsolve")
    search = re.sub(r"\b(satisfy|(minimize|maximize) [^ ;]+)\s*;\s*$", "", solve_item)
    method = solve_item[len(search) :].strip() if keeps_objective else "satisfy;"
    is_systematic = not re.search(r"restart_|relax_and_reconstruct", search)
    array_literals = dict(re.findall(r"(?m)^array [^:\n]*: (\w+).*= (\[.*\]);$", items))
    outputs = ""
    for type_name, name_index, argument in re.findall(
        rf"(?m)^constraint {OUTPUT_PREFIX}_(\w+)\((\d+), ?([^)]*)\)", items
    ):
        elements = array_literals.get(argument, argument)
        if size := len(re.findall(r"[^\[\], ]+", elements)):
            index_set = f"[1..{size}]"
            outputs += (
                f"\narray {index_set} of var {type_name}: {OUTPUT_PREFIX}{name_index}"
                f" :: output_array({index_set}) = {elements};"
            )
    items = re.sub(rf"(?m)\n(constraint|predicate) {OUTPUT_PREFIX}_.*|{_OTHER_ANNOTATIONS}", "", items)
    declarations, *constraints = re.split(r"(?=\nconstraint )", items, maxsplit=1)
    solve = f"\nsolve {search if keeps_search and is_systematic else ''} {method}\n"
    return "".join([declarations, outputs, *constraints, solve])


def _has_free_auxiliary_variables(flatzinc: str) -> bool:
    """Return whether two distinct solutions of `flatzinc` may have the same counted values."""
    output_elements = " ".join(re.findall(rf"(?m)^array [^:\n]*: {OUTPUT_PREFIX}\d+ ?::.*= (.*)$", flatzinc))
    undefined = re.findall(r"(?m)^var [^:\n]*: (\w+)\b(?!.*(?:is_defined_var|=))", flatzinc)
    return "_imp(" in flatzinc or not set(undefined) <= set(re.findall(r"\w+", output_elements))


def _parse_solution(solution: str) -> Solution:
    arrays = {
        int(name.removeprefix(OUTPUT_PREFIX)): values
        for name, values in parse_arrays(solution).items()
        if OUTPUT_PREFIX in name
    }
    return tuple(value for index in sorted(arrays) for value in arrays[index])


def _deduplicate_solutions(solutions: Iterator[Solution]) -> Iterator[Solution]:
    seen = set()
    for solution in solutions:
        if solution not in seen:
            seen.add(solution)
            yield solution
