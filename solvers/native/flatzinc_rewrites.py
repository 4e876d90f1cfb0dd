"""Rewrite the FlatZinc that MiniZinc wrote for an engine, without changing its solutions.

MiniZinc writes one item per line. The engine's global constraints are moved or repeated, and never decomposed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from ...problems.provenance import Rewrite

MAX_CHANGED_CONSTRAINTS = 40
MAX_MAGNITUDE = 10**9  # of a coefficient or a constant, which 32-bit engines must accept
_REIFIABLE = re.compile(r"constraint (int_(?:lin_(?:eq|le|ne)|eq|ne|le|lt))\((.*?)\)")
_LINEAR = re.compile(r"constraint int_lin_(eq|le)\((\[.*?\]|\w+), ?(\[.*?\]|\w+), ?(-?\d+)\)")
_VARIABLE_NAME = re.compile(r"var [^:]*: (\w+)")
_RANGE_VARIABLE = re.compile(r"var (-?\d+)\.\.(-?\d+): (\w+)")
_ARRAY_LITERAL = re.compile(r"array [^:]*: (\w+).*= (\[.*\]);")


@dataclass
class _Items:
    parameters: list[str]
    """The predicates and the constant arrays."""
    variables: list[str]
    arrays: list[str]
    """The arrays of variables."""
    constraints: list[str]
    solve: list[str]

    def list_sections(self) -> list[list[str]]:
        return [self.parameters, self.variables, self.arrays, self.constraints, self.solve]


def rewrite_flatzinc(text: str, rewrites: Iterable[tuple[Rewrite, int]]) -> str:
    """Apply each of `rewrites` to `text`, with its seed."""
    declarations, _, solve_item = f"\n{text}".rpartition("\nsolve")
    items = _Items([], [], [], [], [f"solve{solve_item}"])
    for line in declarations.splitlines():
        if line.startswith("var "):
            items.variables.append(line)
        elif re.match(r"array [^:]* of var ", line):
            items.arrays.append(line)
        elif line.startswith("constraint "):
            items.constraints.append(line)
        elif line:
            items.parameters.append(line)
    for rewrite, seed in rewrites:
        _REWRITERS[rewrite](items, Random(seed))
    return "\n".join(line for section in items.list_sections() for line in section)


def _shuffle_constraints(items: _Items, random: Random) -> None:
    random.shuffle(items.constraints)


def _rename_variables(items: _Items, random: Random) -> None:
    """Declare the variables in a random order, and name them by their positions."""
    aliases = [line for line in items.variables if "=" in line]  # each must follow the variable that it names
    independent = [line for line in items.variables if "=" not in line]
    items.variables = random.sample(independent, len(independent)) + aliases
    matches = filter(None, map(_VARIABLE_NAME.match, items.variables))
    new_names = {match[1]: f"crosscount_v{index}" for index, match in enumerate(matches)}
    identifier = re.compile(r'"[^"]*"|\b[A-Za-z_]\w*\b(?!\()')
    for section in items.list_sections()[1:]:
        section[:] = [
            identifier.sub(lambda match: new_names.get(match[0], match[0]), line) for line in section
        ]


def _reify_constraints(items: _Items, random: Random) -> None:
    """Replace comparisons by their reifications, each implied both by a random condition and by its negation."""
    variables = [match.groups() for match in map(_RANGE_VARIABLE.match, items.variables) if match]
    variables = [(int(low), int(high), name) for low, high, name in variables if int(low) < int(high)]
    if not variables:
        return
    # An engine need not branch on a defined variable, so its definition must propagate unconditionally.
    matches = {
        index: match
        for index, line in enumerate(items.constraints)
        if "defines_var" not in line and (match := _REIFIABLE.match(line))
    }
    for index in _sample_items(list(matches), random):
        predicate, arguments = matches[index].groups()
        low, high, variable = random.choice(variables)
        result, condition = (f"crosscount_b{len(items.variables) + offset}" for offset in (0, 1))
        items.variables += (
            f"var bool: {name} ::var_is_introduced :: is_defined_var;" for name in (result, condition)
        )
        items.constraints[index] = (
            f"constraint {predicate}_reif({arguments},{result}):: defines_var({result});"
        )
        items.constraints += [
            f"constraint int_le_reif({variable},{random.randrange(low, high)},{condition}):: defines_var({condition});",
            f"constraint bool_clause([{result}],[{condition}]);",
            f"constraint bool_clause([{result},{condition}],[]);",
        ]


def _add_implied_constraints(items: _Items, random: Random) -> None:
    """Repeat constraints, and add the sums of pairs of linear ones."""
    repeated = _sample_items([line for line in items.constraints if "defines_var" not in line], random)
    matches = filter(None, map(_ARRAY_LITERAL.match, [*items.parameters, *items.arrays]))
    array_literals = {match[1]: match[2] for match in matches}
    linear_constraints = list(filter(None, map(_LINEAR.match, items.constraints)))
    for index in _sample_items(list(range(1, len(linear_constraints))), random):
        # Adjacent constraints usually share variables.
        items.constraints += _add_linear_constraints(
            linear_constraints[index - 1 : index + 1], array_literals
        )
    items.constraints += repeated


def _add_linear_constraints(constraints: list[re.Match[str]], array_literals: dict[str, str]) -> list[str]:
    """Return the sum of `constraints`, or nothing if it has no variable or exceeds MAX_MAGNITUDE."""
    coefficients: Counter[str] = Counter()
    for constraint in constraints:
        arrays = (
            re.findall(r"[^\[\], ]+", array_literals.get(text, text)) for text in constraint.group(2, 3)
        )
        for coefficient, variable in zip(*arrays, strict=True):
            coefficients[variable] += int(coefficient)
    terms = {variable: coefficient for variable, coefficient in coefficients.items() if coefficient}
    constant = sum(int(constraint[4]) for constraint in constraints)
    if not terms or max(map(abs, [constant, *terms.values()])) > MAX_MAGNITUDE:
        return []
    relation = "eq" if all(constraint[1] == "eq" for constraint in constraints) else "le"
    return [f"constraint int_lin_{relation}({list(terms.values())},[{','.join(terms)}],{constant});"]


def _sample_items[Item](items: list[Item], random: Random) -> list[Item]:
    return random.sample(items, min(len(items), random.randint(1, MAX_CHANGED_CONSTRAINTS)))


_REWRITERS: dict[Rewrite, Callable[[_Items, Random], None]] = {
    Rewrite.REORDERED: _shuffle_constraints,
    Rewrite.RENAMED: _rename_variables,
    Rewrite.REIFIED: _reify_constraints,
    Rewrite.IMPLIED: _add_implied_constraints,
}
