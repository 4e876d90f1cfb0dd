"""ACE and Choco, from the jars that pycsp3 ships."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from ...problems import InputError
from ...problems.subprocess_runner import ProcessRun, read_process_output
from ..solver import LimitReached, OptionChoices, Unavailable

JAVA = ("java", "-XX:+UseSerialGC", "-XX:-UsePerfData")  # few threads, and no file in /tmp
JVM_RESTART_COST = 20_000  # the number of solutions that they enumerate during one JVM start
ACE_ENUMERATION_FLAG = "-xe"
_ACE_FIXED_OPTIONS = {"s": "all", "npc": "true", "v": "-1", "xc": "false", "ev": "true"}
# ACE computes a wrong optimum when it replaces the objective's variable by a sum.
_ACE_DEFAULTS = {"rov": False}
_ACE_UNSAFE_OPTIONS = {
    *("sb", "symmetryBreaking", "dc", "discardClasses", "ig", "ignoreGroups", "ignoreType", "ignoreArity"),
    *("sel", "selection", "ins", "instantiation", "ref", "refutation", "pja", "projectionArrays"),
    *("omv", "omit0DegreeVariables"),
}
# The options that ACE's usage text describes as heuristics. Restarts apply only to a search.
_ACE_COUNT_OPTIONS = {
    "varh": ("Wdeg", "Dom", "DdegOnDom", "FrbaOnDom", "PickOnDom", "Rand"),
    "valh": ("First", "Last", "Median", "Rand"),
    "lc": (0, 1, 2, 3),
}
_ACE_SEARCH_OPTIONS = {"r_c": (2, 10, 1000), "luby": (False, True), "sos": (0, 1)}
_TRIVIAL_MODEL = b"""<instance format="XCSP3" type="CSP"><variables><var id="x">0 1</var></variables>
<constraints><intension>eq(x,0)</intension></constraints></instance>"""


class AceEngine:
    def __init__(self, options: Mapping[str, object]) -> None:
        """Translate `options` to arguments: `varh=Dom` becomes `-varh=Dom`."""
        if reserved := options.keys() & {*_ACE_FIXED_OPTIONS, ACE_ENUMERATION_FLAG[1:]}:
            raise InputError(f"ACE's option {min(reserved)} cannot be changed, as counting depends on it")
        jar = find_bundled_jar("ACE")
        self.command, self.version = [*JAVA, "-jar", str(jar)], jar.stem.replace("-", " ", 1)
        self.options = [
            f"-{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in {**_ACE_FIXED_OPTIONS, **_ACE_DEFAULTS, **options}.items()
        ]
        unsafe_options = options.keys() & _ACE_UNSAFE_OPTIONS
        self.hazard = (
            f"ACE's option {min(unsafe_options)} changes which solutions there are" if unsafe_options else ""
        )
        if options.get("prepro") is False:
            self.hazard = "with prepro=false, ACE does not check a constraint whose variables are all fixed"
        self._timeout = options.get("t", options.get("timeout"))
        self.is_seeded = "seed" not in options
        if options:
            self._check_options()

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return _ACE_COUNT_OPTIONS if is_counting else {**_ACE_COUNT_OPTIONS, **_ACE_SEARCH_OPTIONS}

    def raise_if_time_limited(self) -> None:
        """Attribute an incomplete search that reported no error to the option `t`, if that is set."""
        if self._timeout is not None:
            raise LimitReached(f"ACE did not finish: it stopped at t={self._timeout}")

    def _check_options(self) -> None:
        """Run ACE on a trivial model to detect invalid options. Other failures are left to the real run."""
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "model.xml").write_bytes(_TRIVIAL_MODEL)
            command = [*self.command, "model.xml", *self.options]
            output = read_process_output(
                ProcessRun(command, working_directory=directory, stderr_mode="capture")
            )
        if error := re.search(r"! ERROR:(.*)", output):
            raise InputError(f"ACE refuses its options: {error[1].strip()}")


def find_bundled_jar(engine: str) -> Path:
    """Locate the jar of `engine` without importing pycsp3, which reads sys.argv and patches built-in types."""
    spec = find_spec("pycsp3")
    directories = (spec and spec.submodule_search_locations) or ()
    jars = sorted(
        jar for directory in directories for jar in Path(directory).glob(f"solvers/{engine.lower()}/*.jar")
    )
    if not jars:
        raise Unavailable(f"{engine} comes with pycsp3: run pip install pycsp3 (the extra `xcsp3`)")
    if not shutil.which("java"):
        raise Unavailable(f"{engine} needs the java program on PATH: apt install default-jre-headless")
    return jars[-1]
