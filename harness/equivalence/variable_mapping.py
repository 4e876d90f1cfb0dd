"""Match the counted variables of two models by their names, index labels and values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ...problems import InputError, Instance, Solution
from ...problems.arrays import Name
from ...problems.errors import format_names
from .name_mismatch import describe_mismatch
from .value_mapping import Codebook, CodeOverrides, build_codebooks, get_tool, map_codes


class VariablePair(NamedTuple):
    """Corresponding variables. One is None for a set member that is possible in only one model."""

    source: int | None
    target: int | None


@dataclass(frozen=True)
class VariableMapping:
    """Translates assignments of the counted variables of `source` to those of `target`."""

    source: Instance
    target: Instance
    pairs: Sequence[VariablePair]
    overrides: Mapping[int, CodeOverrides]
    """By source variable, for those whose values the models encode differently."""
    inverse_overrides: Mapping[int, CodeOverrides]
    """The same by target variable."""
    position_matches: tuple[str, ...]

    def invert(self) -> VariableMapping:
        pairs = [VariablePair(target, source) for source, target in self.pairs]
        return VariableMapping(
            self.target, self.source, pairs, self.inverse_overrides, self.overrides, self.position_matches
        )

    def find_unmapped_variable(self, solution: Solution) -> int | None:
        """Return a source variable whose value in `solution` the target cannot represent, or None."""
        for source, target in self.pairs:
            if source is None:
                continue
            code = self._map_code(source, solution[source])
            if code is None or (target is None and code != 0):
                return source
        return None

    def map_solution(self, solution: Solution) -> Solution:
        """Return the target's counted values for `solution`, which must have no unmapped variable."""
        target_values = [0] * self.target.counted
        for source, target in self.pairs:
            if source is not None and target is not None:
                code = self._map_code(source, solution[source])
                assert code is not None
                target_values[target] = code
        return tuple(target_values)

    def _map_code(self, variable: int, code: int) -> int | None:
        return self.overrides.get(variable, {}).get(code, code)


class _Declaration(NamedTuple):
    """A counted array or scalar."""

    name: Name
    start: int
    """The index of its first variable."""

    @property
    def axes(self) -> tuple[tuple[str, ...], ...]:
        return self.name.axes or tuple(_build_range_labels(0, length) for length in self.name.shape)

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape without the axis of a set's members."""
        return self.name.shape[:-1] if self.name.is_set else self.name.shape


def map_variables(source: Instance, target: Instance) -> VariableMapping:
    """Match the counted variables of `source` and `target`. Raise InputError if no match is unambiguous."""
    matcher = _VariableMatcher(source, target)
    pairs = matcher.match_variables()
    position_matches = matcher.position_matches
    source_codebooks, target_codebooks = build_codebooks(source, target), build_codebooks(target, source)
    overrides, inverse_overrides, enum_variables = {}, {}, []
    for source_variable, target_variable in pairs:
        if source_variable is None or target_variable is None:
            continue
        left, right = source_codebooks[source_variable], target_codebooks[target_variable]
        if (left.is_enum and right.is_integer) or (right.is_enum and left.is_integer):
            left, right = left.drop_enum_labels(), right.drop_enum_labels()
            enum_variables.append(source_variable)
        if codes := _map_domain(left, right, source.domains[source_variable]):
            overrides[source_variable] = codes
        if codes := _map_domain(right, left, target.domains[target_variable]):
            inverse_overrides[target_variable] = codes
    if enum_variables:
        position_matches.append(
            f"enum members and integers from 1, as in {source.get_variable_name(enum_variables[0])}"
        )
    return VariableMapping(source, target, pairs, overrides, inverse_overrides, tuple(position_matches))


def _map_domain(source: Codebook, target: Codebook, domain: Sequence[int]) -> CodeOverrides:
    return {code: target_code for code, target_code in map_codes(source, target).items() if code in domain}


