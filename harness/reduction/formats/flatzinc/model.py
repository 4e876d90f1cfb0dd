"""The edits of a FlatZinc model.

It is no TermModel: its constraints stay text, and keep the named arrays and the annotations that a fault may need.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Self

from .....problems.domains import Domain
from ...engine import EngineOutput, RunRequest
from ...model import NamedInstance
from ..terms import Call, Term, iterate_term_edits
from .item_edits import (
    DEFINITION,
    ConstraintItem,
    filter_elements,
    get_domain,
    list_defined_variables,
    replace_domain,
    substitute_elements,
)
from .items import (
    BOOLEAN_LITERALS,
    Declaration,
    format_annotations,
    format_term,
    list_identifiers,
    parse_items,
    parse_term,
    substitute_identifiers,
)
from .semantics import is_known_predicate, parse_solver_output, read_items
from .term_edits import filter_annotation, simplify_call

FILE_NAME = "model.fzn"
_COMPILER_ANNOTATIONS = ("is_defined_var", "var_is_introduced")
_GENERATED_PREFIX = "X_INTRODUCED_"


@dataclass(frozen=True)
class FlatZincModel:
    predicates: Mapping[str, str]
    declarations: Mapping[str, Declaration]
    constraints: tuple[ConstraintItem, ...]
    search: tuple[str, ...]
    goal: str
    _original_domains: Mapping[str, Domain] = field(default_factory=dict, compare=False, repr=False)
    """Those of the variables that have been restricted, except of a `var int`, which has no bounds."""
    solution_end_pattern = rb"-{10}\s*$"

    @classmethod
    def from_text(cls, text: str) -> Self:
        predicates, declarations, calls, search, goal = parse_items(text)
        model = cls(predicates, declarations, (), search, goal)
        return replace(
            model, constraints=tuple(model._create_constraint(*call) for call in calls)
        )._ensure_output()

    @property
    def has_objective(self) -> bool:
        return self.goal != "satisfy"

    @property
    def objective_name(self) -> str:
        return self.goal.split()[-1] if self.has_objective else ""

    def list_scopes(self) -> list[tuple[str, ...]]:
        return [constraint.scope for constraint in self.constraints]

    def list_domains(self) -> Mapping[str, Domain | None]:
        return self._domains

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        return self._replace_constraints([self.constraints[index] for index in indices])

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        original_domains = {
            name: domain
            for name in domains
            if self.declarations[name].type != "var int" and (domain := self._domains[name])
        }
        return replace(
            self._replace_domains(domains), _original_domains={**original_domains, **self._original_domains}
        )

    def restore_domains(self) -> Self:
        domains = {
            name: domain
            for name, domain in self._original_domains.items()
            if self._domains.get(name, domain) != domain
        }
        return self._replace_domains(domains) if domains else self

    def remove_variables(self, names: Collection[str]) -> Self:
        removed = set(names) - self._collect_references([self.objective_name])
        aliases = (
            item for item in self.declarations.values() if item.is_variable and item.name not in removed
        )
        removed -= self._collect_references([item.value for item in aliases if item.value])
        used = frozenset().union(*(constraint.references for constraint in self.constraints))
        constants = {name: self._format_fixed_value(name) for name in removed & used}
        declarations = {}
        for name, item in self.declarations.items():
            if item.elements is not None and not removed.isdisjoint(item.elements):
                item = (
                    substitute_elements(item, constants) if name in used else filter_elements(item, removed)
                )
            if name not in removed:
                declarations[name] = item
        model = replace(self, declarations=declarations, search=self._filter_search(removed))
        constraints = tuple(
            item if removed.isdisjoint(item.scope) else model._substitute_constants(item, constants)
            for item in self.constraints
        )
        return replace(model, constraints=constraints)._remove_unused_items()._ensure_output()

    def iterate_simplifications(self) -> Iterator[Self]:
        if self.has_objective:
            yield replace(self, goal="satisfy")
        without_search = replace(self, search=())
        for model in (
            without_search._remove_annotations()._inline_arrays()._rename_generated_variables(),
            without_search,
            self._remove_annotations(),
            self._inline_arrays(),
            self._rename_generated_variables(),
        ):
            if (model := model._remove_unused_items())._content != self._content:
                yield model
        yield from iterate_term_edits(self, simplify_call)

    def edit_terms(self, iterate_edits: Callable[[Call], Iterator[Term]]) -> Iterator[Self]:
        """Yield the model with each of `iterate_edits` of one call, if the reader can reject a malformed one."""
        for index, constraint in enumerate(self.constraints):
            if is_known_predicate(constraint.predicate):
                annotations = tuple(text for text in constraint.annotations if not DEFINITION.fullmatch(text))
                for call in iterate_edits(parse_term(constraint.call, self.declarations)):
                    edited = self._create_constraint(format_term(call), annotations)
                    constraints = [*self.constraints[:index], edited, *self.constraints[index + 1 :]]
                    yield self._replace_constraints(constraints)._remove_unused_items()

    def add_outputs(self, names: Collection[str]) -> Self:
        """Return the model with each variable of `names` in its output."""
        declarations = dict(self.declarations)
        for name in (self._domains.keys() & set(names)) - self.output_names:
            declarations[name] = declarations[name]._replace(
                annotations=(*declarations[name].annotations, "output_var")
            )
        return replace(self, declarations=declarations)

    @cached_property
    def output_names(self) -> frozenset[str]:
        outputs = (item for item in self.declarations.values() if item.is_output)
        return frozenset(
            name for item in outputs for name in item.elements or [item.name] if name in self._domains
        )

    def serialize(self) -> Mapping[str, bytes]:
        return {FILE_NAME: self._content}

    def read_instance(self) -> NamedInstance:
        calls = [(item.predicate, item.call, item.references) for item in self.constraints]
        return read_items(self.declarations, calls, self.goal, self.output_names)

    def parse_output(self, stdout: bytes, arguments: Sequence[str], request: RunRequest) -> EngineOutput:
        may_repeat = len(self.output_names) < len(self._domains)
        return parse_solver_output(stdout, self.declarations, self.objective_name, request, may_repeat)

    @cached_property
    def _domains(self) -> dict[str, Domain | None]:
        return {name: get_domain(item) for name, item in self.declarations.items() if item.is_variable}

    @cached_property
    def _content(self) -> bytes:
        lines = [
            *self.predicates.values(),
            *(item.format_item() for item in (*self.declarations.values(), *self.constraints)),
            f"solve{format_annotations(self.search)} {self.goal};\n",
        ]
        return "\n".join(lines).encode()

    def _rename_generated_variables(self) -> Self:
        """Replace names such as X_INTRODUCED_9_ by x1, x2 and so on."""
        unused_names = (name for index in count(1) if (name := f"x{index}") not in self.declarations)
        names = {name: next(unused_names) for name in self._domains if name.startswith(_GENERATED_PREFIX)}
        if not names:
            return self
        return replace(
            self.from_text(substitute_identifiers(self._content.decode(), names)),
            _original_domains={
                names.get(name, name): domain
                for name, domain in self._original_domains.items()
                if name in self._domains
            },
        )

    def _replace_domains(self, domains: Mapping[str, Domain]) -> Self:
        items = {name: replace_domain(self.declarations[name], domain) for name, domain in domains.items()}
        return replace(self, declarations={**self.declarations, **items})

    def _ensure_output(self) -> Self:
        """Output every variable if none is. An engine's solutions would all be equal, and the reader's would not."""
        return self if self.output_names else self.add_outputs(self._domains)

    def _collect_references(self, texts: Sequence[str]) -> frozenset[str]:
        """Return the declared names in `texts`, and transitively those in their values."""
        references, pending = set(), [name for text in texts for name in list_identifiers(text)]
        while pending:
            if (item := self.declarations.get(pending.pop())) is not None and item.name not in references:
                references.add(item.name)
                if item.type.startswith("var "):
                    pending += item.elements or [item.value]
        return frozenset(references)

    def _create_constraint(self, call: str, annotations: tuple[str, ...]) -> ConstraintItem:
        references = self._collect_references([call])
        scope = tuple(sorted(name for name in references if self.declarations[name].is_variable))
        return ConstraintItem(call, annotations, references, scope)

    def _replace_constraints(self, constraints: Sequence[ConstraintItem]) -> Self:
        """Replace the constraints. A variable that loses its definition becomes an output, so that it is searched."""
        searched = self._searched_declarations
        undefined = searched.keys() - list_defined_variables(constraints)
        declarations = {**self.declarations, **{name: searched[name] for name in undefined}}
        return replace(self, declarations=declarations, constraints=tuple(constraints))

    @cached_property
    def _searched_declarations(self) -> dict[str, Declaration]:
        """The declaration that each defined variable gets if it loses its definition. All candidates share them."""
        names = list_defined_variables(self.constraints) & self._domains.keys()
        items = (item for name, item in self.add_outputs(names).declarations.items() if name in names)
        return {
            item.name: item._replace(
                annotations=tuple(text for text in item.annotations if text not in _COMPILER_ANNOTATIONS)
            )
            for item in items
        }

    def _format_fixed_value(self, name: str) -> str:
        domain, item = self._domains[name], self.declarations[name]
        assert domain
        return BOOLEAN_LITERALS[domain[0]] if item.type == "var bool" else str(domain[0])

    def _substitute_constants(
        self, constraint: ConstraintItem, constants: Mapping[str, str]
    ) -> ConstraintItem:
        call = substitute_identifiers(constraint.call, constants)
        annotations = (
            text for text in constraint.annotations if constants.keys().isdisjoint(list_identifiers(text))
        )
        return self._create_constraint(call, tuple(annotations))

    def _filter_search(self, removed: Collection[str]) -> tuple[str, ...]:
        if not removed:
            return self.search
        terms = (filter_annotation(parse_term(text, self.declarations), removed) for text in self.search)
        return tuple(format_term(term) for term in terms if term is not None)

    def _remove_unused_items(self) -> Self:
        """Remove the predicates, the parameters and the arrays that nothing refers to."""
        texts = [self.goal, *self.search, *(text for item in self.constraints for text in item.annotations)]
        texts += (name for name, item in self.declarations.items() if item.value and item.is_variable)
        texts += (name for name, item in self.declarations.items() if item.elements and item.is_output)
        used = self._collect_references(texts).union(*(item.references for item in self.constraints))
        called = {item.predicate for item in self.constraints}
        return replace(
            self,
            predicates={name: text for name, text in self.predicates.items() if name in called},
            declarations={
                name: item for name, item in self.declarations.items() if item.is_variable or name in used
            },
        )

    def _remove_annotations(self) -> Self:
        """Remove all the annotations of declarations and constraints, but those for output."""
        model = self._replace_constraints([item._replace(annotations=()) for item in self.constraints])
        declarations = {
            name: item._replace(
                annotations=tuple(text for text in item.annotations if text.startswith("output_"))
            )
            for name, item in model.declarations.items()
        }
        return replace(model, declarations=declarations)

    def _inline_arrays(self) -> Self:
        """Write each array where it is used, and give the variables of an output array their own annotations."""

        def inline_text(text: str) -> str:
            return format_term(parse_term(text, self.declarations))

        declarations = {name: item for name, item in self.declarations.items() if item.is_variable}
        constraints = tuple(
            self._create_constraint(inline_text(item.call), tuple(map(inline_text, item.annotations)))
            for item in self.constraints
        )
        model = replace(
            self,
            declarations=declarations,
            constraints=constraints,
            search=tuple(map(inline_text, self.search)),
        )
        return model.add_outputs(self.output_names)
