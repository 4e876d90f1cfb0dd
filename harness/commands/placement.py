"""`show --placement`: validate values that the user typed."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from ...problems import InputError, Problem, Solution
from ...problems.errors import format_truncated
from ...problems.solution_grid import SolutionGrid, build_solution_grid
from ...problems.violations import restore_refuted_model
from ...solvers.selection import select_enumerator
from ..cases.case import Case, create_sized_case
from ..cases.case_sets import CaseSet, Series
from ..solution_validation.sampling import Enumeration
from ..verification.model_validation import create_model_error, validate_assignment


@dataclass(frozen=True)
class Placement:
    values: Solution
    is_solution: bool
    picture: SolutionGrid


def validate_placement(text: str, case_set: CaseSet) -> Placement:
    """Validate `text`, which has a value for each counted variable. With no size, their number determines it."""
    words = re.split(r"[\s,;]+", text.strip(" \t\n,;()[]"))
    for word in words:
        if not re.fullmatch(r"-?[0-9]{1,19}", word):
            raise InputError(
                f"a placement is whole numbers such as 1,3,0,2, and {format_truncated(word)} is not one"
            )
    values = tuple(map(int, words))
    is_unsized = isinstance(case_set, Series) and case_set.sizes is None
    case = (
        _find_case_by_variable_count(case_set.problem, len(values))
        if is_unsized
        else case_set.get_single_case()
    )
    instance = restore_refuted_model(case.instance)
    case = replace(case, instance=instance)
    if len(values) != instance.counted:
        raise InputError(
            f"the placement has {len(values)} numbers, but {case.label} needs {instance.counted}"
        )
    for column in values:
        if case.problem.piece and not 0 <= column < case.n:
            raise InputError(f"column {column} is off the board: columns run from 0 to {case.n - 1}")
    restriction = instance.restrict_domains({variable: [value] for variable, value in enumerate(values)})
    completions = (
        list(islice(select_enumerator(restriction)(restriction), 1)) if instance.helpers else [values]
    )
    if all(restriction.domains) and (
        counterexample := validate_assignment(
            case, values, lambda _: Enumeration(restriction, completions, True)
        )
    ):
        raise create_model_error(case, counterexample)
    assignment = next(iter(completions), values)
    return Placement(
        values, instance.allows(assignment), build_solution_grid(case.problem, instance, assignment)
    )


def _find_case_by_variable_count(problem: Problem, variable_count: int) -> Case:
    """Return the case of the size at which `problem` has `variable_count` counted variables."""
    sizes = range(1, problem.max_n + 1)
    for n in dict.fromkeys([variable_count, *sizes] if problem.piece else sizes):
        try:
            case = create_sized_case(problem, n)
        except InputError:
            if n in problem.sizes or n == variable_count:
                raise
            continue
        if case.instance.counted == variable_count:
            return case
        if case.instance.counted > variable_count or n > variable_count + max(problem.sizes, default=0):
            break
    raise InputError(
        f"{problem.name} has no size with {variable_count} variables: give N, or another placement"
    )
