"""The solver for a program that reads the model from a file."""

import signal
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from ...problems import Instance, Solution
from ...problems.lowering import TooLarge
from ...problems.subprocess_runner import ProcessRun, stream_process_lines
from ..engine_support.parsers import OutputParser
from ..engine_support.parsers.base import MAX_SOLUTION_LENGTH
from ..lowering_solver import LoweringSolver
from ..optimisation import lower_for_engine, run_engine_optimiser
from ..runtime.context import get_seed
from ..solver import NoAnswer, Part, SolverCapabilities, restrict_to_part
from .count_solver import TimedCount
from .errors import (
    ProgramFailed,
    UnreadableOutput,
    describe_exit,
    describe_output_tail,
    quote_output_tail,
    quote_text,
)
from .exchange_formats import ExchangeFormat, ModelFile
from .placeholders import SEED_PLACEHOLDER, expand_placeholders

_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGKILL)
# A shell reports a signal as 128 plus its number.
_CRASH_EXIT_CODES = {
    code for signal_number in _CRASH_SIGNALS for code in (-signal_number, 128 + signal_number)
}


class FileSolver(LoweringSolver):
    restart_cost = 3000

    def __init__(
        self,
        exchange_format: ExchangeFormat,
        command: Sequence[str],
        arguments: Sequence[str],
        enumeration_arguments: Sequence[str] = (),
        seed_arguments: Sequence[str] = (),
    ) -> None:
        """Configure the program. `enumeration_arguments` are appended to make it print solutions, not only count.

        `seed_arguments` are appended to a run that has a seed.
        """
        self.seed_arguments = seed_arguments
        self.is_seeded = any(SEED_PLACEHOLDER in argument for argument in (*arguments, *seed_arguments))
        self.exchange_format, self.takes = exchange_format, exchange_format.takes
        self.command, self.arguments, self.enumeration_arguments = command, arguments, enumeration_arguments
        self._runs: list[ProcessRun] | None = None

    def detect_capabilities(self) -> SolverCapabilities:
        capabilities = super().detect_capabilities()
        return (
            capabilities if self.exchange_format.supports_objectives else capabilities._replace(optimise=None)
        )

    def count(self, instance: Instance) -> int:
        """Return the count with the program's own measurements, which exclude writing the file."""
        lowered, runs = self.lower_model(instance), []
        self._runs = runs
        try:
            can_project = lowered.needs_projection and self.exchange_format.supports_projection
            count = self._count_projected(lowered.instance) if can_project else None
            count = self._count_model(lowered) if count is None else count
        finally:
            self._runs = None
        return TimedCount.from_runs(count, runs) if runs else count

    def count_lowered(self, instance: Instance) -> int:
        if not all(instance.domains):
            return 0
        model_file = self._build_model_file(instance, objective=None)
        printed_count = 0
        with closing(self._run_program(model_file, instance)) as texts:
            for text in texts:
                try:
                    printed_count += model_file.decoder.count_solutions(text)
                except ValueError as error:
                    raise _build_decoding_error(text, error) from None
        return select_count(model_file.parser, printed_count)

    def enumerate_lowered(self, instance: Instance) -> Generator[Solution]:
        return self._search_solutions(instance.replace_unvalidated(objective=None))

    def optimise(self, instance: Instance) -> Generator[Solution]:
        return run_engine_optimiser(self, self._search_solutions, instance)

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Return a single part, since each part would start the program again."""
        return [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        return int(self.count(restrict_to_part(instance, part)))

    def build_input(self, instance: Instance) -> ModelFile:
        """Return the file that the program gets for `instance`. Raise TooLarge if it gets none."""
        if instance.objective is not None:
            if not self.exchange_format.supports_objectives:
                raise TooLarge(f"the format {self.exchange_format.name} has no objective")
            return self._build_model_file(lower_for_engine(self, instance))
        lowered = self.lower_model(instance)
        can_project = lowered.needs_projection and self.exchange_format.supports_projection
        helper_count = lowered.instance.helpers if can_project else 0
        return self._build_model_file(lowered.instance, helpers=helper_count)

    def _count_projected(self, instance: Instance) -> int | None:
        """Return the projected count, or None if the program enumerates solutions instead.

        Many counters ignore a projection, so the output must state that it was applied.
        """
        if not all(instance.domains):
            return 0
        model_file = self._build_model_file(instance, helpers=instance.helpers, objective=None)
        with closing(self._run_program(model_file, instance)) as texts:
            if next(texts, None) is not None:
                return None
        if model_file.parser.total and not model_file.parser.is_projected:
            raise NoAnswer("the model needs a projected count, but the output lacks `c s type pmc`")
        return model_file.parser.total or 0

    def _search_solutions(self, instance: Instance) -> Generator[Solution]:
        if not all(instance.domains):
            return
        model_file = self._build_model_file(instance)
        partial_texts, printed_count = [], 0
        with closing(self._run_program(model_file, instance, self.enumeration_arguments)) as texts:
            for text in texts:
                try:
                    solution = next(model_file.decoder.iterate_solutions(text))
                    if len(solution) != len(instance.domains):
                        raise ValueError(f"got {len(solution)} values for {len(instance.domains)} variables")
                    solution_count = model_file.decoder.count_solutions(text)
                except (ValueError, TypeError) as error:
                    raise _build_decoding_error(text, error) from None
                printed_count += solution_count
                if solution_count > 1:
                    partial_texts.append(text)
                yield solution
        solution_text_count, total = model_file.parser.solution_text_count, model_file.parser.total or 0
        # A counter may print one solution.
        if instance.objective is None and solution_text_count < 2 and printed_count < total:
            raise NoAnswer("the program counts the solutions but does not print them")
        if (
            instance.objective is not None
            and not solution_text_count
            and not model_file.parser.is_unsatisfiable
        ):
            raise NoAnswer("the program does not print its best solution")
        # The other completions can be exponentially many, and are useless unless the enumeration is complete.
        for text in partial_texts:
            yield from islice(model_file.decoder.iterate_solutions(text), 1, None)

    def _build_model_file(self, instance: Instance, **changes: object) -> ModelFile:
        return self.exchange_format.build_model_file(
            instance.replace_unvalidated(**{"helpers": 0, "names": (), **changes}), self.arguments
        )

    def _run_program(
        self, model_file: ModelFile, instance: Instance, extra_arguments: Sequence[str] = ()
    ) -> Generator[str]:
        """Yield the text of each solution. Raise unless the program reports that its search was complete."""
        parser, seed_arguments = model_file.parser, () if get_seed() is None else self.seed_arguments
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, f"model{self.exchange_format.suffix}")
            path.write_text(model_file.text, "utf-8")
            arguments = (
                expand_placeholders(argument, instance.n).replace(self.exchange_format.placeholder, str(path))
                for argument in (*self.arguments, *seed_arguments)
            )
            run = ProcessRun([*self.command, *arguments, *extra_arguments], measure_usage=True)
            if self._runs is not None:
                self._runs.append(run)
            try:
                with closing(stream_process_lines(run, MAX_SOLUTION_LENGTH)) as lines:
                    yield from parser.iterate_solution_texts(lines)
            except ValueError as error:
                raise UnreadableOutput(f"{error}: {quote_output_tail(run)}") from None
        has_reached_own_limit = parser.is_status_unknown and run.exit_code not in _CRASH_EXIT_CODES
        if run.exit_code not in self.exchange_format.success_exit_codes and not has_reached_own_limit:
            raise ProgramFailed(
                f"the program {describe_exit(run.exit_code)}, {describe_output_tail(run)}", run.exit_code
            )
        if parser.has_error:
            raise ProgramFailed(f"the program reports an error, {describe_output_tail(run)}")
        if not parser.is_complete:
            has_result = parser.solution_text_count or parser.has_status
            self._raise_if_time_limited()
            raise (NoAnswer if has_result else ProgramFailed)(
                f"the program stopped without saying that its search was complete ({parser.completion_marker}), "
                f"{describe_output_tail(run)}"
            )

    def _raise_if_time_limited(self) -> None:
        """Raise LimitReached if the engine has its own time limit. This runs after an incomplete search."""


def select_count(parser: OutputParser, printed_count: int) -> int:
    """Return the total that `parser` states, or `printed_count` if it states none or only counts its lines."""
    if parser.total is None or (parser.is_total_of_lines and parser.total == parser.solution_text_count):
        return printed_count
    return parser.total


def _build_decoding_error(text: str, error: Exception) -> UnreadableOutput:
    return UnreadableOutput(f"cannot read the solution {quote_text(text)}: {error}")
