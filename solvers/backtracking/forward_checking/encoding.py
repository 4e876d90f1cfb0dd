"""Encode a model for forward checking, where an assignment is mostly one AND over all domains.

Each domain is a bitset of one or more words, and a *literal* here is the position of one of those bits. A constraint
is encoded in one of four ways:

- unary: as a smaller domain;
- binary, or an all-different over unary expressions: as a conflict mask for each literal;
- any other all-different: as a *group* of expressions, which records its used values;
- any other constraint: as a propagator of the engine.

A *state* is one integer array with all backtrackable data, and is copied at each assignment.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array
from ...jit.simd import LANES_64
from ...runtime.context import iterate_cancellable, yield_or_cancel
from ..engine.fixpoint import propagate_to_fixpoint
from ..engine.layout import Layout, ModelConstraint, Propagator
from ..presolve.bitsets import WORD_BITS, get_domain_mask, get_value_range, iterate_set_bits, split_into_words
from ..presolve.model import ConstraintModel
from ..presolve.views import LinearSum
from ..propagators.all_different import AllDifferentConstraint
from ..propagators.binary_table import BinaryTable
from ..propagators.clause import Clause
from ..propagators.linear import MAX_BINARY_ASSIGNMENTS, LinearConstraint
from ..propagators.table import TableConstraint
from ..propagators.unary import UnaryConstraint

MAX_MASK_WORDS = 1 << 22  # 32 MB; a larger model uses only groups and propagators
# An expression's unassigned terms are encoded as this much for each, plus the sum of their indices.
UNASSIGNED_TERM = 1 << 32
TERM_VARIABLE, TERM_COEFFICIENT, TERM_EXPRESSION, TERM_COLUMNS = range(4)


class JaggedArray(NamedTuple):
    """List i is items[starts[i] : starts[i + 1]]."""

    starts: Array
    items: Array


class EncodedModel(NamedTuple):
    first_word: Array  # by variable, and one more for the end
    first_value: Array  # by variable: its start in `values` and in `conflict_masks`
    values: Array
    conflict_masks: Array  # a mask for each value; no rows if there are too many

    terms: Array  # (variable, coefficient, expression), expression by expression
    terms_of_variable: JaggedArray
    expression_group: Array  # by expression
    first_member: Array  # by group: its first expression, and its start in `used_values`
    used_values: Array  # the values of each group's fully assigned expressions, in assignment order
    needs_enumeration: Array  # by variable: whether its domain size is not its solution count when it is last

    constants: Array
    fixpoint_address: int  # 0 if there are no propagators

    # The offset of each section of a state. The domains come first, and the propagators' slots last.
    sums: int  # by expression: the constant plus the assigned terms
    unassigned_terms: int  # by expression
    used_value_counts: int  # by group
    propagated_domains: int  # the domains at the last fixpoint

    node_cost: int  # the cost of an assignment, without propagators


class Encoding(NamedTuple):
    model: EncodedModel
    state: Array
    workspace: Array
    initial_domains: Array
    """The domains after the unary restrictions, which `state` does not include yet."""
    propagators: Sequence[Propagator]


def encode_model(model: ConstraintModel) -> Encoding:
    encoder = _Encoder(model.domains)
    encoded = encoder.build_encoding(
        [
            constraint
            for constraint in iterate_cancellable(model.constraints)
            if not encoder.try_encode_constraint(constraint)
        ]
    )
    encoded.model.needs_enumeration[model.counted :] = 1
    return encoded


def has_masks(domains: Sequence[Domain]) -> bool:
    return sum(map(len, domains)) * sum(-(-len(domain) // WORD_BITS) for domain in domains) <= MAX_MASK_WORDS


def is_mask_encodable(constraint: ModelConstraint, domains: Sequence[Domain]) -> bool:
    """Test whether `constraint` needs no propagator, given that the model has conflict masks."""
    if isinstance(constraint, UnaryConstraint | AllDifferentConstraint):
        return True
    sizes = [len(domains[variable]) for variable in constraint.scope]
    is_pair = len(sizes) == 2 and sizes[0] * sizes[1] <= MAX_BINARY_ASSIGNMENTS
    return is_pair and isinstance(constraint, BinaryTable | LinearConstraint | TableConstraint | Clause)


class _Encoder:
    def __init__(self, domains: Sequence[Domain]) -> None:
        self.domains, self.layout = domains, Layout(domains, propagators_only=True)
        self.first_word = [*map(self.layout.ensure_bitset, range(len(domains))), self.layout.add_slots([])]
        self.word_count = self.layout.align_state(LANES_64)
        self.has_masks = has_masks(domains)
        self.removed_literals = 0
        self.conflict_masks: defaultdict[int, int] = defaultdict(int)
        self.groups: list[Sequence[LinearSum]] = []

    def try_encode_constraint(self, constraint: ModelConstraint) -> bool:
        match constraint:
            case UnaryConstraint(variable):
                self.removed_literals |= (
                    constraint.compute_removal_mask(self.domains) << self.first_word[variable] * WORD_BITS
                )
            case AllDifferentConstraint(members):
                self._add_all_different(members)
            case _ if not (self.has_masks and is_mask_encodable(constraint, self.domains)):
                return False
            case BinaryTable():
                self._add_binary_table(constraint)
            case LinearConstraint() | TableConstraint():
                self._add_binary_table(constraint.to_binary_table(self.layout))
            case Clause([first, second]):
                self._add_binary_table(
                    BinaryTable.from_forbidden_blocks(
                        constraint.scope, [(first.false_mask, second.false_mask)]
                    )
                )
        return True

    def _add_binary_table(self, table: BinaryTable) -> None:
        starts = [self.first_word[variable] * WORD_BITS for variable in table.scope]
        for source_start, target_start, conflict_masks in zip(
            starts, starts[::-1], table.conflict_masks, strict=True
        ):
            for mask, bits in conflict_masks.items():
                for bit in iterate_set_bits(bits):
                    self.conflict_masks[source_start + bit] |= mask << target_start

    def _map_results_to_literals(self, expression: LinearSum) -> dict[int, int]:
        ((variable, coefficient),) = expression.terms
        value_range, start = get_value_range(self.domains[variable]), self.first_word[variable] * WORD_BITS
        bits = iterate_set_bits(get_domain_mask(self.domains[variable]))
        return {coefficient * value_range[bit] + expression.constant: start + bit for bit in bits}

    def _add_all_different(self, expressions: Sequence[LinearSum]) -> None:
        constants = {expression.constant for expression in expressions if not expression.terms}
        unary_expressions = [
            self._map_results_to_literals(expression)
            for expression in iterate_cancellable(expressions)
            if len(expression.terms) == 1
        ]
        literals_by_result = defaultdict(list)
        for result, literal in chain.from_iterable(
            results.items() for results in iterate_cancellable(unary_expressions)
        ):
            literals_by_result[result].append(literal)
        for literal in chain.from_iterable(literals_by_result.get(constant, ()) for constant in constants):
            self.removed_literals |= 1 << literal
        if not self.has_masks or len(constants) + len(unary_expressions) < len(expressions):
            self.groups.append(expressions)
            return
        for literals in iterate_cancellable(literals_by_result.values()):
            mask = 0
            for literal in literals:
                self.removed_literals |= (
                    mask & 1 << literal
                )  # two expressions of one variable are equal at this value
                mask |= 1 << literal
            for literal in literals:
                self.conflict_masks[literal] |= mask

    def build_encoding(self, propagated_constraints: Sequence[ModelConstraint]) -> Encoding:
        layout = self.layout
        sections = {
            **self._build_group_sections(),
            "propagated_domains": [0] * self.word_count if propagated_constraints else [],
        }
        starts: dict[str, Any] = {name: layout.add_slots(fields) for name, fields in sections.items()}
        for constraint in iterate_cancellable(propagated_constraints, 10):
            constraint.post_propagators(layout)
        constants, state, workspace = layout.build_arrays()
        state[starts["propagated_domains"] :][: len(sections["propagated_domains"])] = state[
            : len(sections["propagated_domains"])
        ]
        first_value = _accumulate_offsets(len(get_value_range(domain)) for domain in self.domains)
        encoded_model = EncodedModel(
            first_word=_to_array(self.first_word),
            first_value=_to_array(first_value),
            values=_to_array(chain.from_iterable(map(get_value_range, self.domains))),
            conflict_masks=self._build_conflict_masks(first_value),
            **self._build_group_arrays(),
            constants=constants,
            fixpoint_address=propagate_to_fixpoint.entry_address if propagated_constraints else 0,
            **starts,
            node_cost=self._compute_node_cost(len(state)),
        )
        encoded_model.needs_enumeration[
            [
                variable
                for propagator in layout.propagators
                if not propagator.is_exact
                for variable in propagator.scope
            ]
        ] = 1
        domain_bits = sum(
            get_domain_mask(domain) << first * WORD_BITS
            for domain, first in zip(self.domains, self.first_word, strict=False)
        )
        return Encoding(
            encoded_model,
            state,
            workspace,
            _to_array(split_into_words(domain_bits & ~self.removed_literals, self.word_count)),
            layout.propagators,
        )

    def _compute_node_cost(self, state_words: int) -> int:
        group_cost = sum(len(group) * len(member.terms) for group in self.groups for member in group)
        return 24 + state_words // 3 + len(self.domains) // 2 + 2 * group_cost // len(self.domains)

    def _build_group_arrays(self) -> dict[str, Any]:
        expressions = enumerate(chain.from_iterable(self.groups))
        terms = [(*term, index) for index, expression in expressions for term in expression.terms]
        used_values, needs_enumeration = [], [0] * len(self.domains)
        for group in iterate_cancellable(self.groups):
            constants = [member.constant for member in group if not member.terms]
            used_values += constants + [0] * (len(group) - len(constants))
            for variable, occurrences in Counter(
                chain.from_iterable(member.scope for member in group)
            ).items():
                needs_enumeration[variable] |= occurrences > 1  # pruning is incomplete
        table = _to_array(terms).reshape(-1, TERM_COLUMNS)
        return {
            "terms": table,
            "terms_of_variable": build_jagged_array(
                len(self.domains), table[:, TERM_VARIABLE], np.arange(len(terms))
            ),
            "expression_group": _to_array(index for index, group in enumerate(self.groups) for _ in group),
            "first_member": _to_array(_accumulate_offsets(map(len, self.groups))),
            "used_values": _to_array(used_values),
            "needs_enumeration": _to_array(needs_enumeration),
        }

    def _build_group_sections(self) -> dict[str, list[int]]:
        expressions = list(chain.from_iterable(self.groups))
        spans = pairwise(_accumulate_offsets(len(expression.terms) for expression in expressions))
        return {
            "sums": [expression.constant for expression in expressions],
            "unassigned_terms": [sum(UNASSIGNED_TERM + term for term in range(*span)) for span in spans],
            "used_value_counts": [sum(not member.terms for member in group) for group in self.groups],
        }

    def _build_conflict_masks(self, first_value: Sequence[int]) -> Array:
        masks = np.zeros((first_value[-1] if self.has_masks else 0, self.word_count), np.int64)
        owners = np.repeat(np.arange(len(self.domains)), np.diff(self.first_word)).tolist()
        for literal, mask in iterate_cancellable(self.conflict_masks.items(), 100):
            variable = owners[literal // WORD_BITS]
            row = first_value[variable] + literal - self.first_word[variable] * WORD_BITS
            masks[row] = np.frombuffer(mask.to_bytes(8 * self.word_count, "little"), "<i8")
        return masks


def build_jagged_array(length: int, owners: Array, items: Array) -> JaggedArray:
    by_owner = np.argsort(owners, kind="stable")
    return JaggedArray(np.searchsorted(owners[by_owner], np.arange(length + 1)), items[by_owner])


def _accumulate_offsets(lengths: Iterable[int]) -> list[int]:
    return list(accumulate(lengths, initial=0))


def _to_array(items: Iterable[Any]) -> Array:
    yield_or_cancel()
    return np.array(list(items), np.int64)
