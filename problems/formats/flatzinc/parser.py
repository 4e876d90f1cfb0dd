"""Parse FlatZinc's items. Annotations only guide a search, so only those on variables and sources are read."""

from collections.abc import Callable
from math import prod

from ...domains import Bounds, Domain
from ...limits import MAX_VARIABLES
from .lexer import END, Lexer, unescape_string
from .syntax import NO_FLOATS, Call, Declaration, FixedSet, Goal, Model, Value, Variable

_CONSTANT_TYPES = {"int": int, "bool": bool, "set": FixedSet, "string": str}


def parse_text(text: str, format_line_location: Callable[[int], str], reads_sources: bool = False) -> Model:
    """Parse `text`. With `reads_sources`, each call gets its `defined_variable`, `label` and `path`."""
    return _Parser(text, format_line_location, reads_sources).parse_model()


class _Parser(Lexer):
    def __init__(self, text: str, format_line_location: Callable[[int], str], reads_sources: bool) -> None:
        super().__init__(text, format_line_location)
        self._reads_sources = reads_sources

    def parse_model(self) -> Model:
        self.model = Model(self.format_location, [], [], [])
        while not self.accept_token("solve"):
            if self.accept_token("constraint"):
                self._parse_constraint()
            elif self.accept_token("predicate"):
                self.parse_identifier()
                self.expect_tokens("(")
                self.skip_brackets()
            elif self.next_token == END:
                self.raise_error("the file ends before its solve item")
            else:
                self._parse_declaration()
            self.expect_tokens(";")
        self._parse_solve_item()
        self.expect_tokens(";")
        if self.next_token != END:
            self.raise_unexpected_token("nothing after the solve item")
        return self.model

    def _parse_constraint(self) -> None:
        position, name = self.position, self.parse_identifier()
        self.expect_tokens("(")
        call = Call(name, self.parse_list(")", self.parse_value), position)
        start = self.position
        self._parse_annotations()
        self.model.calls.append(self._add_source(call, start) if self._reads_sources else call)

    def _add_source(self, call: Call, start: int) -> Call:
        """Return `call` with the fields from its annotations, which are the tokens since the position `start`."""
        tokens = self._tokens[start : self.position]
        arguments = dict(zip(tokens, tokens[2:], strict=False))  # skips the parenthesis
        variable = self.symbols.get(arguments.get("defines_var", ""))
        return call._replace(
            defined_variable=variable if isinstance(variable, Variable) and variable.is_introduced else None,
            label=unescape_string(
                arguments.get("mzn_expression_name") or arguments.get("mzn_constraint_name", "")
            ),
            path=unescape_string(arguments.get("mzn_path", "")),
        )

    def _parse_solve_item(self) -> None:
        self._parse_annotations()
        if not self.accept_token("satisfy"):
            position, is_maximised = self.position, self.accept_token("maximize")
            if not is_maximised and not self.accept_token("minimize"):
                self.raise_unexpected_token("satisfy, minimize or maximize")
            self.model.goal = Goal(self.parse_scalar(), is_maximised, position)

    def _parse_annotations(self) -> dict[str, tuple[Bounds, ...]]:
        """Return the names of the annotations, with the index ranges for output_array."""
        annotations = {}
        while self.accept_token("::"):
            if self.next_token.startswith('"'):
                self.parse_scalar()
                continue
            name = self.parse_identifier()
            annotations[name] = ()
            if name == "output_array":
                self.expect_tokens("(", "[")
                annotations[name] = tuple(self._parse_ranges())
                self.expect_tokens(")")
            elif self.accept_token("("):
                self.skip_brackets()
        return annotations

    def _parse_ranges(self) -> list[Bounds]:
        ranges = []
        while not self.accept_token("]"):
            if ranges:
                self.expect_tokens(",")
            if self.accept_token("{"):  # how MiniZinc may write an empty range
                self.expect_tokens("}")
                ranges.append((1, 0))
                continue
            low = self.parse_integer()
            self.expect_tokens("..")
            ranges.append((low, self.parse_integer()))
        return ranges

    def _parse_declaration(self) -> None:
        position, length = self.position, self._parse_array_length()
        is_variable = self.accept_token("var")
        type_name, domain = self._parse_type()
        self.expect_tokens(":")
        name, annotations = self.parse_identifier(), self._parse_annotations()
        if name in self.symbols:
            self.raise_error(f"{name} is declared twice", position)
        if type_name == "float" and is_variable:
            self.raise_error(f"{name} is a float: {NO_FLOATS}", position)
        if type_name == "string" and is_variable:
            self.raise_error(f"{name} is a string, which cannot be a variable", position)
        if is_assigned := self.accept_token("="):
            elements = self._parse_assigned_values(name, length)
            if type_name != "float":
                self._restrict_values(name, elements, type_name, domain, position)
        elif is_variable:
            names = [name] if length is None else [f"{name}[{index + 1}]" for index in range(length)]
            is_introduced = "var_is_introduced" in annotations
            elements = [
                Variable(element_name, type_name, domain, position, is_introduced) for element_name in names
            ]
            self.model.variables += elements
            if len(self.model.variables) > MAX_VARIABLES:
                self.raise_error(f"too many variables: the limit is {MAX_VARIABLES:,}", position)
        else:
            self.raise_error(f"the parameter {name} has no value", position)
        self.symbols[name] = elements[0] if length is None else elements
        is_output = "output_var" in annotations or "output_array" in annotations
        if is_variable or (is_output and type_name not in ("float", "string")):
            ranges = annotations.get("output_array") or ((1, len(elements)),)
            lengths = [max(high - low + 1, 0) for low, high in ranges]
            if prod(lengths) != len(elements) or max(lengths) > MAX_VARIABLES:
                self.raise_error(
                    f"output_array does not match the {len(elements)} elements of {name}", position
                )
            is_original = not is_assigned and "var_is_introduced" not in annotations
            self.model.declarations.append(
                Declaration(
                    name, type_name, elements, () if length is None else ranges, is_output, is_original
                )
            )

    def _parse_array_length(self) -> int | None:
        if not self.accept_token("array"):
            return None
        self.expect_tokens("[")
        match self._parse_ranges():
            case [(1, length)] if 0 <= length <= MAX_VARIABLES:
                self.expect_tokens("of")
                return length
        self.raise_error(f"an array is indexed by 1..n, with n at most {MAX_VARIABLES:,}", self.position - 1)

    def _parse_type(self) -> tuple[str, Domain | None]:
        if is_set := self.accept_token("set"):
            self.expect_tokens("of")
        elif self.accept_token("bool"):
            return "bool", (0, 1)
        elif self.accept_token("string"):
            return "string", None
        if self.accept_token("float"):
            return "float", None
        if self.accept_token("int"):
            return "set" if is_set else "int", None
        start = self.position
        values = (
            None
            if self.next_token.isidentifier() and self.next_token not in self.symbols
            else self.parse_scalar()
        )
        if isinstance(values, FixedSet):
            return "set" if is_set else "int", values.members
        if isinstance(values, float):
            return "float", None
        self.position = start
        self.raise_unexpected_token("a type, constraint or solve")

    def _parse_assigned_values(self, name: str, length: int | None) -> list[Value]:
        value = self.parse_value()
        if length is None:
            return [value]
        if not isinstance(value, list) or len(value) != length:
            self.raise_error(f"{name} needs a list of {length} values")
        return value

    def _restrict_values(
        self, name: str, elements: list[Value], type_name: str, domain: Domain | None, position: int
    ) -> None:
        """Constrain `elements`, the values assigned to `name`, to the declared `type_name` and `domain`."""
        for element in elements:
            if not (
                element.type == type_name
                if isinstance(element, Variable)
                else type(element) is _CONSTANT_TYPES[type_name]
            ):
                self.raise_error(f"{name} is assigned a value that is not of type {type_name}", position)
            if domain is not None and type_name != "bool":
                relation = "set_subset" if type_name == "set" else "set_in"
                self.model.calls.append(Call(relation, [element, FixedSet(domain)], position))
