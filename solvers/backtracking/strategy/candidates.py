"""The candidate search strategies for one model."""

from functools import cached_property

from ....problems import Instance
from ..engine.search import PropagatingRoot
from ..forward_checking.encoding import has_masks, is_mask_encodable
from ..forward_checking.search import ForwardCheckingRoot
from ..presolve.aliases import UnsatisfiableError, eliminate_aliases
from ..presolve.constraint_factory import ModelTranslator
from ..presolve.model import ConstraintModel
from .resumable_search import SearchRoot

MAX_FORWARD_CHECKING_VALUES = 2_000_000
MAX_FORWARD_CHECKING_VARIABLES = (
    64  # with more, forward checking is a candidate only if it needs no propagator
)


class SearchCandidates:
    """Builds each search root lazily. Any property may raise UnsatisfiableError."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance

    @property
    def initial_root(self) -> SearchRoot:
        """The root for the initial probe, which often completes the search."""
        return (self._needs_only_masks and self.forward_checking) or self._propagating

    @property
    def roots(self) -> list[SearchRoot]:
        """All candidate roots, including `initial_root`. The failure-weighted one is last."""
        propagating_roots, domains = self.propagating_roots, self._grouped_translation.model.domains
        is_small = self._needs_only_masks or (
            len(domains) <= MAX_FORWARD_CHECKING_VARIABLES and has_masks(domains)
        )
        forward_checking = [self.forward_checking] if is_small and self.forward_checking else []
        return [*forward_checking, *propagating_roots]

    @property
    def propagating_roots(self) -> list[PropagatingRoot]:
        """The propagating search with each heuristic. The failure-weighted one is last."""
        propagating = self._propagating
        return [
            propagating,
            propagating.use_degree_weights(),
            propagating.use_input_order(),
            self.failure_weighted,
        ]

    @cached_property
    def forward_checking(self) -> ForwardCheckingRoot | None:
        return build_forward_checking_root(self._grouped_translation.model)

    @cached_property
    def failure_weighted(self) -> PropagatingRoot:
        return self._propagating.use_failure_weights()

    @cached_property
    def _needs_only_masks(self) -> bool:
        model = self._grouped_translation.model
        return has_masks(model.domains) and all(
            is_mask_encodable(constraint, model.domains) for constraint in model.constraints
        )

    @cached_property
    def _propagating(self) -> PropagatingRoot:
        translation = self._grouped_translation
        if translation.has_groups:
            translation = self._translate_model(keeps_groups=False)
        if (root := PropagatingRoot.build(translation.model)) is None:
            raise UnsatisfiableError
        return root

    @cached_property
    def _grouped_translation(self) -> ModelTranslator:
        return self._translate_model(keeps_groups=True)

    def _translate_model(self, keeps_groups: bool) -> ModelTranslator:
        return ModelTranslator(self._instance, eliminate_aliases(self._instance), keeps_groups)


def build_forward_checking_root(model: ConstraintModel) -> ForwardCheckingRoot | None:
    """Encode `model` for forward checking, or return None if it exceeds MAX_FORWARD_CHECKING_VALUES."""
    return (
        ForwardCheckingRoot.build(model)
        if sum(map(len, model.domains)) <= MAX_FORWARD_CHECKING_VALUES
        else None
    )