class _VariableMatcher:
    def __init__(self, source: Instance, target: Instance) -> None:
        self.source, self.target = source, target
        self.left, self.right = _list_declarations(source, target), _list_declarations(target, source)
        self.position_matches: list[str] = []

    def match_variables(self) -> list[VariablePair]:
        left, right = self.left, self.right
        if left and left.keys() == right.keys():
            return [pair for name in left for pair in self._match_arrays(left[name], right[name])]
        if not all(any(entry.name.shape for entry in side.values()) for side in (left, right)):
            return self._match_scalars()
        if len(left) != len(right) or not _are_common_labels_aligned(list(left), list(right)):
            raise self._build_error()
        self.position_matches.append("the counted variables, whose names differ")
        declaration_pairs = zip(left.values(), right.values(), strict=True)
        return [pair for declarations in declaration_pairs for pair in self._match_arrays(*declarations)]

    def _match_scalars(self) -> list[VariablePair]:
        """Match the variables if one model has no arrays. A scalar may be named after an element or an index."""
        if self.source.counted != self.target.counted:
            raise self._build_error()
        left_names, right_names = _list_element_names(self.left), _list_element_names(self.right)
        for left_labels, right_labels in product(
            [left_names, _list_index_labels(self.left)], [right_names, _list_index_labels(self.right)]
        ):
            target_indices = {label: index for index, label in enumerate(right_labels)}
            if len(target_indices) == self.target.counted and target_indices.keys() == set(left_labels):
                return [VariablePair(index, target_indices[label]) for index, label in enumerate(left_labels)]
        has_reshaped_name = any(
            self.left[name].name.shape != self.right[name].name.shape
            for name in self.left.keys() & self.right
        )
        if has_reshaped_name or not _are_common_labels_aligned(left_names, right_names):
            raise self._build_error()
        self.position_matches.append("the counted variables, whose names differ")
        return [VariablePair(index, index) for index in range(self.source.counted)]

    def _match_arrays(self, left: _Declaration, right: _Declaration) -> Iterator[VariablePair]:
        are_sets = left.name.is_set and right.name.is_set
        if left.name.shape != right.name.shape and not (are_sets and left.array_shape == right.array_shape):
            raise self._build_error()
        left_axes, right_axes = left.axes, list(right.axes)
        for axis, (left_labels, right_labels) in enumerate(zip(left_axes, right.axes, strict=True)):
            if are_sets and axis == len(left_axes) - 1:
                _check_member_types(left.name, left_labels, right_labels)
            elif set(left_labels) != set(right_labels):
                self._match_axis_by_position(left.name, left_labels, right_labels)
                right_axes[axis] = left_labels
        left_variables = {index: variable for variable, index in enumerate(product(*left_axes), left.start)}
        right_variables = {
            index: variable for variable, index in enumerate(product(*right_axes), right.start)
        }
        if (len(left_variables), len(right_variables)) != (left.name.size, right.name.size):
            raise InputError(f"the indices of {left.name.name} cannot be matched: two have the same label")
        for index in left_variables | right_variables:
            yield VariablePair(left_variables.get(index), right_variables.get(index))

    def _match_axis_by_position(self, name: Name, left: tuple[str, ...], right: tuple[str, ...]) -> None:
        """Record that the index labels `left` and `right` match by position, or raise InputError.

        They do if one of them only numbers the positions. Two index sets that carry meaning must be equal.
        """
        zero_based, one_based = _build_range_labels(0, len(left)), _build_range_labels(1, len(left))
        is_cross_format = get_tool(self.source) != get_tool(self.target)
        description = f"the indices of {name.name}, {_format_labels(left)} and {_format_labels(right)}"
        for numbering, labels in ((left, right), (right, left)):
            is_renamed = all(a == b or not _is_integer(b) for a, b in zip(numbering, labels, strict=True))
            if (numbering == zero_based and (labels == one_based or is_cross_format or is_renamed)) or (
                numbering == one_based and is_renamed
            ):
                self.position_matches.append(description)
                return
        raise InputError(
            f"the models count different variables: {description}, are not the same set. "
            "Choose the counted variables with --on"
        )

    def _build_error(self) -> InputError:
        return InputError(describe_mismatch(self.source, self.target))


def _list_declarations(instance: Instance, other_instance: Instance) -> dict[str, _Declaration]:
    """Return the counted declarations of `instance` by name.

    A set with no possible member has no variables, and is included if `other_instance` counts it.
    """
    counted_names = {name.name for name in instance.counted_names}
    other_sets = {name.name for name in other_instance.counted_names if name.is_set}
    declarations, start = {}, 0
    for name in instance.names:
        if name.name in counted_names or (name.is_set and not name.size and name.name in other_sets):
            declarations[name.name] = _Declaration(name, start)
        start += name.size
    return declarations


def _list_element_names(declarations: Mapping[str, _Declaration]) -> list[str]:
    return [name.format_element(index) for name, _ in declarations.values() for index in range(name.size)]


def _list_index_labels(declarations: Mapping[str, _Declaration]) -> Sequence[str]:
    """Return the index labels if `declarations` is a single one-dimensional array, or else nothing."""
    match list(declarations.values()):
        case [declaration] if len(declaration.name.shape) == 1:
            return declaration.axes[0]
    return ()


def _are_common_labels_aligned(left: Sequence[str], right: Sequence[str]) -> bool:
    """Return whether each label that occurs in both `left` and `right` has the same index in both."""
    right_indices = {label: index for index, label in enumerate(right)}
    return all(right_indices.get(label, index) == index for index, label in enumerate(left))


def _check_member_types(name: Name, left: Sequence[str], right: Sequence[str]) -> None:
    """Raise InputError if the possible members of the set `name` are integers in only one model."""
    if left and right and _is_integer(left[0]) != _is_integer(right[0]):
        raise InputError(
            f"the members of {name.name} cannot be matched: they are from {_format_labels(left)} "
            f"in the first model and from {_format_labels(right)} in the second"
        )


def _is_integer(label: str) -> bool:
    return label.removeprefix("-").isdecimal()


def _build_range_labels(start: int, length: int) -> tuple[str, ...]:
    return tuple(map(str, range(start, start + length)))


def _format_labels(labels: Sequence[str]) -> str:
    return f"{{{format_names(labels)}}}"
