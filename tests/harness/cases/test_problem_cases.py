import pytest

from crosscount.harness.cases.problem_cases import select_problem_cases
from crosscount.problems import InputError, Instance, find_problem


def test_an_instance_must_belong_to_the_named_problem():
    instance = find_problem("queens").instance(4)
    assert select_problem_cases(None, "queens", instance=instance).get_single_case().is_unrestricted
    with pytest.raises(InputError, match="not one of queens"):
        select_problem_cases(None, "queens", instance=Instance("custom", 4, instance.domains, ()))
