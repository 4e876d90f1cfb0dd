"""The checks that the reducible model of every format must pass."""

from itertools import islice

from crosscount.solvers.backtracking import Backtracking

SIMPLIFICATION_COUNT = 3


def list_assignments(model):
    instance, names, *_ = model.read_instance()
    solutions = Backtracking().solutions(instance.replace_unvalidated(objective=None))
    return [dict(zip(names, solution, strict=False)) for solution in solutions]


def check_reducible_model(model, instance):
    """Assert that `model` has as many solutions as `instance`, and that its edits are sound."""
    assignments = list_assignments(model)
    assert len(assignments) == Backtracking().count(instance)
    if assignments and len(assignments[0]) > 1:
        name, value = next(iter(assignments[-1].items()))
        substituted = list_assignments(model.restrict_domains({name: (value,)}).remove_variables([name]))
        expected = [assignment for assignment in assignments if assignment[name] == value]
        assert {tuple(item.values()) for item in substituted} == {
            tuple(item[key] for key in substituted[0]) for item in expected
        }
    for simpler_model in islice(model.iterate_simplifications(), SIMPLIFICATION_COUNT):
        simpler_model.read_instance()
