import pytest

from crosscount.problems import InputError
from crosscount.solvers.engine_support.minizinc_options import DeclaredFlags

CONFIGURATION = {
    "name": "Chuffed",
    "stdFlags": ["-a", "-f"],
    "extraFlags": [
        ["--vsids", "", "bool", "false"],
        ["--finesse", "", "bool:on:off", "true"],
        ["--eager-limit", "", "int", "1000"],
        ["--ldsb", "", "bool", "false"],
    ],
}
FLAGS = DeclaredFlags(CONFIGURATION, "chuffed")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("free_search", True, ["-f"]),
        ("vsids", False, []),
        ("finesse", False, ["--finesse", "off"]),
        ("eager_limit", 2, ["--eager-limit", "2"]),
    ],
)
def test_an_option_becomes_its_declared_flag(name, value, expected):
    assert FLAGS.format_option(name, value) == expected


@pytest.mark.parametrize(
    ("name", "value", "message"), [("threads", 2, "unknown option 'threads'"), ("vsids", "off", "type bool")]
)
def test_an_undeclared_or_mistyped_option_is_rejected(name, value, message):
    with pytest.raises(InputError, match=message):
        FLAGS.format_option(name, value)


def test_only_declared_options_that_preserve_the_answer_are_safe():
    assert set(FLAGS.list_safe_options(is_counting=True)) == {"free_search", "finesse", "eager_limit"}
    assert set(FLAGS.list_safe_options(is_counting=False)) == {
        "free_search",
        "finesse",
        "eager_limit",
        "vsids",
    }
    assert not FLAGS.find_hazard({"eager_limit": 2})
    assert "ldsb" in FLAGS.find_hazard({"ldsb": True})
