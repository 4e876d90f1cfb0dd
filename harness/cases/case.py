"""A case: one instance to run, with its label, its question and its expected answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
lazy import json
lazy import shlex

from ...problems import InputError, Instance, Problem
from ...problems.catalogue import CATALOGUE
from ...problems.instance import CUSTOM
from ...problems.nodes.call import OnlyCallable
from ..questions import Answer, Existence, Question
from ..results import format_answer
lazy from ...problems.formats.json.serializer import encode_instance
lazy from ...solvers import sources


class AnonymousProblem(Problem):
    """The problem of an instance that exists only as data."""

    def __init__(self, name: str = CUSTOM) -> None:
        self.name = name


class ExpectedAnswer(NamedTuple):
    """An answer from `--expect`."""

    answer: Answer
    location: str


@dataclass(frozen=True)
class Case:
    label: str
    """Its key in results, stores and reports."""
    problem: Problem
    instance: Instance
    size: int | None = None
    is_unrestricted: bool = False
    """It is the problem's instance of that size, with its full domains."""
    in_series: bool = False
    source: Path | None = None
    arguments: tuple[str, ...] | None = None
    """The command-line arguments that select it, apart from a series' -n. None if no arguments can."""
    script_arguments: tuple[str, ...] = ()
    """The arguments after `--`, with their placeholders."""
    reading_seconds: float | None = None
    user_answer: ExpectedAnswer | None = None
    question: Question = Question.COUNT
    model_label: str = ""
    """The label of its variant. Empty unless the command has several models for the same sizes or data files."""
    data_label: str = ""
    """The label of the size or the data file that the variants share. Empty without variants."""

    @property
    def n(self) -> int:
        return self.instance.n

    @property
    def expected_count(self) -> int | None:
        """The published or user-given count, whichever question is asked."""
        if self.user_answer is not None and self.question is Question.COUNT:
            return int(self.user_answer.answer)
        return self.problem.known_counts.get(self.n) if self.is_unrestricted else None

    @property
    def expected_answer(self) -> Answer | None:
        if self.user_answer is not None:
            return self.user_answer.answer
        count = self.expected_count
        if count is None or self.question is Question.COUNT:
            return count
        return Existence.from_bool(count) if count == 0 or self.question is Question.EXISTS else None

    @property
    def expected_source_suffix(self) -> str:
        source = self.user_answer.location if self.user_answer else self.problem.source
        return f" ({source})" if source else ""

    @cached_property
    def solver_instance(self) -> Instance:
        """The instance that solvers receive. It has an objective only if the optimum is asked."""
        if self.instance.objective is None or self.question is Question.OPTIMUM:
            return self.instance
        return self.instance.replace_unvalidated(objective=None)

    @property
    def has_trusted_model(self) -> bool:
        """The model needs no validation: it is from the catalogue, or it is the only statement of the problem."""
        return isinstance(self.problem, AnonymousProblem) or CATALOGUE.get(self.problem.name) is self.problem

    @property
    def has_trusted_expected_count(self) -> bool:
        """The expected count is certain to be the model's, so a solver that differs from it is wrong."""
        return self.has_trusted_model and self.is_unrestricted and self.n in self.problem.known_counts

    @cached_property
    def digest(self) -> str:
        instance = self.instance
        try:
            return sources.hash_files([], encode_instance(instance))
        except OnlyCallable:  # JSON cannot hold a Python function
            keys = [constraint.key() for constraint in instance.constraints]
            return sources.hash_files([], (instance.domains, instance.helpers, keys))

    def restrict_to(self, restriction: Instance) -> Case:
        return (
            self if restriction == self.instance else Case(self.label, self.problem, restriction, self.size)
        )

    def describe_count_mismatch(self, claim: str) -> str:
        return f"{claim}, but the known count is {self.expected_count}{self.expected_source_suffix}"

    def describe_answer_mismatch(self, claim: str) -> str:
        if self.question is Question.COUNT or self.expected_answer is None:
            return self.describe_count_mismatch(claim)
        return f"{claim}, but the known answer is {format_answer(self.expected_answer)}{self.expected_source_suffix}"

    def build_check_command(
        self, options: Sequence[str], previous_sizes: Sequence[int] = (), command_name: str = "check"
    ) -> str:
        """Return a shell command that checks this case with `options`, after `previous_sizes` of its series."""
        if self.question is not get_default_question(self.instance):
            options = [*options, "--ask", self.question]
        if self.arguments is None:
            data = json.dumps(encode_instance(self.instance), separators=(",", ":"))
            command = shlex.join(["crosscount", command_name, "--instance", "/dev/stdin", *options])
            return f"echo {shlex.quote(data)} | {command}"
        sizes = ["-n", ",".join(map(str, [*previous_sizes, self.n]))] if self.in_series else []
        words = ["crosscount", command_name, *sizes, *self.arguments, *options]
        return shlex.join(append_script_arguments(words, [self]))


def append_script_arguments(words: Sequence[str], cases: Sequence[Case]) -> list[str]:
    """Return the command `words`, followed by `--` and the script arguments that `cases` share, if any."""
    arguments = next((case.script_arguments for case in cases if case.script_arguments), ())
    return [*words, "--", *arguments] if arguments else list(words)


def get_default_question(instance: Instance) -> Question:
    return Question.COUNT if instance.objective is None else Question.OPTIMUM


def create_sized_case(problem: Problem, n: int, arguments: tuple[str, ...] | None = None) -> Case:
    return Case(
        f"N={n}", problem, problem.instance(n), n, is_unrestricted=True, in_series=True, arguments=arguments
    )


def create_case(instance: Instance, problem: Problem | None = None, label: str = "the instance") -> Case:
    """Create the case of `instance`. Equal instances give equal cases, whatever their source."""
    problem = problem or CATALOGUE.get(instance.problem) or AnonymousProblem()
    size = None if isinstance(problem, AnonymousProblem) else instance.n
    return Case(label, problem, instance, size, is_unrestricted=is_unrestricted(problem, instance))


def is_unrestricted(problem: Problem, instance: Instance) -> bool:
    if isinstance(problem, AnonymousProblem):
        return False
    try:
        original = problem.instance(instance.n)
    except InputError:
        return False
    return original.domains == instance.domains and original.has_same_model(instance)
