"""Lay constraints out in the `constants`, `state` and `workspace` arrays that `domains.py` describes."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from ....problems.domains import Domain
from ...jit.decorators import Array
from ...jit.function_pointers import CompiledFunction
from ...jit.simd import LANES_64
from ...runtime.context import iterate_cancellable
from ..presolve.bitsets import (
    WORD_BITS,
    count_words,
    get_domain_mask,
    get_value_range,
    is_dense,
    is_single_word,
    split_into_words,
    to_signed_word,
)
from ..presolve.views import AffineView, Literal
from .domains import (
    DELTAS,
    ENTRY_ADDRESS,
    FIRST_CHANGED,
    FIRST_RECORD,
    LAST_CHANGED,
    NO_BOUNDS,
    QUEUE,
    QUEUE_MASK,
    QUEUE_TAIL,
    RECORD_SIZE,
    RECORDS,
)
from .fixpoint import BIT_ENTRY_SIZE, BIT_ON_FIX, BIT_ON_REMOVAL, BITSET, BOUND, MASK_ENTRY_SIZE, TWO_VALUES


class ModelConstraint(Protocol):
    @property
    def scope(self) -> Sequence[int]: ...

    def post_propagators(self, layout: Layout) -> None: ...


class WatchList:
    """The actions that one domain event causes."""

    __slots__ = ("clauses", "counters", "guards", "removals")

    def __init__(self) -> None:
        self.removals: dict[int, int] = {}
        """The bits to remove, by word."""
        self.clauses: list[int] = []
        """Two (word, mask) pairs each. At least one of the words must intersect its mask."""
        self.guards: list[int] = []
        """(word, mask, propagator slot). The propagator is scheduled if the word intersects the mask."""
        self.counters: list[int] = []
        """(propagator slot, weight). The wake counter falls by weight for each step of a bound, and by at least 1."""


class Propagator(NamedTuple):
    offset: int
    function: CompiledFunction
    scope: Sequence[int]
    is_exact: bool
    """Whether every value that it leaves to the last unfixed variable satisfies the constraint."""


class KernelArrays(NamedTuple):
    """The initial arrays. Nothing is propagated yet: all changes and propagators are pending in `workspace`."""

    constants: Array
    state: Array
    workspace: Array


def get_record_offset(variable: int) -> int:
    return FIRST_RECORD + RECORD_SIZE * variable


class Layout:
    def __init__(self, domains: Sequence[Domain], propagators_only: bool = False) -> None:
        """Give every constraint a propagator if `propagators_only`, so that the caching search sees its state."""
        self.domains, self.propagators_only = domains, propagators_only
        self.propagators: list[Propagator] = []
        self._constants = array("q", bytes(8 * get_record_offset(len(domains))))
        self._state: list[int] = []
        self._work_buffers: list[int] = []
        self._words: dict[int, int] = {}
        self._bounds: dict[int, int] = {}
        self._records: dict[int, int] = {}
        self._shared: dict[Hashable, Any] = {}
        self._buffer_references: list[int] = []
        self._initial_removals = WatchList()
        self._removal_watches: defaultdict[int, defaultdict[int, WatchList]] = defaultdict(
            lambda: defaultdict(WatchList)
        )
        self._change_watches: defaultdict[int, WatchList] = defaultdict(WatchList)
        self._fix_watches: defaultdict[int, WatchList] = defaultdict(WatchList)
        self._bound_watches: defaultdict[int, WatchList] = defaultdict(WatchList)
        for variable, domain in enumerate(iterate_cancellable(domains, 100)):
            if propagators_only or is_single_word(domain):
                self.ensure_bitset(variable)

    # Allocation

    def has_bitset(self, variable: int) -> bool:
        return variable in self._words

    def ensure_bitset(self, variable: int) -> int:
        """Return the first word of the bitset of `variable`, which is allocated on first use."""
        if variable not in self._words:
            domain = self.domains[variable]
            self._words[variable] = self.add_slots(
                split_into_words(get_domain_mask(domain), count_words(domain))
            )
        return self._words[variable]

    def ensure_bitset_span(self, variable: int) -> tuple[int, int]:
        """Return the first word and the word count of the bitset of `variable`."""
        return self.ensure_bitset(variable), count_words(self.domains[variable])

    def ensure_bounds(self, variable: int) -> int:
        if variable not in self._bounds:
            self.align_state(2)
            self._bounds[variable] = self.add_slots([self.domains[variable][0], -self.domains[variable][-1]])
        return self._bounds[variable]

    def encode_views(self, views: Iterable[AffineView]) -> list[int]:
        """Encode `views` for `get_min`, `set_bounds` and the other domain operations."""
        fields: list[int] = []
        for variable, offset, sign in views:
            if sign > 0 and is_single_word(domain := self.domains[variable]):
                fields += self.ensure_bitset(variable), domain[0] + offset, True
            else:
                fields += self.ensure_bounds(variable) + (sign < 0), offset, False
        return fields

    def add_slots(self, values: Iterable[int]) -> int:
        first = len(self._state)
        self._state += values
        return first

    def align_state(self, multiple: int) -> int:
        self.add_slots([0] * (-len(self._state) % multiple))
        return len(self._state)

    def store_constants(self, fields: Iterable[int] | Array) -> int:
        """Append `fields` to the constants, and return their offset."""
        offset = len(self._constants)
        if isinstance(fields, np.ndarray):
            self._constants.frombytes(fields.tobytes())
        else:
            self._constants.extend(fields)
        return offset

    def get_shared(self, key: Hashable, build_value: Callable[[], Any]) -> Any:
        """Memoize `build_value` by `key`, so that constraints of the same shape share data."""
        if (key := (build_value.__code__, key)) not in self._shared:
            self._shared[key] = build_value()
        return self._shared[key]

    # Watches and propagators

    def watch_removal(self, variable: int, mask: int) -> WatchList:
        """Watch for the removal of all values in `mask`. In a multi-word domain, that is one value or all but one."""
        self.ensure_bitset(variable)
        return self._removal_watches[variable][mask]

    def watch_literal(self, literal: Literal) -> WatchList:
        return self._removal_watches[literal.variable][literal.false_mask]

    def watch_bound(self, slot: int) -> WatchList:
        return self._bound_watches[slot]

    def watch_domain(self, variable: int) -> WatchList:
        return self._change_watches[variable]

    def remove_values(self, variable: int, mask: int, watch_list: WatchList | None = None) -> None:
        """Remove the values in `mask` when `watch_list` is notified or, without one, at the root."""
        removals = (watch_list or self._initial_removals).removals
        for word, bits in enumerate(
            split_into_words(mask, -(-mask.bit_length() // WORD_BITS)), self.ensure_bitset(variable)
        ):
            if bits:
                removals[word] = removals.get(word, 0) | bits

    def add_propagator(
        self,
        function: CompiledFunction,
        arguments: Iterable[int],
        scope: Sequence[int],
        *,
        on_change: Iterable[int] = (),
        on_fix: Iterable[int] = (),
        initial_state: Iterable[int] = (),
        work_buffer: Sequence[int] = (),
        is_idempotent: bool = False,
        is_exact: bool = False,
    ) -> int:
        """Add a propagator, and return the slot of its wake counter, which `initial_state` follows in the state.

        With `work_buffer`, its first argument is that buffer's offset in the workspace. Backtracking does not restore
        the buffer. A propagator that reads only bitsets `is_idempotent` if an immediate second run would change
        nothing.
        """
        slot = self.add_slots([-1, *initial_state])
        offset = self._records[slot] = (
            self.store_constants([function.entry_address, -is_idempotent, slot]) - ENTRY_ADDRESS
        )
        if len(work_buffer):
            self._buffer_references.append(self.store_constants([len(self._work_buffers)]))
            self._work_buffers += work_buffer
        self.store_constants(arguments)
        self.propagators.append(Propagator(offset, function, scope, is_exact))
        for watch_lists, variables in ((self._change_watches, on_change), (self._fix_watches, on_fix)):
            for variable in variables:
                watch_lists[variable].counters += slot, 0
        return slot

    # Final arrays

    def build_arrays(self) -> KernelArrays:
        scheduled_slots = list(self._records)
        for variable in iterate_cancellable(range(len(self.domains)), 100):
            self._store_variable_record(variable)
        size = self.align_state(LANES_64)
        records = np.zeros(size, np.int64)
        records[list(self._records)] = list(self._records.values())
        first_changed, queue_size = DELTAS + size, 1 << len(scheduled_slots).bit_length()
        queue = first_changed + len(self._records) + 1
        workspace = np.zeros(queue + queue_size + len(self._work_buffers), np.int64)
        workspace[RECORDS] = self.store_constants(records)
        workspace[queue : queue + len(scheduled_slots)], workspace[queue + queue_size :] = (
            scheduled_slots,
            self._work_buffers,
        )
        constants, state = np.array(self._constants, np.int64), np.array(self._state, np.int64)
        constants[self._buffer_references] += queue + queue_size
        removals = self._initial_removals.removals
        removed = {word: bits for word in removals if (bits := self._state[word] & removals[word])}
        for index, (word, bits) in enumerate(removed.items(), first_changed):
            state[word] ^= bits
            workspace[DELTAS + word], workspace[index] = bits, word
        workspace[[FIRST_CHANGED, LAST_CHANGED]] = first_changed, first_changed + len(removed) - 1
        workspace[[QUEUE, QUEUE_MASK, QUEUE_TAIL]] = queue, queue_size - 1, len(scheduled_slots)
        return KernelArrays(constants, state, workspace)

    def _store_variable_record(self, variable: int) -> None:
        domain, record = self.domains[variable], get_record_offset(variable)
        first, word_count = self.ensure_bitset_span(variable) if self.has_bitset(variable) else (0, 0)
        has_bounds = variable in self._bounds or not is_single_word(domain)
        bounds = self.ensure_bounds(variable) if has_bounds else NO_BOUNDS
        values = (
            self.get_shared(domain, lambda: self.store_constants(domain))
            if word_count and not is_dense(domain)
            else 0
        )
        fields = first, word_count, bounds, domain[0], values, len(get_value_range(domain))
        self._constants[record : record + RECORD_SIZE] = array("q", fields)
        any_change = self._change_watches.get(variable), self._fix_watches.get(variable)
        if has_bounds:
            for slot in (bounds, bounds + 1):
                watch_list = self._store_watch_lists(
                    self._bound_watches.get(slot), *(() if word_count else any_change)
                )
                self._records[slot] = self.store_constants([BOUND, variable, record, watch_list])
        if len(domain) == 2 and not has_bounds:
            removal_watches, masks = self._removal_watches.get(variable, {}), (1, get_domain_mask(domain) - 1)
            watch_lists = [self._store_watch_lists(removal_watches.get(mask), *any_change) for mask in masks]
            self._records[first] = self.store_constants([TWO_VALUES, variable, record, *watch_lists])
        elif word_count:
            self._store_bitset_records(variable, first, word_count)

    def _store_bitset_records(self, variable: int, first: int, word_count: int) -> None:
        domain_mask = get_domain_mask(self.domains[variable])
        by_word: defaultdict[int, dict[tuple[int, bool], int]] = defaultdict(dict)
        masks: list[int] = []
        for mask, watch_list in self._removal_watches.get(variable, {}).items():
            is_fix = mask.bit_count() > 1
            if (single := domain_mask ^ mask if is_fix else mask).bit_count() > 1:
                masks += to_signed_word(mask), self._store_watch_lists(watch_list)
            else:
                word, bit = divmod(single.bit_length() - 1, WORD_BITS)
                by_word[word][bit, is_fix] = self._store_watch_lists(watch_list)
        on_any = (
            self._store_watch_lists(self._change_watches.get(variable)),
            self._store_watch_lists(self._fix_watches.get(variable)),
        )
        for word in range(word_count):
            watched, table = [0, 0], [0] * BIT_ENTRY_SIZE * (max(by_word[word], default=(-1,))[0] + 1)
            for (bit, is_fix), watch_list in by_word[word].items():
                watched[is_fix] |= 1 << bit
                table[BIT_ENTRY_SIZE * bit + (BIT_ON_FIX if is_fix else BIT_ON_REMOVAL)] = watch_list
            header = (
                BITSET,
                variable,
                get_record_offset(variable),
                *on_any,
                *map(to_signed_word, watched),
                self.store_constants(table),
            )
            self._records[first + word] = self.store_constants(
                [*header, len(masks) // MASK_ENTRY_SIZE, *masks]
            )

    def _store_watch_lists(self, *watch_lists: WatchList | None) -> int:
        """Store `watch_lists` merged into one, and return its offset, or 0 if there are none."""
        if not any(watch_lists):
            return 0
        sections: tuple[list[int], ...] = [], [], [], []
        for watch_list in filter(None, watch_lists):
            entries = (
                chain.from_iterable(watch_list.removals.items()),
                watch_list.clauses,
                watch_list.guards,
                watch_list.counters,
            )
            for fields, new_fields in zip(sections, entries, strict=True):
                fields += new_fields
        end = len(self._constants) + len(sections)
        return self.store_constants(
            [*[end := end + len(fields) for fields in sections], *chain.from_iterable(sections)]
        )
