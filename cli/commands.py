"""One function for each command, which takes the parsed options, and returns the exit code.

Most imports are lazy, so that no command imports the modules of another.
"""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from typing import Any

from .. import harness, reports
from ..harness.cases.selection import select_cases
from ..harness.results import Verdict
from ..problems import InputError
from ..problems.sizes import parse_size
from ..reports.terminal.progress import ProgressDisplay
from .options import STDOUT_PATHS, build_comparison_keywords, check_csv_file, extract_case_options
lazy from ..harness.commands.count import open_count
lazy from ..harness.commands.placement import validate_placement
lazy from ..harness.commands.search_tree import build_search_tree
lazy from ..harness.commands.solutions import open_solution_stream
lazy from ..harness.counting.options import CountOptions
lazy from ..harness.explanation.results import StopReason
lazy from ..harness.isolation.memory_limit import enforce_memory_limit
lazy from ..harness.limits import require_in_range
lazy from ..harness.verification.model_validation import ModelValidator
lazy from ..problems import formats
lazy from ..problems.file_io import write_text
lazy from ..problems.registry import iterate_problems
lazy from ..reports.documents import export
lazy from ..reports.documents.csv_export import format_marks_csv
lazy from ..reports.documents.difference_json import format_difference_json
lazy from ..reports.documents.explanation_json import format_explanation_json
lazy from ..reports.documents.reduction_json import format_reduction_json
lazy from ..reports.documents.writer import preload_renderer
lazy from ..reports.terminal import solutions as solution_output
lazy from ..reports.terminal.differences import print_difference
lazy from ..reports.terminal.explanations import print_explanation
lazy from ..reports.terminal.listings import print_new_plugin, print_problems, print_solvers
lazy from ..reports.terminal.model_fuzzing import print_model_fuzz
lazy from ..reports.terminal.outcomes import print_bench, print_check, print_fuzz
lazy from ..reports.terminal.reductions import print_reduction
lazy from ..reports.terminal.regressions import print_comparison
lazy from ..reports.terminal.solutions import print_tree
lazy from ..solvers.scaffold import write_plugin

EXIT_CODES = {Verdict.AGREE: 0, Verdict.DISAGREE: 1, Verdict.INCONCLUSIVE: 3}
DEFAULT_DRAW_LIMIT, MAX_DRAW_LIMIT = 3, 10_000
DEFAULT_TREE_SIZE = 4


def run_count(**options: Any) -> int:
    size, case_options = extract_case_options(options)
    if size is None and not case_options.keys() & {"board", "instance", "model"}:
        size = _read_size_from_stdin()
    stdout = sys.stdout
    with _display_progress() as display, enforce_memory_limit(options.get("memory")):
        case = select_cases(
            size, case_options, display, records_call_sites=bool(options.get("unique"))
        ).get_single_case()
        with open_count(case, CountOptions(on_event=display, **options)) as total:
            display.close()
            print(total, file=stdout, flush=True)
    return 0


def _read_size_from_stdin() -> int:
    text = (
        ""
        if sys.stdin is None or sys.stdin.isatty()
        else sys.stdin.buffer.read(4096).decode("utf-8-sig", "replace")
    )
    if not text.strip():
        raise InputError("give N as an argument or on stdin, or a model file, or a board with --board")
    return parse_size(text)


def run_check(as_json: bool = False, csv: str | None = None, **options: Any) -> int:
    check_csv_file(csv, as_json)
    with _display_progress() as listener:
        outcome = harness.check(on_event=listener, **build_comparison_keywords(options))
    if as_json:
        print(export.format_json(outcome), end="")
    elif csv not in STDOUT_PATHS:
        print_check(outcome)
    if csv is not None:
        text = format_marks_csv(outcome)
        if csv in STDOUT_PATHS:
            sys.stdout.buffer.write(text.encode())
        else:
            write_text(csv, text)
    return EXIT_CODES[outcome.verdict]


def run_bench(as_json: bool = False, **options: Any) -> int:
    with _display_progress() as listener:
        benchmark = harness.bench(on_event=preload_renderer(listener), **build_comparison_keywords(options))
        listener(harness.Progress("writing the reports", 0))
        report_paths = reports.write_reports(benchmark, listener)
    if as_json:
        print(reports.render(benchmark, "json"), end="")
    else:
        print_bench(benchmark, report_paths)
    return EXIT_CODES[benchmark.verdict]


def run_diff(as_json: bool = False, **options: Any) -> int:
    size, case_options = extract_case_options(options)
    files = case_options.pop("model", ())
    if len(files) not in (2, 3, 4):
        raise InputError("give two models, with one data file after both, or with one after each")
    if len(files) == 4:
        files = files[0], files[2], (files[1], files[3])
    if size is not None and options.setdefault("n", size) != size:
        raise InputError(f"give the sizes once, not {size} and -n {options['n']}")
    with _display_progress() as listener:
        difference = harness.diff(*files, on_event=listener, **case_options, **options)
    if as_json:
        print(format_difference_json(difference), end="")
    else:
        print_difference(difference)
    return EXIT_CODES[difference.verdict]


