"""Translate options to the flags that a MiniZinc solver configuration declares, and list those that are safe."""

from collections.abc import Mapping
from typing import Any

from ...problems import InputError
from ..solver import OptionChoices

_STANDARD_FLAGS = {"free_search": ("-f", "bool"), "threads": ("-p", "int")}
_BOOLEAN = (False, True)
# By family, the options that the engine's help describes as changing only how a complete search proceeds.
_COUNT_OPTIONS: Mapping[str, OptionChoices] = {
    "gecode": {"free_search": _BOOLEAN, "threads": (1, 2, 4), "c_d": (1, 8, 32), "a_d": (1, 2, 8)},
    "chuffed": {
        "free_search": _BOOLEAN,
        "sat_polarity": (0, 1, 2, 3),
        "eager_limit": (2, 10, 1000, 10_000),
        "n_of_learnts": (100, 100_000),
        **dict.fromkeys(("prop_fifo", "finesse", "fd_simplify", "sat_simplify"), _BOOLEAN),
        **dict.fromkeys(("cumu_global", "disj_edge_find", "disj_set_bp"), _BOOLEAN),
    },
}
# A restart, or a portfolio of threads, may find a solution again.
_RESTART_OPTIONS = {"restart": ("none", "luby", "geometric"), "restart_scale": (10, 250)}
_SEARCH_OPTIONS: Mapping[str, OptionChoices] = {
    "gecode": {**_RESTART_OPTIONS, "nogoods": _BOOLEAN},
    "chuffed": {**_RESTART_OPTIONS, **dict.fromkeys(("vsids", "branch_random", "sbps"), _BOOLEAN)},
}


class DeclaredFlags:
    def __init__(self, configuration: Mapping[str, Any], family: str) -> None:
        """Index the flags of the solver `configuration` by option name: `--eager-limit` is `eager_limit`."""
        self._family, self._solver_name = family, configuration["name"]
        self._flags = {
            name: declaration
            for name, declaration in _STANDARD_FLAGS.items()
            if declaration[0] in configuration.get("stdFlags", ())
        }
        for flag, _, type_name, *_ in configuration.get("extraFlags", ()):
            self._flags.setdefault(flag.lstrip("-").replace("-", "_"), (flag, type_name))

    def format_option(self, name: str, value: Any) -> list[str]:
        """Return the arguments that set the option `name` to `value`, or raise InputError."""
        if name not in self._flags:
            names = ", ".join(self._flags) or "none"
            raise InputError(f"unknown option {name!r} (the options of {self._solver_name}: {names})")
        flag, type_name = self._flags[name]
        base_type, *spellings = type_name.split(":")  # such as bool:on:off
        if (base_type == "bool") != isinstance(value, bool):
            raise InputError(
                f"the option {name} of {self._solver_name} has the type {type_name}, not {value!r}"
            )
        if base_type != "bool":
            return [flag, str(value)]
        if spellings:
            return [flag, spellings[0 if value else 1]]
        return [flag] if value else []

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        choices = {**_COUNT_OPTIONS.get(self._family, {})}
        if not is_counting:
            choices |= {
                "free_search": _BOOLEAN,
                "threads": (1, 2, 4),
                **_SEARCH_OPTIONS.get(self._family, {}),
            }
        return {name: values for name, values in choices.items() if name in self._flags}

    def find_hazard(self, options: Mapping[str, Any]) -> str:
        """Return the reason why the engine may miscount with `options`, or ""."""
        if names := options.keys() - self.list_safe_options(is_counting=True).keys():
            return f"the option {min(names)} of {self._solver_name} may lose or repeat solutions"
        return ""
