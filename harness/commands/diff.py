"""The `diff` command."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from typing import Any

from ...problems import InputError, Instance, formats
from ...problems.errors import FilePath
from ...problems.formats.registry import Format
from ...problems.sizes import Sizes, parse_sizes
from ...problems.violations import restore_refuted_model
from ..budgets import STARTUP_TIMEOUT
from ..cases.case import AnonymousProblem, Case
from ..cases.script_options import ScriptOptions, parse_script_options
from ..cases.selection import select_cases
from ..equivalence.comparison import compare_cases, summarise_sizes
from ..equivalence.results import ModelDifference
from ..equivalence.solver_portfolio import SolverPortfolio
from ..events import Listener, Note, Progress, ignore_event
from ..execution.local_executor import map_concurrently
from ..limits import create_limits
from ..settings import Settings
from ..system_resources import get_core_count
lazy from ...problems.symmetries.group import Symmetries, list_symmetries
lazy from ..symmetry.class_comparison import compare_up_to_symmetry

DEFAULT_TIMEOUT = 10.0
READER_COUNT = 2

type DataFiles = FilePath | tuple[FilePath | None, FilePath | None] | None


def diff(
    first: Any,
    second: Any,
    data: DataFiles = None,
    *,
    n: Sizes | None = None,
    define: Mapping[str, object] | None = None,
    on: str | Iterable[str] | None = None,
    arguments: Iterable[object] | None = None,
    solve: int | None = None,
    python: FilePath | None = None,
    symmetry: Symmetries | None = None,
    timeout: float | None = None,
    on_event: Listener = ignore_event,
) -> ModelDifference:
    """Compare the solutions and the objectives of `first` and `second`: files, instances or library objects.

    `data` is one data file for both, or a pair with a file or None for each. With several sizes `n`, the result is
    that of the size which decides the verdict, and its `sizes` has them all. `timeout` is the limit in seconds for
    each search or count. Without it, those that cannot change the verdict get a shorter one.
    With `symmetry`, compare the classes of `first` under it too, and let those decide the verdict.
    Raise InputError if the counted variables cannot be matched, or `symmetry` is none of `first`.
    """
    settings = Settings(
        create_limits(DEFAULT_TIMEOUT if timeout is None else timeout, None, STARTUP_TIMEOUT),
        on_event=on_event,
    )
    script = parse_script_options(arguments, solve, python)
    sizes = [None] if n is None else parse_sizes(n, AnonymousProblem("a model"))
    compare = compare_cases
    if symmetry is not None:
        compare = partial(compare_up_to_symmetry, list_symmetries(symmetry))
    with ExitStack() as stack:
        start_portfolio = cache(lambda: stack.enter_context(closing(SolverPortfolio(settings))))
        if (
            get_core_count() > READER_COUNT
        ):  # otherwise the solvers load during the alignment, which needs one core
            start_portfolio()
        case_pairs = [
            _load_cases([first, second], size, data, define, on, script, on_event) for size in sizes
        ]
        portfolio = start_portfolio()
        differences = [
            replace(compare(portfolio, first_case, second_case, on_event, timeout is not None), n=size)
            for size, (first_case, second_case) in zip(sizes, case_pairs, strict=True)
        ]
    return summarise_sizes(differences) if len(sizes) > 1 else differences[0]


def _load_cases(
    models: Sequence[Any],
    n: int | None,
    data: DataFiles,
    define: Mapping[str, object] | None,
    on: Any,
    script: ScriptOptions,
    on_event: Listener,
) -> list[Case]:
    """Load `models`, passing `n`, `data`, `define` and `script` to those whose format accepts them.

    An argument that no format accepts is passed to all, so that it raises InputError.
    """
    model_formats = [
        formats.detect_format(model) if isinstance(model, str | PathLike) else None for model in models
    ]

    def select_value(value: Any, index: int, is_accepted: Callable[[Format], bool]) -> Any:
        support = [bool(model_format and is_accepted(model_format)) for model_format in model_formats]
        return value if support[index] or not any(support) else None

    def accepts_data(format: Format) -> bool:
        return format.accepts_data or (format.is_script and script.takes_data)

    if not isinstance(data, tuple | list):
        data_files = [select_value(data, index, accepts_data) for index in range(len(models))]
    elif len(data_files := data) != len(models):
        raise InputError(f"data is one file, or a pair with one for each model, but it has {len(data)} items")

    def load_case(index: int) -> Case:
        model = models[index]
        options: Any = {
            "instance" if isinstance(model, Instance) else "model": model,
            "on": on,
            "data": data_files[index],
            "define": select_value(define or None, index, lambda format: format.accepts_data),
        }
        if select_value(script, index, lambda format: format.is_script):
            options |= {
                "arguments": script.arguments or None,
                "solve": script.solve,
                "python": script.python or None,
            }
        size = select_value(n, index, lambda format: format.accepts_n)
        case = select_cases(size, options, partial(_label_note, model, on_event)).get_single_case()
        case = replace(case, instance=restore_refuted_model(case.instance))
        return replace(case, label=str(case.source)) if case.source else case

    if all(model_formats):  # each is read in a process of its own
        return map_concurrently(load_case, range(len(models)))
    return list(map(load_case, range(len(models))))


def _label_note(model: Any, on_event: Listener, event: Note | Progress) -> None:
    """Pass `event` to `on_event`. A note gets the path of `model`, as it could be about either model."""
    if isinstance(event, Note) and isinstance(model, str | PathLike):
        event = Note(f"{model}: {event.text}")
    on_event(event)
