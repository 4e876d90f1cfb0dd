"""The original model that `native` gives to its tool."""

import pickle
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from ....problems import Instance, Solution
from ....problems.provenance import Origin
from ....solvers.native.base import get_origin, get_restricted_domains
from ....solvers.specs.variants import NativeSpec
from ...questions import Question
from ..engine import Candidate, Engine
from ..model import Assignment
from ..reduction_input import ReductionInput
from .term_model import TermModel


class NativeInput(NamedTuple):
    instance: Instance
    origin: Origin
    question: Question
    options: dict[str, Any]
    """Those after `native:`, without `python`."""
    python: str
    """Empty for this interpreter."""

    @property
    def call(self) -> dict[str, Any] | None:
        """The fields of the script's `SolveCall`."""
        return pickle.loads(self.origin.call) if self.origin.call else None

    @property
    def original(self) -> bytes:
        """A library's serialized model."""
        return pickle.loads(self.origin.payload)["original"]

    def build_candidate(self, model: TermModel, engine: Engine[Any], names: Sequence[str]) -> Candidate:
        """Apply the restrictions of `instance` to `model`, whose `names` are those of its named variables."""
        restricted_domains = get_restricted_domains(self.instance)
        domains = {
            name: restricted_domains[index] for index, name in enumerate(names) if index in restricted_domains
        }
        return Candidate(model.restrict_domains(domains), engine, partial(build_assignment, names))


def build_assignment(names: Sequence[str], solution: Solution) -> Assignment:
    return dict(zip(names, solution, strict=False))


def list_handles(instance: Instance) -> list[Any]:
    """Return what identifies each named variable of `instance` in the library's model that it was read from."""
    handles = pickle.loads(get_origin(instance).payload)["handles"]
    return [handle for name in instance.names for handle in handles[name.name]]


def find_native_input(reduction_input: ReductionInput, tool: str) -> NativeInput | None:
    """Return None unless the solver is `native` and the model was written for `tool`."""
    spec = reduction_input.spec
    if not isinstance(spec, NativeSpec) or (case := reduction_input.find_case()) is None:
        return None
    origin = case.instance.origin
    if origin is None or origin.tool != tool or not all(case.instance.domains):
        return None
    options = dict(spec.options)
    python = str(options.pop("python", origin.source.python))
    return NativeInput(case.instance, origin, case.question, options, python)
