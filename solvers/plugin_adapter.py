"""The adapter that lowers each model to what a plugin declares."""

from collections.abc import Generator, Iterable, Sequence
from functools import partial

from ..problems import Instance, Solution
from .lowering_solver import LoweringSolver
from .optimisation import run_engine_optimiser
from .solver import Enumerator, OptionChoices, Part, Solver, SolverCapabilities, get_enumerator

MAX_MATERIALISED_VALUES = 10**7


class PluginAdapter(LoweringSolver):
    def __init__(self, plugin: Solver) -> None:
        self.plugin, self.takes = plugin, plugin.takes
        self.family, self.version, self.hazard = plugin.family, plugin.version, plugin.hazard
        self.releases_gil, self.is_seeded = plugin.releases_gil, plugin.is_seeded

    def detect_capabilities(self) -> SolverCapabilities:
        declared = self.plugin.detect_capabilities()
        capabilities = super().detect_capabilities()
        return capabilities._replace(
            solutions=None if declared.solutions is None else self.solutions,
            satisfy=None if declared.satisfy is None else partial(self._run_satisfier, declared.satisfy),
            optimise=None if declared.optimise is None else partial(self._run_optimiser, declared.optimise),
        )

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return self.plugin.list_safe_options(is_counting)

    def warm_up(self) -> None:
        self.plugin.warm_up()

    def get_unsupported_reason(self, instance: Instance) -> str:
        lowered_model = self.takes.lower_model(instance)
        if lowered_model.needs_projection and get_enumerator(self.plugin) is None:
            return "the plugin needs solutions() to count a model with auxiliary variables"
        return super().get_unsupported_reason(instance)

    def supports(self, instance: Instance) -> bool:
        return super().supports(instance) and bool(self.plugin.supports(self._lower_for_plugin(instance)))

    def enumerate_lowered(self, instance: Instance) -> Iterable[Solution]:
        enumerator = get_enumerator(self.plugin)
        assert enumerator is not None
        return enumerator(self._normalise_instance(instance))

    def count_lowered(self, instance: Instance) -> int:
        return self.plugin.count(self._normalise_instance(instance))

    def independent_factors(self, instance: Instance) -> Sequence[Instance]:
        if self._needs_enumeration(instance):
            return [instance]
        factors = self.plugin.independent_factors(self._lower_for_plugin(instance))
        return factors if len(factors) > 1 else [instance]

    def parts(self, instance: Instance) -> Sequence[Part]:
        if self._needs_enumeration(instance):
            return super().parts(instance)
        return self.plugin.parts(self._lower_for_plugin(instance))

    def count_part(self, instance: Instance, part: Part) -> int:
        if self._needs_enumeration(instance):
            return super().count_part(instance, part)
        return self.plugin.count_part(self._lower_for_plugin(instance), part)

    def _run_satisfier(self, satisfy: Enumerator, instance: Instance) -> Generator[Solution]:
        for solution in satisfy(self._lower_for_plugin(instance)):
            yield solution[: len(instance.domains)]

    def _run_optimiser(self, optimise: Enumerator, instance: Instance) -> Generator[Solution]:
        def run_search(lowered_instance: Instance) -> Generator[Solution]:
            yield from optimise(self._normalise_instance(lowered_instance))

        return run_engine_optimiser(self, run_search, instance)

    def _needs_enumeration(self, instance: Instance) -> bool:
        lowered_model = self.lower_model(instance)
        return lowered_model.needs_projection or bool(lowered_model.filters)

    def _lower_for_plugin(self, instance: Instance) -> Instance:
        return self._normalise_instance(self.lower_model(instance).instance)

    def _normalise_instance(self, instance: Instance) -> Instance:
        """Make each domain a tuple and count every variable, unless `takes` declares otherwise."""
        domains = instance.domains
        if self.takes.capacity.values <= MAX_MATERIALISED_VALUES:
            domains = tuple(map(tuple, domains))
        return instance.replace_unvalidated(
            domains=domains, helpers=instance.helpers if self.takes.projects else 0
        )
