"""The base class of the exact model counters."""

from collections.abc import Sequence

from ....problems import Instance
from ....problems.encodings.cnf import CAPACITY, VOCABULARY, Formula
from ....problems.lowering import are_auxiliaries_determined
from ...lowering_solver import LoweringSolver
from ...solver import Part, SolverCapabilities, restrict_to_part
from ...takes import Takes


class ModelCounter(LoweringSolver):
    family = "sat"
    takes = Takes(*VOCABULARY, projects=True, capacity=CAPACITY)

    def detect_capabilities(self) -> SolverCapabilities:
        return super().detect_capabilities()._replace(solutions=None)  # a model counter cannot enumerate

    def count_models(self, formula: Formula, needs_projection: bool) -> int:
        raise NotImplementedError

    def count(self, instance: Instance) -> int:
        lowered_instance = self.lower_model(instance).instance
        if not all(lowered_instance.domains):
            return 0
        return self.count_models(Formula(lowered_instance), not are_auxiliaries_determined(instance))

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Return a single part, as separate parts would recompute the components that they share."""
        return [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        return self.count(restrict_to_part(instance, part))
