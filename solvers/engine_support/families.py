"""Infer the solver family from the name of an engine."""

import re

from ..solver import UNDECLARED

_FAMILY_BY_ALIAS = {
    **dict.fromkeys(["cp-sat", "cp_sat", "or-tools", "ortools"], "cpsat"),
    **dict.fromkeys(["gist", "gecode_presolver"], "gecode"),
    **dict.fromkeys(["chocosolver", "pychoco"], "choco"),
    "clasp": "clingo",
}
# The CPMpy back ends whose engine or encoding another solver also has. The family of any other is its name.
_FAMILY_BY_CPMPY_BACKEND = {
    "ortools": "cpsat",
    "pysat": "sat",
    "rc2": "sat",
    "pindakaas": "sat",
    "minizinc": "gecode",
}
_ENGINE_NAMES = (*_FAMILY_BY_ALIAS, *_FAMILY_BY_ALIAS.values(), "ace", "chuffed")


def normalize_family_name(name: str) -> str:
    return _FAMILY_BY_ALIAS.get(name.lower(), name.lower())


def get_cpmpy_family(solver: str) -> str:
    """Return the family of `solver`, a CPMpy name such as "pumpkin" or "minizinc:chuffed"."""
    backend, _, subsolver = solver.partition(":")
    if backend != "minizinc" or not subsolver:
        return _FAMILY_BY_CPMPY_BACKEND.get(backend, backend)
    family = detect_family(subsolver)
    return normalize_family_name(subsolver.rpartition(".")[2]) if family == UNDECLARED else family


def detect_family(text: str) -> str:
    """Return the family that `text`, a command or a script, names. `minizinc` runs Gecode by default."""
    if engine_match := re.search(rf"(?i)(?<![a-z])({'|'.join(_ENGINE_NAMES)})(?![a-z])", text):
        return normalize_family_name(engine_match[1])
    if solver_option := re.search(r"\bminizinc\b.*--solver[ =](?:[\w-]+\.)*([\w-]+)(?:[\s@]|$)", text):
        return UNDECLARED if solver_option[1] == "msc" else normalize_family_name(solver_option[1])
    return "gecode" if re.search(r"\bminizinc(?!\S)", text) and "--solver" not in text else UNDECLARED
