"""The `sweep` solver: translate the model, presolve it, and count its components."""

from collections.abc import Sequence

import numba

from ...problems import Instance
from ...problems.lowering import SharedRowsCapacity, TooLarge
from ..jit.decorators import warm_up_kernels
from ..lowering_solver import LoweringSolver
from ..solver import Part, restrict_to_part
from ..takes import Takes
from .constraints import UnsatisfiableError
from .counting import GraphCounter
from .presolve.equivalent_literals import merge_equivalent_literals
from .presolve.partial_sums import extract_partial_sums
from .presolve.simplification import simplify_graph
from .translation import GraphBuilder


class Sweep(LoweringSolver):
    family = "sweep"
    version = f"numba {numba.__version__}"
    releases_gil = True
    takes = Takes(capacity=SharedRowsCapacity(magnitude=2**55))
    solutions = None  # pyright: ignore[reportAssignmentType]

    def warm_up(self) -> None:
        warm_up_kernels("sweep")

    def get_unsupported_reason(self, instance: Instance) -> str:
        return (
            super().get_unsupported_reason(instance)
            or self._create_graph_builder(instance).find_exceeded_limit()
        )

    def count(self, instance: Instance) -> int:
        builder = self._create_graph_builder(instance)
        if reason := builder.find_exceeded_limit():
            raise TooLarge(reason)
        try:
            graph = builder.build_graph()
            del builder  # frees its indices and encoded rows
            simplify_graph(graph, instance.counted)
            merge_equivalent_literals(graph)
            extract_partial_sums(graph)
        except UnsatisfiableError:
            return 0
        return GraphCounter(graph).count()

    def parts(self, instance: Instance) -> Sequence[Part]:
        """Return one part, because parts could share no states. The solver uses threads and splits layers itself."""
        return [[]]

    def count_part(self, instance: Instance, part: Part) -> int:
        return self.count(restrict_to_part(instance, part) if part else instance)

    def _create_graph_builder(self, instance: Instance) -> GraphBuilder:
        lowered_model = self.lower_model(instance)
        return GraphBuilder(lowered_model.instance, lowered_model.needs_projection)
