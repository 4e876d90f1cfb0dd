"""The built-in solvers that are started on demand, to confirm an answer or to find a counterexample."""

from collections.abc import Callable, Iterable, Sequence

from ...problems import Instance
from ...solvers.families import is_independent
from ...solvers.registry import get_built_in
from ...solvers.selection import COUNTING_SOLVERS, DEFAULT_SOLVERS, rank_counting_solvers
from ...solvers.specs import SolverSpec, parse_solver_spec
from .solver_handle import SolverHandle

PROOF_SOLVERS = ("cpsat", "backtracking", "cdcl", "clingo")
"""They learn clauses or search by branch and bound, so they can finish a proof. In order of preference."""
FALLBACK_PROOF_SOLVER = "python-constraint"
"""For a model that the others do not support, such as one with a Python function over many variables."""
REFERENCE_NAMES = (*DEFAULT_SOLVERS, *COUNTING_SOLVERS, *PROOF_SOLVERS)


class ReferenceSolvers:
    def __init__(self, create_handle: Callable[[SolverSpec], SolverHandle]) -> None:
        self._create_handle = create_handle
        self.handles: dict[str, SolverHandle] = {}
        """Those that have been started, by name."""

    def launch_solver(self, spec: SolverSpec) -> SolverHandle:
        """Start loading `spec` without waiting. `SolverHandle.load_solver` must still precede its first run."""
        if spec.label not in self.handles:
            self.handles[spec.label] = self._create_handle(spec)
            self.handles[spec.label].worker.launch()
        return self.handles[spec.label]

    def start_counter(
        self, excluded: Iterable[str], must_not_enumerate: bool = False, instance: Instance | None = None
    ) -> SolverHandle | None:
        """Start a solver to confirm a count of `instance`. `excluded` holds names and families."""
        names = _rank_candidates(must_not_enumerate, instance)
        return self.start_first_available(names, excluded, instance)

    def start_comparator(
        self, family: str, must_not_enumerate: bool = False, instance: Instance | None = None
    ) -> SolverHandle | None:
        """Start a solver outside `family` to compare restrictions with. It may duplicate a solver of the pool."""
        names = _rank_candidates(True, instance) if must_not_enumerate else DEFAULT_SOLVERS
        return self.start_first_available(names, [family], instance)

    def start_first_available(
        self, names: Iterable[str], excluded: Iterable[str] = (), instance: Instance | None = None
    ) -> SolverHandle | None:
        """Start the first of `names` that loads and is not `excluded` by name or by its family on `instance`."""
        excluded = set(excluded)
        for name in names:
            if (
                name not in excluded
                and is_independent(name, excluded, instance)
                and get_built_in(name).is_installed
            ):
                if name not in self.handles:
                    self.launch_solver(parse_solver_spec(name)).load_solver()
                if self.handles[name].load_error is None:
                    return self.handles[name]
        return None


def _rank_candidates(must_not_enumerate: bool, instance: Instance | None) -> Sequence[str]:
    counters = COUNTING_SOLVERS if instance is None else rank_counting_solvers(instance)
    return counters if must_not_enumerate else (*DEFAULT_SOLVERS, *counters)
