"""Create a Solver from a class, an object or a function, with the user's options."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
lazy import inspect

from ...problems import InputError, Instance
from ...problems.errors import format_truncated
from ...problems.queens_detection import is_plain_queens
from ..lowering_solver import LoweringSolver
from ..native.base import NativeSolver
from ..plugin_adapter import PluginAdapter
from ..solver import Part, Solver, SolverCapabilities


class SizeOnlySolver(Solver):
    """A solver that reads only N. It is assumed to count the selected problem, and gets no restricted instance."""

    def detect_capabilities(self) -> SolverCapabilities:
        return super().detect_capabilities()._replace(is_size_only=True)

    def supports(self, instance: Instance) -> bool:
        return True

    def parts(self, instance: Instance) -> Sequence[Part]:
        return [[]]


class FunctionSolver(SizeOnlySolver):
    """A wrapper of an `n -> count` function."""

    def __init__(
        self, function: Callable[..., Any], options: Mapping[str, Any], supports_any_problem: bool = False
    ) -> None:
        self.function, self.options, self.supports_any_problem = function, options, supports_any_problem

    def supports(self, instance: Instance) -> bool:
        return self.supports_any_problem or is_plain_queens(instance)

    def count(self, instance: Instance) -> int:
        return self.function(instance.n, **self.options)


def adapt_plugin(solver: Solver) -> Solver:
    """Wrap a plugin in the adapter that lowers its models. Return any other `solver` unchanged."""
    return (
        solver
        if isinstance(solver, LoweringSolver | SizeOnlySolver | NativeSolver)
        else PluginAdapter(solver)
    )


def create_solver(definition: Any, options: Mapping[str, Any], supports_any_problem: bool = True) -> Solver:
    if isinstance(definition, type) and issubclass(definition, Solver):
        if options or definition.__init__ is not object.__init__:  # the validation imports `inspect`
            _validate_options(definition, options)
        solver = definition(**options)
    elif isinstance(definition, Solver):
        _validate_options(lambda: None, options)
        solver = definition
    elif callable(definition):
        _validate_options(definition, options, 0)
        solver = FunctionSolver(definition, options, supports_any_problem)
    else:
        raise InputError(f"{format_truncated(definition)} is neither a Solver nor a function")
    capabilities = solver.detect_capabilities()
    if capabilities.counts_by_enumeration and capabilities.solutions is None:
        raise InputError(f"{type(solver).__name__} defines neither count nor solutions")
    return solver


def _validate_options(target: Callable[..., Any], options: Mapping[str, Any], *positional: int) -> None:
    """Raise InputError unless `target` accepts the `positional` arguments and `options`."""
    try:
        signature = inspect.signature(target)
    except ValueError:  # some compiled functions have none
        return
    try:
        signature.bind(*positional, **options)
    except TypeError as error:
        option_names = ", ".join(list(signature.parameters)[len(positional) :]) or "none"
        reason = str(error).replace("got an unexpected keyword argument", "unknown option")
        raise InputError(f"{reason} (its options: {option_names})") from None
