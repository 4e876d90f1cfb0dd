"""One cached function of each kind, with a callee in another file."""

from crosscount.solvers.jit.decorators import kernel
from crosscount.solvers.jit.function_pointers import CompiledFunction

from .callee import get_increment


@kernel
def increment_value(value):
    return value + get_increment()


@CompiledFunction
def increment_offset(constants, offset, state, workspace):
    return offset + get_increment()


def run_kernels():
    """Return the result of `increment_value(1)`, and the number of cache hits of each function."""
    assert increment_offset.entry_address
    return increment_value(1), increment_value.stats.cache_hits.total(), increment_offset.cache_hits
