"""Ganak, a search-based model counter with component caching.

pyganak has no build for the Python that crosscount needs, so it runs in another interpreter.
"""

import json

from ....problems.encodings.cnf import Formula
from ....problems.subprocess_runner import ProcessRun, read_process_output
from ...registry import BUILT_INS
from ...solver import Unavailable
from .counter import ModelCounter

_VERSION_SCRIPT = "import pyganak; print(pyganak.__version__)"
_COUNT_SCRIPT = """
import json, sys, pyganak
variable_count, clauses, projection = json.load(sys.stdin)
counter = pyganak.Counter()
counter.new_vars(variable_count)
counter.add_clauses(clauses)
if projection is not None:
    counter.set_sampling_set(projection)
print("", hex(counter.count()))
"""


class Ganak(ModelCounter):
    def __init__(self) -> None:
        super().__init__()
        self._python = BUILT_INS["ganak"].python
        try:
            self.version = f"pyganak {self._run_script(_VERSION_SCRIPT)}"
        except OSError, RuntimeError:
            raise Unavailable(
                f"{self._python} cannot import pyganak: {BUILT_INS['ganak'].install_command}"
            ) from None

    def count_models(self, formula: Formula, needs_projection: bool) -> int:
        projection = list(formula.projection_variables) if needs_projection else None
        return int(
            self._run_script(
                _COUNT_SCRIPT, json.dumps([formula.variable_count, formula.clauses, projection])
            ),
            16,
        )

    def _run_script(self, script: str, stdin_text: str = "") -> str:
        """Run `script` in the interpreter that has pyganak, and return the last token of its output."""
        command = [self._python, "-X", "int_max_str_digits=0", "-P", "-c", script]
        run = ProcessRun(command, stdin_text=stdin_text, stderr_mode="capture")
        output = read_process_output(run)
        if run.exit_code:
            raise RuntimeError(f"pyganak exited with status {run.exit_code}: {run.stderr.strip()}")
        return output.split()[-1]
