"""Decide which members of the time-sliced portfolio get the next time slice."""

from collections.abc import Sequence

from .members import PortfolioMember

BEST_MEMBER_WEIGHT = 8  # its time slices for each of another member's
# Fractions of all time slices, for the late members together
TRIAL_SHARE, LATE_SHARE = 0.9, 0.03
MIN_TRIAL_SECONDS, MAX_TRIAL_SECONDS = 0.3, 60.0
TRIAL_FRACTION = 0.04  # of the best member's remaining time
# If the best member has no reliable estimate, its used time replaces this.
TRIAL_SECONDS_PER_WEIGHT = 0.4


def find_best_member(members: Sequence[PortfolioMember]) -> PortfolioMember:
    """Return the one of `members` with the least remaining time. A late member needs an estimate of its own."""
    return min(
        members, key=lambda member: (member.is_late and member.estimate is None, member.remaining_seconds)
    )


class SliceAssigner:
    def __init__(self) -> None:
        self._late_credit = 0.0
        """The time slices that are due to the late members."""

    def select_members(
        self, members: Sequence[PortfolioMember], best: PortfolioMember
    ) -> list[PortfolioMember]:
        """Return those of `members` that run in the next time slice, given the result `best` of `find_best_member`."""
        selected = self._select_member(members, best)
        if selected.core_fraction == 1 or selected is best:
            return [selected]
        return [selected, self._select_member([member for member in members if member is not selected], best)]

    def _select_member(self, members: Sequence[PortfolioMember], best: PortfolioMember) -> PortfolioMember:
        if best.is_nearly_done:
            return best
        if late_members := [member for member in members if member.is_late and member is not best]:
            on_trial = [
                member
                for member in late_members
                if member.used_seconds < _compute_trial_seconds(member, best)
            ]
            least_used = min(
                on_trial or late_members, key=lambda member: member.used_seconds / member.trial_weight
            )
            self._late_credit = min(self._late_credit, 1) + (TRIAL_SHARE if on_trial else LATE_SHARE)
            if self._late_credit >= 1:
                self._late_credit -= least_used.core_fraction
                return least_used
        return min(
            (member for member in members if member not in late_members),
            key=lambda member: member.used_seconds * (1 if member is best else BEST_MEMBER_WEIGHT),
        )


def _compute_trial_seconds(member: PortfolioMember, best: PortfolioMember) -> float:
    """Return the used time up to which the late `member` gets TRIAL_SHARE."""
    seconds_per_weight = TRIAL_SECONDS_PER_WEIGHT if best.has_reliable_estimate else best.used_seconds
    seconds = max(TRIAL_FRACTION * best.remaining_seconds, member.trial_weight * seconds_per_weight)
    return min(max(seconds, MIN_TRIAL_SECONDS), MAX_TRIAL_SECONDS)
