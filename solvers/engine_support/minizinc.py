"""Run one of the solvers that a `minizinc` program is configured with."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...problems import InputError
from ...problems.minizinc_driver import MiniZincDriver, MiniZincError
from ..runtime.context import get_seed
from ..solver import UNDECLARED, NoAnswer, Unavailable
from .families import detect_family, normalize_family_name
from .minizinc_library import SolverLibrary
from .minizinc_options import DeclaredFlags
from .parsers.flatzinc import FlatZincParser

GECODE_MAX_INTEGER = 2**31 - 2
_LONG_INTEGER = re.compile(rb"(?<!\w)(?<!\d\.)\d{10,}(?!\w|\.\d)")


class MiniZincEngine:
    def __init__(self, solver: str, minizinc: str = "minizinc", /, **options: Any) -> None:
        """Select `solver`: a name, or what `minizinc --solver` accepts (an id, a tag or the path of an .msc file).

        `options` set the flags that its configuration declares.
        """
        try:
            self.driver = MiniZincDriver(minizinc)
            configurations = json.loads(self.driver.read_output("--solvers-json"))
        except (InputError, MiniZincError) as error:
            raise Unavailable(str(error)) from None
        except ValueError:
            raise Unavailable(f"{minizinc} is not the minizinc program") from None
        self.id, configuration = _select_configuration(self.driver, configurations, solver)
        self.family = _detect_family(configuration)
        self.version = f"{configuration['name']} {configuration['version']}"
        self._flags = configuration.get("stdFlags", ())
        self.is_seeded = "-r" in self._flags
        self.is_linear = "mip" in configuration.get("tags", ())
        self.declared_flags = DeclaredFlags(configuration, self.family)
        self.option_flags = [self.declared_flags.format_option(*option) for option in options.items()]
        """The arguments of each option."""
        self.hazard = self.declared_flags.find_hazard(options)
        self._executable = _find_standalone_executable(configuration)
        mznlib = configuration.get("extraInfo", {}).get("mznlib") or configuration.get("mznlib", "")
        # Current releases give a list, with the solver's own directory first.
        library_paths = mznlib if isinstance(mznlib, list) else [mznlib]
        self.library = SolverLibrary(self.driver, self.id, self.version, list(filter(None, library_paths)))

    def build_command(self, is_flat: bool, seed: int | None) -> list[str]:
        """Return the command that prints every solution, up to its model file, which is FlatZinc if `is_flat`."""
        flags = [argument for arguments in self.option_flags for argument in arguments]
        if seed is not None and self.is_seeded:
            flags += ["-r", str(seed)]
        # `minizinc` rejects some FlatZinc that it wrote itself.
        if is_flat and self._executable:
            return [self._executable, "-a", *flags]
        # Without --non-unique, MiniZinc remembers every solution and hides a solver's duplicates.
        return [str(self.driver.path), "--solver", self.id, "--all-solutions", "--non-unique", *flags]

    def iterate_solution_texts(self, model: Path, is_optimising: bool = False) -> Iterator[str]:
        """Yield the text of each solution. Raise unless the solver reports that its search is complete."""
        program, *arguments = self.build_command(model.suffix == ".fzn", get_seed())
        if is_optimising and "-s" in self._flags:  # the dual bound is one of the statistics
            arguments.append("-s")
        lines = MiniZincDriver(program).stream_lines(*arguments, model)
        parser = FlatZincParser()
        try:
            yield from parser.iterate_solution_texts(lines)
        except MiniZincError:
            if self.family == "gecode":
                self._check_gecode_range(model)
            raise
        if parser.has_error:
            raise MiniZincError(f"{self.version} printed =====ERROR=====")
        if not parser.is_complete:
            error_type = NoAnswer if parser.solution_text_count or parser.has_status else MiniZincError
            raise error_type(f"{self.version} stopped without reporting a complete search")

    def _check_gecode_range(self, model: Path) -> None:
        """Raise NoAnswer if the file `model` exceeds Gecode's documented range, which explains its failure."""
        largest = max(map(int, _LONG_INTEGER.findall(model.read_bytes())), default=0)
        if largest > GECODE_MAX_INTEGER:
            raise NoAnswer(
                f"{self.version} supports integers up to ±{GECODE_MAX_INTEGER}, but the model has {largest}"
            ) from None


def _select_configuration(
    driver: MiniZincDriver, configurations: list[dict[str, Any]], solver: str
) -> tuple[str, dict[str, Any]]:
    """Return the argument of `--solver` for `solver`, and its configuration. Raise Unavailable if it has none."""
    matching = [entry for entry in configurations if solver in (entry["id"], entry["id"].rpartition(".")[2])]
    matching += [entry for entry in configurations if solver.lower() == entry["name"].lower()]
    path = Path(solver).expanduser()
    solver_id = matching[0]["id"] if matching else str(path.absolute()) if path.suffix == ".msc" else solver
    if len({entry["version"] for entry in matching}) == 1:
        return solver_id, matching[0]
    try:  # among several versions of one solver, the configuration must be the one that MiniZinc selects
        return solver_id, json.loads(driver.read_output("--solver-json", solver_id))
    except (MiniZincError, ValueError) as error:
        installed_ids = ", ".join(entry["id"] for entry in configurations)
        reason = error if path.suffix == ".msc" else f"the installed solvers are {installed_ids}"
        raise Unavailable(f"MiniZinc has no solver {solver!r}: {reason}") from None


def _detect_family(configuration: dict[str, Any]) -> str:
    """Return the engine's family. A user's `configuration` may give a known engine another id."""
    family = detect_family(f"{Path(str(configuration.get('executable', ''))).name} {configuration['id']}")
    short_id = configuration["id"].rpartition(".")[2]
    if family != UNDECLARED:
        return family
    return "cpsat" if short_id == "sat" else normalize_family_name(short_id)


def _find_standalone_executable(configuration: dict[str, Any]) -> str | None:
    """Return the executable if it accepts text FlatZinc and -a, and needs nothing else from `minizinc`."""
    requirements = ("requiredFlags", "passedFlags", "needsMznExecutable", "needsStdlibDir", "needsPathsFile")
    is_standalone = "-a" in configuration.get("stdFlags", ()) and not any(
        map(configuration.get, requirements)
    )
    accepts_text = configuration.get("inputType", "FZN") == "FZN" and configuration.get("supportsFzn", True)
    executable = configuration.get("extraInfo", {}).get("executable")
    return executable if is_standalone and accepts_text and isinstance(executable, str) else None
