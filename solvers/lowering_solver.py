"""The base class of the solvers that support any model, by lowering it to what they declare."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from ..problems import Instance, Solution
from ..problems.lowering import TooLarge
from ..problems.nodes.call import Call
from .projection import enumerate_projected
from .solver import Part, Solver, restrict_to_part, split_domains
from .takes import LoweredModel


class LoweringSolver(Solver):
    """Define `enumerate_lowered`, and `count_lowered` if that is faster. Both get only what `takes` declares."""

    restart_cost = 50
    """The time to start a search, in units of the time to enumerate one solution."""

    def enumerate_lowered(self, instance: Instance) -> Iterable[Solution]:
        raise NotImplementedError

    def count_lowered(self, instance: Instance) -> int:
        return sum(1 for _ in self.enumerate_lowered(instance))

    def get_unsupported_reason(self, instance: Instance) -> str:
        """Return the reason why the solver does not support `instance`, or "" if it does."""
        return self.takes.lower_model(instance).unsupported_reason

    def supports(self, instance: Instance) -> bool:
        return not self.get_unsupported_reason(instance)

    def count(self, instance: Instance) -> int:
        return self._count_model(self.lower_model(instance))

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        lowered_model, variable_count = self.lower_model(instance), len(instance.domains)
        solutions = iter(self._enumerate_model(lowered_model))
        if len(lowered_model.instance.domains) == variable_count:
            return solutions
        return (tuple(islice(solution, variable_count)) for solution in solutions)

    def parts(self, instance: Instance) -> Sequence[Part]:
        return split_domains(self.lower_model(instance).instance)

    def count_part(self, instance: Instance, part: Part) -> int:
        lowered_model = self.lower_model(instance)
        subproblem = restrict_to_part(lowered_model.instance, part)
        overrides_count = type(self).count is not LoweringSolver.count
        if overrides_count and lowered_model.instance == instance:
            return self.count(subproblem)
        return self._count_model(lowered_model._replace(instance=subproblem))

    def lower_model(self, instance: Instance) -> LoweredModel:
        """Lower `instance` to what `takes` declares. Raise TooLarge if the solver cannot support it."""
        lowered_model = self.takes.lower_model(instance)
        if lowered_model.unsupported_reason:
            raise TooLarge(lowered_model.unsupported_reason)
        return lowered_model

    def _count_model(self, lowered_model: LoweredModel) -> int:
        if lowered_model.needs_projection or lowered_model.filters:
            return sum(1 for _ in self._enumerate_model(lowered_model))
        return self.count_lowered(lowered_model.instance)

    def _enumerate_model(self, lowered_model: LoweredModel) -> Iterable[Solution]:
        enumerator = self.enumerate_lowered
        if lowered_model.filters:
            enumerator = partial(self._enumerate_filtered, lowered_model.filters)
        if lowered_model.needs_projection:
            return enumerate_projected(enumerator, lowered_model.instance, self.restart_cost)
        return enumerator(lowered_model.instance)

    def _enumerate_filtered(self, calls: Iterable[Call], instance: Instance) -> Iterable[Solution]:
        """Enumerate the auxiliary variables too, since `calls` may accept only one of their completions."""
        solutions = self.enumerate_lowered(instance.replace_unvalidated(helpers=0))
        for call in calls:
            solutions = filter(call.as_filter(), solutions)
        return solutions
