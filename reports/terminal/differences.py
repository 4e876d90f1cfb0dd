"""The terminal output of `diff`."""

from collections.abc import Sequence
from fractions import Fraction

from ...harness.equivalence.results import ClassDifference, Example, ModelDifference
from ...harness.results import Verdict
from ..content.formatting import find_shared_directory, format_count, remove_directory
from ..content.verdicts import VERDICT_SEVERITIES
from .console import print_line, print_lines, print_table
from .paragraphs import INDENT, draw_solution, print_paragraph, wrap_text

VERDICT_LABELS = {Verdict.AGREE: "same", Verdict.DISAGREE: "different", Verdict.INCONCLUSIVE: "cannot tell"}


def print_difference(difference: ModelDifference) -> None:
    first_label, second_label = difference.first, difference.second
    if first_label == second_label:
        first_label, second_label = "the first", "the second"
    labels = [f"only {first_label}", f"only {second_label}", "both"]
    if (classes := difference.classes) is not None:
        labels += ["classes", "lost classes"]
    if difference.sizes:
        rows = [
            [str(size.n), *_format_counts(size), VERDICT_LABELS[size.verdict]] for size in difference.sizes
        ]
        directory = find_shared_directory([first_label, second_label])
        headings = ["N", *(remove_directory(label, directory) for label in labels), "verdict"]
        print_table(headings, rows, left_columns=[len(labels) + 1])
    else:
        heading = ["in", "solutions"] if classes is None else ["", "count"]
        print_table(heading, zip(labels, _format_counts(difference), strict=True), left_columns=[0])
    print_line()
    if classes is None:
        _print_example(difference.first_example, f"Only {first_label} has this:")
    else:
        _print_classes(classes, second_label)
    _print_example(difference.second_example, f"Only {second_label} has this:")
    if difference.objective_differs:
        _print_objectives(difference, first_label, second_label)
    _print_features("Removed", difference.removed_features)
    _print_features("Added", difference.added_features)
    for description in difference.position_matches:
        print_line(f"Matched by position: {description}.", "quiet")
    verdict = (
        f"{VERDICT_LABELS[difference.verdict]}{_format_extent(difference)}: {_format_reason(difference)}"
    )
    print_line(verdict, VERDICT_SEVERITIES[difference.verdict])


def _print_features(change: str, features: Sequence[str]) -> None:
    if features:
        first_line, *lines = wrap_text(f"{change} features ({len(features):,}): {', '.join(features)}")
        print_lines([first_line, *(" " * INDENT + line for line in lines)])


def _print_example(example: Example | None, heading: str) -> None:
    if example is not None:
        rejection = f"the other model rejects it by {example.rejected_by}"
        print_paragraph(heading, [*draw_solution(example.picture), rejection])


def _print_classes(classes: ClassDifference, second_label: str) -> None:
    if classes.lost_example is not None:
        _print_example(classes.lost_example, f"{second_label} has no solution in the class of this one:")
    elif classes.duplicate_pictures:
        first, second = map(draw_solution, classes.duplicate_pictures)
        print_paragraph(f"These two solutions of {second_label} are in one class:", [*first, "and", *second])


def _print_objectives(difference: ModelDifference, first_label: str, second_label: str) -> None:
    example = difference.objective_example
    heading = "The objectives differ on this shared solution:" if example else "The objectives differ:"
    lines = draw_solution(example.picture) if example else []
    lines.append(_format_objective(first_label, difference.first_direction, example and example.first_value))
    lines.append(
        _format_objective(second_label, difference.second_direction, example and example.second_value)
    )
    print_paragraph(heading, lines)


def _format_objective(label: str, direction: str | None, value: int | Fraction | None) -> str:
    if direction is None:
        return f"{label} has no objective"
    return f"{label} {direction}s" if value is None else f"{label} {direction}s, and its value is {value}"


def _format_extent(difference: ModelDifference) -> str:
    if difference.is_on_shared_features:
        return " on the shared features"
    if not difference.sizes:
        return ""
    return " at every N" if difference.verdict is Verdict.AGREE else f" at N={difference.n}"


def _format_reason(difference: ModelDifference) -> str:
    if difference.classes is not None:
        return _format_class_reason(difference, difference.classes)
    has_same_solutions = difference.only_first == difference.only_second == 0
    if difference.verdict is Verdict.AGREE:
        if difference.first_direction is None:
            return "the models have the same solutions"
        return "the models have the same solutions and objective values"
    if difference.first_example or difference.second_example:
        return "the models do not have the same solutions"
    if difference.objective_differs:
        if has_same_solutions:
            return "the models have the same solutions, but not the same objective"
        return "the models do not have the same objective"
    if has_same_solutions:
        return "the solutions are the same, but the objectives may differ. A longer --timeout may help"
    return "no difference was found, and none is ruled out. A longer --timeout may help"


def _format_class_reason(difference: ModelDifference, classes: ClassDifference) -> str:
    if classes.has_lost_class:
        return "the second model loses at least one class of the first"
    if difference.second_example:
        return "the second model has solutions in no class of the first"
    if difference.objective_differs:
        return "the models do not have the same objective"
    if classes.unverified_symmetries:
        symmetries = ", ".join(classes.unverified_symmetries)
        return f"{symmetries} is neither proved nor refuted as a symmetry. A longer --timeout may help"
    if classes.lost_count is None:
        return "no lost class was found, and none is ruled out. A longer --timeout may help"
    if difference.verdict is Verdict.INCONCLUSIVE:
        subject = (
            "the objectives may differ" if difference.only_second == 0 else "the second model may add some"
        )
        return f"no class is lost, but {subject}. A longer --timeout may help"
    answers = {size.classes and size.classes.keeps_exactly_one for size in difference.sizes or [difference]}
    if answers == {True}:
        return "the second model keeps exactly one member of every class"
    if False in answers:
        return "the second model keeps a member of every class, and several of some"
    return "the second model keeps a member of every class. Whether exactly one was not settled in time"


def _format_counts(difference: ModelDifference) -> list[str]:
    counts = [
        _format_count(difference.only_first, difference.first_example),
        _format_count(difference.only_second, difference.second_example),
        _format_count(difference.both, None),
    ]
    if (classes := difference.classes) is not None:
        counts += [
            _format_count(classes.class_count, None),
            _format_count(classes.lost_count, classes.lost_example),
        ]
    return counts


def _format_count(count: int | None, example: Example | None) -> str:
    return format_count(count) or ("at least 1" if example else "not counted in time")
