"""Rewrite FlatZinc-JSON as MiniZinc text, item by item. It shares no code with the reader."""

import json
import re
from collections.abc import Iterator
from typing import Any

# The standard library declares these without an include. The exceptions are Gecode's.
_BUILTIN = re.compile(r"(?!array_\w+_l[tq](_reif)?$|array_set_partition)(array_|int_|bool_|set_|bool2int)")


class JsonModel:
    def __init__(self, text: str) -> None:
        document = json.loads(text)
        self._variables, self._arrays = document["variables"], document.get("arrays", {})
        self._constraints, self._solve = document["constraints"], document["solve"]
        # A JSON name need not be a MiniZinc identifier.
        names = [*self._variables, *self._arrays]
        self._identifiers = {name: f"crosscount_v{index}" for index, name in enumerate(names)}

    def format_elements(self, name: str) -> str:
        """Return a MiniZinc expression for the list of the elements of the variable or array `name`."""
        return self._identifiers[name] if name in self._arrays else f"[{self._identifiers[name]}]"

    def iterate_items(self) -> Iterator[str]:
        yield from dict.fromkeys(
            self._format_predicate(constraint)
            for constraint in self._constraints
            if not _BUILTIN.match(constraint["id"])
        )
        for name, variable in self._variables.items():
            type_text = variable["type"]
            if variable.get("domain") is not None and type_text != "bool":
                type_text = type_text.removesuffix("int") + _format_ranges(variable["domain"])
            definition = "" if variable.get("rhs") is None else f" = {self._format_value(variable['rhs'])}"
            yield f"var {type_text}: {self._identifiers[name]}{definition};"
        for name, array in self._arrays.items():
            yield f"{self._infer_type(name)}: {self._identifiers[name]} = {self._format_value(array['a'])};"
        for constraint in self._constraints:
            arguments = ", ".join(map(self._format_value, constraint["args"]))
            yield f"constraint {constraint['id']}({arguments}){self._format_annotations(constraint)};"
        method = self._solve["method"]
        objective = "" if method == "satisfy" else f" {self._format_value(self._solve['objective'])}"
        yield f"solve{self._format_annotations(self._solve)} {method}{objective};"

    def _format_predicate(self, constraint: dict[str, Any]) -> str:
        """Return the item that declares the predicate of `constraint`, which FlatZinc-JSON omits."""
        name = constraint["id"]
        if name.startswith("fzn_"):
            return f'include "{name}.mzn";'
        types = map(self._infer_type, constraint["args"])
        return f"predicate {name}({', '.join(f'{type}: p{index}' for index, type in enumerate(types))});"

    def _infer_type(self, value: Any) -> str:
        match value:
            case str() if value in self._arrays:
                return self._infer_type(self._arrays[value]["a"])
            case str():
                return f"var {self._variables[value]['type']}"
            case list():
                types = set(map(self._infer_type, value))
                return f"array[int] of {max(types, key=len, default='int')}"  # `var int` rather than `int`
            case dict():
                return "set of int" if "set" in value else "string"
        return type(value).__name__

    def _format_annotations(self, item: dict[str, Any]) -> str:
        """Return the search and consistency annotations of `item`. Others may have no declaration."""
        return "".join(
            f" :: {self._format_value(annotation)}"
            for annotation in item.get("ann", ())
            if annotation in ("domain", "bounds")
            or (
                isinstance(annotation, dict)
                and re.fullmatch("(int|bool|set|seq)_search", annotation.get("id", ""))
            )
        )

    def _format_value(self, value: Any) -> str:
        match value:
            case str():
                return self._identifiers.get(value, value)  # otherwise an annotation, such as first_fail
            case list():
                return f"[{', '.join(map(self._format_value, value))}]"
            case {"set": list(ranges)}:
                return _format_ranges(ranges)
            case {"string": text}:
                return json.dumps(text, ensure_ascii=False)
            case {"id": name, "args": arguments}:
                return f"{name}({', '.join(map(self._format_value, arguments))})"
        return json.dumps(value)


def _format_ranges(ranges: list[list[int]]) -> str:
    return " union ".join(f"({low}..{high})" for low, high in ranges) or "(1..0)"
