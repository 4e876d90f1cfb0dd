"""ACE, the reference solver for XCSP3, from the jar that pycsp3 ships.

ACE reads the original document, with two changes. Restricted domains become unary constraints. For a count, the
objective is removed, since ACE would enumerate only improving solutions.
"""

import re
import tempfile
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from ...problems import Instance, Solution
from ...problems.domains import get_domain_runs
from ...problems.subprocess_runner import ProcessRun, stream_process_lines
from ..engine_support.java import ACE_ENUMERATION_FLAG, JVM_RESTART_COST, AceEngine
from ..engine_support.parsers.xcsp3 import Xcsp3Parser, parse_values
from ..projection import enumerate_projected
from ..runtime.context import get_seed
from ..solver import LimitReached, OptionChoices
from .base import NativeSolver, get_origin, get_restricted_domains, needs_projection

NO_VALUE = "*"
NON_DIAGNOSTIC_LINE = re.compile(
    r"[vs] |d (?!INCOMPLETE)|\x1b|Use the solver|at utility|java.lang.Exception$|! ERROR:$"
)
REFERENCE = re.compile(r"\b[A-Za-z_]\w*+(?:\[[^]]*\])*+(?!\s*\()")


class Ace(NativeSolver):
    tool = "xcsp3"
    family = "ace"

    def __init__(self, **options: object) -> None:
        self.engine = AceEngine(options)
        self.version, self.hazard = self.engine.version, self.engine.hazard
        self.is_seeded = self.engine.is_seeded

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return self.engine.list_safe_options(is_counting)

    def count(self, instance: Instance) -> int:
        if needs_projection(instance) or not all(instance.domains):
            return super().count(instance)
        parser = Xcsp3Parser()
        deque(self._stream_solution_texts(_build_document(instance), parser), maxlen=0)
        assert parser.total is not None
        return parser.total

    def solutions(self, instance: Instance) -> Iterator[Solution]:
        if not needs_projection(instance):
            return self._enumerate_named_values(instance)
        return (
            solution[: instance.counted]
            for solution in enumerate_projected(self._enumerate_named_values, instance, JVM_RESTART_COST)
        )

    def optimise(self, instance: Instance) -> Iterator[Solution]:
        return (
            solution[: instance.counted]
            for solution in self._enumerate_named_values(instance, is_optimising=True)
        )

    def _enumerate_named_values(self, instance: Instance, is_optimising: bool = False) -> Iterator[Solution]:
        if not all(instance.domains):
            return
        sizes = {name.name: name.size for name in instance.names}
        values = [(name, {text: value for value, text in name.labels}) for name in instance.names]
        document = _build_document(instance, is_optimising)
        with closing(self._stream_solution_texts(document, Xcsp3Parser(), ACE_ENUMERATION_FLAG)) as texts:
            for solution in texts:
                values_by_name = parse_values(solution, sizes)
                yield tuple(
                    labels[token] if token in labels else int(token)
                    for name, labels in values
                    for token in values_by_name.get(name.name, [NO_VALUE])
                )

    def _stream_solution_texts(
        self, document: bytes, parser: Xcsp3Parser, *extra_arguments: str
    ) -> Generator[str]:
        """Yield the text of each solution. Raise unless ACE reports a complete search."""
        diagnostics = deque(maxlen=6)
        with closing(self._stream_output_lines(document, diagnostics, *extra_arguments)) as lines:
            yield from parser.iterate_solution_texts(lines)
        if not parser.is_complete:
            if not parser.has_error:
                self.engine.raise_if_time_limited()
            raise RuntimeError(f"ACE did not finish: {'; '.join(diagnostics)}")

    def _stream_output_lines(
        self, document: bytes, diagnostics: deque[str], *extra_arguments: str
    ) -> Generator[bytes]:
        if (seed := get_seed()) is not None:
            extra_arguments = (*extra_arguments, f"-seed={seed}")
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "model.xml").write_bytes(document)
            run = ProcessRun(
                [*self.engine.command, "model.xml", *self.engine.options, *extra_arguments],
                working_directory=directory,
                stderr_mode="merge",
            )
            with closing(stream_process_lines(run)) as lines:
                for line in lines:
                    _record_diagnostic(line.decode(errors="replace"), diagnostics)
                    yield line
        if any("OutOfMemoryError" in message for message in diagnostics):
            raise LimitReached(f"ACE did not finish: {'; '.join(diagnostics)}", is_memory_limit=True)
        if run.exit_code:
            raise RuntimeError(
                f"ACE did not finish: {'; '.join(diagnostics) or f'exit status {run.exit_code}'}"
            )


def _record_diagnostic(line: str, diagnostics: deque[str]) -> None:
    """Append `line` if it is a diagnostic. Keep a stack trace's first frame, as many errors have no message."""
    text = line.strip()[:200]
    is_subsequent_frame = text.startswith("at ") and bool(diagnostics) and diagnostics[-1].startswith("at ")
    if text and not is_subsequent_frame and not NON_DIAGNOSTIC_LINE.match(text):
        diagnostics.append(text)


def _build_document(instance: Instance, is_optimising: bool = False) -> bytes:
    original = zlib.decompress(get_origin(instance).payload)
    restrictions = list(_build_restrictions(instance))
    if not restrictions and (is_optimising or instance.objective is None):
        return original
    root = ElementTree.fromstring(original)
    if not is_optimising:
        for objectives in root.findall("objectives"):
            root.remove(objectives)
            root.set("type", "CSP")
            restrictions += map(
                _build_trivial_constraint, dict.fromkeys(REFERENCE.findall(" ".join(objectives.itertext())))
            )
    constraints = root.find("constraints")
    constraints = ElementTree.SubElement(root, "constraints") if constraints is None else constraints
    constraints.extend(map(ElementTree.fromstring, restrictions))
    return ElementTree.tostring(root)


def _build_restrictions(instance: Instance) -> Iterator[str]:
    """Yield a constraint for each variable whose domain is restricted, or that --on names."""
    restricted_domains = get_restricted_domains(instance)
    projected_count = instance.counted if get_origin(instance).source.on else 0
    if not (restricted_domains or projected_count):
        return
    elements = (
        (name.name + "".join(f"[{position}]" for position in index), labels)
        for name in instance.names
        for labels in [dict(name.labels)]
        for index in product(*map(range, name.shape))
    )
    for variable, (reference, labels) in enumerate(elements):
        domain = instance.domains[variable]
        label = labels.get(domain[0])
        if label == NO_VALUE or not (variable in restricted_domains or variable < projected_count):
            continue
        if label is None and variable not in restricted_domains:
            yield _build_trivial_constraint(reference)
            continue
        # ACE drops symbols that are out of alphabetical order.
        tokens = (
            sorted(map(labels.__getitem__, domain))
            if label
            else (f"{lower}..{upper}" for lower, upper in get_domain_runs(domain))
        )
        yield f"<extension><list>{reference}</list><supports>{' '.join(tokens)}</supports></extension>"


def _build_trivial_constraint(reference: str) -> str:
    """Return an always-true constraint on `reference`, since ACE omits unconstrained variables."""
    return f"<slide><list>{reference}</list><extension><list>%0</list><conflicts/></extension></slide>"
