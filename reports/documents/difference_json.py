"""The output of `diff --json`."""

from typing import Any

from ...harness.equivalence.results import ClassDifference, Example, ModelDifference, ObjectiveExample
from .json_encoding import dump_json, serialize_named_values, serialize_rationals


def format_difference_json(difference: ModelDifference) -> str:
    document = _serialize_difference(difference)
    if difference.sizes:
        document["sizes"] = list(map(_serialize_difference, difference.sizes))
    return dump_json(document)


def _serialize_difference(difference: ModelDifference) -> dict[str, Any]:
    return {
        "verdict": difference.verdict,
        "first": difference.first,
        "second": difference.second,
        "only_first": difference.only_first,
        "only_second": difference.only_second,
        "both": difference.both,
        "matched_by": "name" if difference.is_by_name else "position",
        "first_example": _serialize_example(difference.first_example),
        "second_example": _serialize_example(difference.second_example),
        "first_direction": difference.first_direction,
        "second_direction": difference.second_direction,
        "objective_differs": difference.objective_differs,
        "objective_example": _serialize_example(difference.objective_example),
        "removed_features": difference.removed_features,
        "added_features": difference.added_features,
        "is_on_shared_features": difference.is_on_shared_features,
        "n": difference.n,
        **({} if difference.classes is None else _serialize_classes(difference.classes)),
    }


def _serialize_classes(classes: ClassDifference) -> dict[str, Any]:
    return {
        "class_count": classes.class_count,
        "lost_classes": classes.lost_count,
        "lost_example": _serialize_example(classes.lost_example),
        "keeps_exactly_one": classes.keeps_exactly_one,
        "unverified_symmetries": classes.unverified_symmetries,
    }


def _serialize_example(example: Example | ObjectiveExample | None) -> dict[str, Any] | None:
    if example is None:
        return None
    fields = {"solution": example.solution, "values": serialize_named_values(example.picture)}
    if isinstance(example, Example):
        return fields | {"rejected_by": example.rejected_by}
    return fields | serialize_rationals(first_value=example.first_value, second_value=example.second_value)
