import pytest

from crosscount.harness.reduction.crash_signature import (
    compute_crash_signature,
    has_similar_message,
    summarize_crash,
)

ABORT = "the engine was killed by signal 6 (Aborted)\n"
EXIT = "the engine exited with status 1\n"
ASSERTION = ABORT + "{}solver: /tmp/{}/registry.cpp:{}: void post(): Assertion `size > 0' failed."
JAVA = EXIT + 'Exception in thread "main" java.lang.IllegalStateException: {}\n\tat a.B.post(B.java:{})\n{}'
PYTHON = 'Traceback (most recent call last):\n  File "/x/a.py", line {}, in solve\n    f()\n{}'


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (ASSERTION.format("", "a", 5), ASSERTION.format("Warning: error in x\n", "b", 5), True),
        (ASSERTION.format("", "a", 5), ASSERTION.format("", "a", 6), False),
        (JAVA.format("x has 12 values", 7, "\tat c"), JAVA.format("y has 3 values", 7, ""), True),
        (JAVA.format("x is empty", 7, ""), JAVA.format("x is empty", 8, ""), False),
        (PYTHON.format(3, "KeyError: (1, 2)"), PYTHON.format(3, "KeyError: 7"), True),
        (PYTHON.format(3, "KeyError: 1"), PYTHON.format(3, "IndexError: 1"), False),
        (PYTHON.format(3, "AssertionError"), PYTHON.format(4, "AssertionError"), False),
        (ABORT, "the engine was killed by signal 11 (Segmentation fault)", False),
        (EXIT + "overflow in line 9", EXIT + "syntax error in line 9", False),
    ],
)
def test_a_crash_is_identified_by_its_status_location_and_message(first, second, is_same):
    assert (compute_crash_signature(first, "xy") == compute_crash_signature(second, "xy")) is is_same


def test_a_crash_without_a_message_is_confirmed_only_by_its_exit_status():
    assert has_similar_message(ABORT, "the script was killed by signal 6 (Aborted)\nlog", ())
    assert not has_similar_message(ABORT, EXIT + "ModuleNotFoundError: No module named 'solver'", ())


def test_the_summary_of_a_cpp_exception_has_its_message():
    crash = ABORT + "log\nterminate called after throwing an instance of 'E'\n  what():  bad size\n"
    assert summarize_crash(crash).endswith(
        "(Aborted): terminate called after throwing an instance of 'E' what(): bad size"
    )