def run_explain(as_json: bool = False, **options: Any) -> int:
    size, case_options = extract_case_options(options)
    if size is None and not case_options.keys() & {"board", "instance", "model"}:
        raise InputError("give a model, or a size N")
    with _display_progress() as listener:
        explanation = harness.explain(size, on_event=listener, **case_options, **options)
    if as_json:
        print(format_explanation_json(explanation), end="")
    else:
        print_explanation(explanation)
    if explanation.stop_reason is StopReason.INTERRUPTED:
        raise KeyboardInterrupt
    return 0 if explanation.is_settled else EXIT_CODES[Verdict.INCONCLUSIVE]


def run_convert(to: str, **options: Any) -> int:
    with _display_progress() as listener:
        case = select_cases(
            *extract_case_options(options), listener, records_call_sites=False
        ).get_single_case()
        ModelValidator(listener).require_valid_model(case)
        text = formats.serialize_instance(case.instance, to)
    sys.stdout.buffer.write(text.encode())
    return 0


def run_report(directory: str, format: str = "md", baseline: str | None = None) -> int:
    if baseline is not None and format != "html":
        raise InputError("--baseline needs --format html: only that has a speed-up chart")
    with _display_progress() as listener:
        text = reports.render(directory, format, baseline, listener)
    sys.stdout.buffer.write(text.encode())
    return 0


def run_compare(**options: Any) -> int:
    comparison = harness.compare(**options)
    print_comparison(comparison)
    return EXIT_CODES[comparison.verdict]


def run_fuzz(as_json: bool = False, **options: Any) -> int:
    options = build_comparison_keywords(options)
    with _display_progress() as listener:
        outcome = harness.fuzz(on_event=listener, **options)
    if as_json:
        print(export.format_fuzz_json(outcome), end="")
    elif outcome.models:
        print_model_fuzz(outcome)
    else:
        print_fuzz(outcome)
    return EXIT_CODES[outcome.verdict]


def run_reduce(as_json: bool = False, program: str | None = None, **options: Any) -> int:
    if program is not None:
        if "solver" in options:
            raise InputError("reduce takes one solver: give -s or --program, not both")
        options["solver"] = harness.Program(program)
    size, case_options = extract_case_options(options)
    with _display_progress() as listener:
        reduction = harness.reduce(size, on_event=listener, **case_options, **options)
    if as_json:
        print(format_reduction_json(reduction), end="")
    else:
        print_reduction(reduction)
    return EXIT_CODES[Verdict.INCONCLUSIVE] if reduction is None else 0


def run_show(
    limit: int | None = None,
    as_list: bool = False,
    svg: str | None = None,
    placement: str | None = None,
    **options: Any,
) -> int:
    if as_list and (svg or placement is not None):
        raise InputError("--list goes with neither --svg nor --placement")
    if limit is not None and placement is not None:
        raise InputError("--limit does not go with --placement")
    if limit is not None:
        require_in_range(sys.maxsize if as_list else MAX_DRAW_LIMIT, limit, "the limit")
    size, case_options = extract_case_options(options)
    if placement is not None:
        with _display_progress() as listener:
            validation = validate_placement(placement, select_cases(size, case_options, listener))
        solution_output.print_placement(validation, svg)
        return int(not validation.is_solution)
    with _display_progress() as listener:
        case = select_cases(size, case_options, listener).get_single_case()
        solutions = open_solution_stream(case, listener)
    if as_list:
        counted_variable_count = case.instance.counted
        sys.stdout.writelines(
            ",".join(map(str, solution[:counted_variable_count])) + "\n"
            for solution in islice(solutions, limit)
        )
    else:
        solution_output.print_solutions(case, solutions, limit or DEFAULT_DRAW_LIMIT, svg)
    return 0


def run_tree(n: str | None = None, board: str | None = None) -> int:
    default_size = None if board else DEFAULT_TREE_SIZE
    print_tree(build_search_tree(default_size if n is None else parse_size(n), board))
    return 0


def run_solvers() -> int:
    print_solvers(harness.solvers())
    return 0


def run_problems() -> int:
    with _display_progress():
        named_problems = list(iterate_problems())
    print_problems(named_problems)
    return 0


def run_new(name: str) -> int:
    print_new_plugin(write_plugin(name))
    return 0


@contextmanager
def _display_progress() -> Generator[ProgressDisplay]:
    """Display progress, and redirect stdout to stderr: what a problem's file prints is not a result."""
    with ProgressDisplay() as display, redirect_stdout(sys.stderr):
        yield display


COMMANDS: dict[str, Callable[..., int]] = {
    "count": run_count,
    "check": run_check,
    "bench": run_bench,
    "diff": run_diff,
    "explain": run_explain,
    "convert": run_convert,
    "report": run_report,
    "compare": run_compare,
    "fuzz": run_fuzz,
    "reduce": run_reduce,
    "show": run_show,
    "tree": run_tree,
    "solvers": run_solvers,
    "problems": run_problems,
    "new": run_new,
}
