"""The sequential portfolio: run each member in turn, then retry those that timed out with a longer timeout."""

from collections.abc import Callable, Iterable, Iterator

from ..isolation.errors import RunError
from ..results import Run, Status


def run_with_increasing_timeouts[Member, Value](
    members: Iterable[Member],
    timeouts: Iterable[float],
    run_member: Callable[[Member, float], Value],
    get_priority: Callable[[Member], int] = lambda member: 0,
) -> Iterator[tuple[Member, Value | RunError]]:
    """Yield each member with the value or the error of `run_member(member, timeout)`, until the caller stops.

    `members` is consumed lazily, so a member may be started only after the previous ones have failed. Later rounds
    run in ascending order of `get_priority`.
    """
    for timeout in timeouts:
        timed_out = []
        for member in members:
            try:
                value = run_member(member, timeout)
            except RunError as error:
                value = error
            yield member, value
            if isinstance(value, Run | RunError) and value.status is Status.TIMEOUT:
                timed_out.append(member)
        members = sorted(timed_out, key=get_priority)
