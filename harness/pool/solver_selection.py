"""Resolve the user's choice of solvers to specs. No solver is loaded here."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from os import PathLike
from typing import Any, NamedTuple

from ...problems import InputError, Instance
from ...solvers.native import NATIVE
from ...solvers.registry import list_installed_cpmpy_backends, list_solver_names
from ...solvers.selection import DEFAULT_FILE_SOLVERS, DEFAULT_SOLVERS
from ...solvers.specs import ObjectSpec, SkippedFile, SolverLike, SolverSpec, parse_solver_spec
from ..events import Listener, Note, ignore_event
from ..results import MIN_BATCH_SIZE

type Solvers = SolverLike | Iterable[SolverLike] | None

ALL = "all"


class SelectedBy(Enum):
    NAME = auto()
    DEFAULT = auto()
    ALL = auto()
    """It is dropped if it is unavailable, or supports no case."""


class PoolMode(Enum):
    EXPLICIT = auto()
    PROGRAM_BATCH = auto()
    """Many programs, or a directory of them. Each gets one row of output."""
    DEFAULT = auto()
    DEFAULT_FOR_FILES = auto()
    """Only enough solvers to confirm the answer have to finish."""


class SelectedSolver(NamedTuple):
    backends: Sequence[SolverSpec]
    """They have the same label. Only `native` has more than one."""
    selected_by: SelectedBy


class PoolSpec(NamedTuple):
    solvers: Sequence[SelectedSolver]
    mode: PoolMode
    skipped_files: Sequence[SkippedFile] = ()
    """The files of a program batch that are no programs."""

    @property
    def specs(self) -> list[SolverSpec]:
        return [solver.backends[0] for solver in self.solvers]

    def to_portable(self) -> PoolSpec:
        solvers = [
            solver._replace(backends=[spec.to_portable() for spec in solver.backends])
            for solver in self.solvers
        ]
        return self._replace(solvers=solvers)


def resolve_solvers(
    solvers: Solvers, instances: Sequence[Instance] = (), on_event: Listener = ignore_event
) -> PoolSpec:
    """Return the pool that `solvers` names, with the backends that `instances` need. None selects the defaults."""
    models = [instance for instance in instances if instance.origin is not None]
    native_models = [model for model in models if model.origin and model.origin.tool]
    skipped_files: list[SkippedFile] = []
    if solvers is None:
        mode = PoolMode.DEFAULT_FOR_FILES if models else PoolMode.DEFAULT
        names = DEFAULT_FILE_SOLVERS if models else DEFAULT_SOLVERS
        if native_models:
            names = NATIVE, *names
        selection = [(parse_solver_spec(name), SelectedBy.DEFAULT) for name in names]
    else:
        members, skipped_files, has_batch = _expand_batches(solvers)
        selection = _select_specs(members, on_event, includes_native=bool(native_models))
        is_batch = has_batch or sum(spec.is_submission for spec, _ in selection) >= MIN_BATCH_SIZE
        mode = PoolMode.PROGRAM_BATCH if is_batch else PoolMode.EXPLICIT
    selected = [
        SelectedSolver(_list_backends(spec, native_models or models), source) for spec, source in selection
    ]
    return PoolSpec(selected, mode, skipped_files)


def _expand_batches(solvers: Any) -> tuple[list[Any], list[SkippedFile], bool]:
    """Return `solvers` with each batch replaced by its programs, the skipped files, and whether there was a batch."""
    is_single = isinstance(solvers, str | PathLike) or not isinstance(solvers, Iterable)
    members, skipped_files, has_batch = [], [], False
    items: Any = [solvers] if is_single else solvers
    for solver in items:
        if isinstance(solver, SolverSpec) and (batch := solver.expand_batch()) is not None:
            members += batch[0]
            skipped_files += batch[1]
            has_batch = True
        else:
            members.append(solver)
    return members, skipped_files, has_batch


def _select_specs(
    solvers: Sequence[Any], on_event: Listener, includes_native: bool
) -> list[tuple[SolverSpec, SelectedBy]]:
    """Return each solver once, under a unique label. If it `includes_native`, "all" selects that too."""
    if not solvers:
        raise InputError("the list of solvers is empty")
    by_label: dict[str, tuple[SolverSpec, SelectedBy]] = {}
    for spec in (parse_solver_spec(solver) for solver in solvers if solver != ALL):
        label, suffix = spec.label, 1
        while label in by_label and (isinstance(spec, ObjectSpec) or by_label[label][0] != spec):
            suffix += 1
            label = f"{spec.label} #{suffix}"
        if label != spec.label and not isinstance(spec, ObjectSpec):
            raise InputError(f"two different solvers have the name {spec.label}")
        by_label[label] = replace(spec, label=label), SelectedBy.NAME
    if ALL in solvers:
        names = [*list_solver_names(), *list_installed_cpmpy_backends()]
        for name in [*names, NATIVE] if includes_native else names:
            try:
                by_label.setdefault(name, (parse_solver_spec(name), SelectedBy.ALL))
            except InputError as error:
                on_event(Note(f"Skipping {name}: {error}"))
    return list(by_label.values())


def _list_backends(spec: SolverSpec, models: Sequence[Instance]) -> list[SolverSpec]:
    backends: list[SolverSpec] = []
    for model in models:
        if (backend := spec.resolve_backend(model)) not in backends:
            backends.append(backend)
    return backends or [spec]
