"""The fields of cp_model.proto that the reader knows. Any other could change the solutions, so it is refused."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from ...errors import InputError
from .constraints import CONSTRAINT_KINDS

HANDLED_FIELDS: Mapping[str, set[str]] = {
    "AllDifferentConstraintProto": {"exprs"},
    "AutomatonConstraintProto": {
        *("starting_state", "final_states", "transition_tail", "transition_head", "transition_label"),
        *("vars", "exprs"),
    },
    "BoolArgumentProto": {"literals"},
    "CircuitConstraintProto": {"tails", "heads", "literals"},
    "ConstraintProto": {"enforcement_literal", *CONSTRAINT_KINDS},
    "CpModelProto": {"variables", "constraints", "objective", "floating_point_objective", "assumptions"},
    "CpObjectiveProto": {"vars", "coeffs", "offset", "scaling_factor", "domain"},
    "CumulativeConstraintProto": {"capacity", "intervals", "demands"},
    "ElementConstraintProto": {"index", "target", "vars", "linear_index", "linear_target", "exprs"},
    "FloatObjectiveProto": {"vars", "coeffs", "offset", "maximize"},
    "IntegerVariableProto": {"name", "domain"},
    "IntervalConstraintProto": {"start", "end", "size"},
    "InverseConstraintProto": {"f_direct", "f_inverse", "f_expr_direct", "f_expr_inverse"},
    "LinearArgumentProto": {"target", "exprs"},
    "LinearConstraintProto": {"vars", "coeffs", "domain"},
    "LinearExpressionProto": {"vars", "coeffs", "offset"},
    "NoOverlap2DConstraintProto": {"x_intervals", "y_intervals"},
    "NoOverlapConstraintProto": {"intervals"},
    "ReservoirConstraintProto": {"min_level", "max_level", "time_exprs", "level_changes", "active_literals"},
    "RoutesConstraintProto": {"tails", "heads", "literals"},
    "TableConstraintProto": {"vars", "values", "exprs", "negated"},
}

IGNORED_FIELDS: Mapping[str, set[str]] = {
    # Labels and search guidance.
    "CpModelProto": {"name", "search_strategy", "solution_hint", "symmetry"},
    "ConstraintProto": {"name"},
    "DecisionStrategyProto": {
        "variables",
        "exprs",
        "variable_selection_strategy",
        "domain_reduction_strategy",
    },
    "PartialVariableAssignment": {"vars", "values"},
    "SymmetryProto": {"permutations", "orbitopes"},
    "SparsePermutationProto": {"support", "cycle_sizes"},
    "DenseMatrixProto": {"num_rows", "num_cols", "entries"},
    # CP-SAT ignores `demands` and `capacity`, and uses `dimensions` only to derive cuts.
    "RoutesConstraintProto": {"demands", "capacity", "dimensions"},
    "NodeExpressions": {"exprs"},
    # Presolve's records, from which CP-SAT computes bounds. The objective value does not depend on them.
    "CpObjectiveProto": {
        *("scaling_was_exact", "integer_before_offset", "integer_after_offset", "integer_scaling_factor")
    },
    "FloatObjectiveProto": {"domain_mins", "domain_maxs"},
}


def check_fields(message: Any, prefix: str = "") -> None:
    """Raise InputError if `message` sets an unknown field at any depth. `prefix` is the path to `message`."""
    type_name = message.DESCRIPTOR.name
    if unknown_fields := UnknownFieldSet(message):
        raise InputError(
            f"{prefix.rstrip('.') or type_name} has field number {unknown_fields[0].field_number}, which the "
            "installed OR-Tools does not know: the file is from a newer release, or is not a CP-SAT model"
        )
    for field, value in message.ListFields():
        name = field.name
        if name not in HANDLED_FIELDS.get(type_name, ()) and name not in IGNORED_FIELDS.get(type_name, ()):
            raise InputError(f"the field {prefix}{name} is not supported")
        if field.message_type is None:
            continue
        if field.is_repeated:
            for index, element in enumerate(value):
                check_fields(element, f"{prefix}{name}[{index}].")
        else:
            check_fields(value, f"{prefix}{name}.")
