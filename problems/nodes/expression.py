"""What all nodes of the expression tree share: their fields, Python's operators, and printing.

A kind of node is a subclass whose annotations are its fields. Everything generic is driven by those: creating,
walking, comparing, printing, JSON, random generation and shrinking. The kind itself adds three things:

- `evaluate`: its value, given its fields with the children replaced by their values;
- `compute_bounds`, if it is an integer expression;
- `decompose`: the same value from simpler kinds, for a solver that lacks it.
"""

import sys
from annotationlib import get_annotations
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from opcode import opmap
from typing import Any, ClassVar, NoReturn, Protocol, Self

from ..domains import Bounds, Domain, format_domain_set, normalize_domain
from ..errors import InputError, collect_limited, format_truncated, require_integer
from ..limits import MAX_LISTED
from .row_set import RowSet

type Operand = Expression | int
type Namer = Callable[[int], str]

KINDS: dict[str, Any] = {}
"""Every kind of node, by its name in JSON. Operators find the kinds here, as those import this module."""

is_building_model = ContextVar("is_building_model", default=False)
"""True while a problem's own code is stating its constraints."""

_NO_TRUTH_VALUE = (
    "an expression has no truth value until it is solved, so Python's and, or, not, if, in, min, max, all, any and "
    "a < b < c cannot take it: write (a) & (b), (a) | (b), ~(a), a.implies(b), IfThenElse(a, b, c), "
    "x.is_in(values), Min(xs), Max(xs), And(items), Or(items) or (a < b) & (b < c)"
)


class Undefined(Exception):
    """A division by zero, an index out of range or a negative exponent. The nearest truth value is false."""


class Flattener(Protocol):
    """The lowering's interface for decompositions. The posted constraints must determine each auxiliary variable."""

    domains: list[Domain]

    def linearize(self, expression: Operand) -> Any:
        """Return a Linear that equals `expression`, which must be defined everywhere."""

    def to_variable(self, expression: Operand) -> Any:
        """Return a single variable that equals `expression`, which must be defined everywhere."""

    def create_auxiliary(self, domain: Domain) -> Any: ...

    def post(self, constraint: Any) -> None: ...

    def check_size_limit(self, cells: int) -> None:
        """Raise TooLarge if a decomposition of `cells` cells would exceed the solver's capacity."""


class Expression:
    """An immutable node with an integer value."""

    kind: ClassVar[str]
    """The name in JSON, which stored hashes include. Each concrete node class declares its own."""
    fields: ClassVar[dict[str, Any]] = {}
    symbol: ClassVar[str] = ""
    """If it is printed between its children."""
    prefers_table: ClassVar[bool] = False
    """Its decomposition is poor, so over small domains a table is better."""

    _coercions: ClassVar[list[tuple[str, Callable[[Any], Any]]]]
    _layout: ClassVar[list[tuple[str, bool, bool]]]

    __array_ufunc__ = None  # so that a NumPy number on the left defers to our operators

    def __init_subclass__(cls, is_registered: bool = True) -> None:
        declared_fields = {name: hint for name, hint in get_annotations(cls).items() if hint in _COERCIONS}
        cls.fields = {**cls.fields, **declared_fields}
        # Computed once, as hashing an annotation is slow.
        cls._coercions = [(name, _COERCIONS[hint]) for name, hint in cls.fields.items()]
        cls._layout = [(name, hint in _CHILD, hint in _CHILDREN) for name, hint in cls.fields.items()]
        if "kind" not in vars(cls):
            cls.kind = cls.__qualname__  # so that a subclass is never hashed or saved as its base class
        elif is_registered:
            KINDS.setdefault(cls.kind, cls)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        if keywords or len(arguments) != len(self.fields):
            arguments = self._bind_arguments(arguments, keywords)
        for (name, coerce), argument in zip(self._coercions, arguments, strict=True):
            object.__setattr__(self, name, coerce(argument))
        self.check_fields()

    @classmethod
    def _bind_arguments(cls, arguments: Sequence[Any], keywords: dict[str, Any]) -> tuple[Any, ...]:
        positional = dict(zip(cls.fields, arguments, strict=False))
        values = (
            {name: getattr(cls, name) for name in cls.fields if hasattr(cls, name)} | positional | keywords
        )
        if (
            values.keys() != cls.fields.keys()
            or len(arguments) > len(positional)
            or positional.keys() & keywords
        ):
            raise InputError(f"{cls.__name__} takes ({', '.join(cls.fields)})")
        return tuple(values[name] for name in cls.fields)

    def check_fields(self) -> None:
        """Raise InputError if the fields are inconsistent."""

    def evaluate(self, *arguments: Any) -> int:
        raise NotImplementedError

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        """Return bounds on the value wherever it is defined. None of `domains` is empty."""
        raise NotImplementedError

    def decompose(self, model: Flattener) -> Operand:
        """Return an equal expression of simpler kinds. The children are linear and the node is defined everywhere."""
        raise NotImplementedError

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        """Return False for a form that the engines' native constraints of this kind do not support."""
        return True

    def get_partial_field(self, domains: Sequence[Domain]) -> tuple[str, Domain] | None:
        """Return the field that can make the node undefined, and its values for which the node is defined."""
        return None

    def compute_value(self, values: Sequence[int]) -> int:
        """Evaluate the node on the assignment `values`. Raise Undefined if it has no value."""
        return self.evaluate(*self.map_children(lambda child: child.compute_value(values)))

    def map_children(self, replace: Callable[[Any], Any]) -> list[Any]:
        """Return the fields in order, with `replace` applied to each child."""
        results = []
        for name, is_child, has_children in self._layout:
            field = getattr(self, name)
            results.append(
                replace(field) if is_child else tuple(map(replace, field)) if has_children else field
            )
        return results

    def rebuild_node(self, replace: Callable[[Any], Any], **changes: Any) -> Any:
        arguments = self.map_children(replace)
        if changes:
            arguments = (dict(zip(self.fields, arguments, strict=True)) | changes).values()
        return type(self)(*arguments)

    def remap_variables(self, index_map: Any) -> Self:
        """Return a copy in which each variable v is replaced by `index_map[v]`."""
        return self.rebuild_node(lambda child: child.remap_variables(index_map))

    @property
    def children(self) -> list[Expression]:
        results: list[Expression] = []
        self.map_children(results.append)
        return results

    @property
    def scope(self) -> tuple[int, ...]:
        return tuple(sorted({variable for child in self.children for variable in child.scope}))

    @property
    def node_size(self) -> int:
        """Return the size of the node without its children."""
        return 1

    def key(self) -> tuple[Any, ...]:
        """Return a key that is equal for structurally equal trees. `==` builds a constraint instead."""
        return self.kind, *self.map_children(lambda child: child.key())

    def format_text(self, name: Namer) -> str:
        if self.symbol and len(self.children) > 1:
            return f" {self.symbol} ".join(child.format_operand(name) for child in self.children)
        arguments = zip(
            self.fields.items(), self.map_children(lambda child: child.format_text(name)), strict=True
        )
        field_texts = (
            _format_field(hint, argument)
            for (field, hint), argument in arguments
            if argument != getattr(type(self), field, ...)
        )
        return f"{type(self).__name__}({', '.join(field_texts)})"

    def format_operand(self, name: Namer) -> str:
        text = self.format_text(name)
        return f"({text})" if self.symbol and " " in text else text

    def is_in(self, values: Iterable[int]) -> Constraint:
        return KINDS["in"](self, values)

    def implies(self, consequence: Operand) -> Constraint:
        return KINDS["implies"](self, consequence)

    def get_fingerprint_state(self) -> dict[str, Any]:
        """Return the state to pickle inside a user's object. Stored fingerprints hash its exact layout."""
        return vars(self)

    def __repr__(self) -> str:
        return self.format_text("x{}".format)

    def __setattr__(self, *_: Any) -> NoReturn:
        raise AttributeError("an expression cannot be changed")

    def __hash__(self) -> int:
        # `x in {1, 2}` would be False without a word: a set asks for nothing but the hash.
        if (
            is_building_model.get()
            and (caller := sys._getframe(1)).f_code.co_code[caller.f_lasti] == opmap["CONTAINS_OP"]
        ):
            raise InputError(_NO_TRUTH_VALUE)
        return hash(repr(self))  # the keys' own hashes collide, as hash(-1) == hash(-2)

    def __bool__(self) -> bool:
        raise InputError(_NO_TRUTH_VALUE)

    def __index__(self) -> NoReturn:
        raise InputError(
            "an expression is no Python number: to index a list by it, write Array(items)[index]"
        )

    def __add__(self, other: Operand) -> Any:
        return KINDS["sum"].add_operands(self, other)

    def __mul__(self, other: Operand) -> Any:
        return KINDS["product"].multiply_operands(to_expression(self), to_expression(other))

    def __sub__(self, other: Operand) -> Any:
        return self + (-other if type(other) is int else -to_expression(other))

    def __rsub__(self, other: int) -> Any:
        return -self + other

    def __neg__(self) -> Any:
        return KINDS["sum"].scale_expression(to_expression(self), -1)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Any:
        return KINDS["abs"](self)

    def __truediv__(self, other: Operand) -> NoReturn:
        raise InputError("models have whole numbers only: write a // b, or multiply both sides")

    def __floordiv__(self, other: Operand) -> Any:
        return KINDS["floor-divide"](self, other)

    def __rfloordiv__(self, other: int) -> Any:
        return to_expression(other) // self

    def __mod__(self, other: Operand) -> Any:
        return KINDS["modulo"](self, other)

    def __rmod__(self, other: int) -> Any:
        return to_expression(other) % self

    def __pow__(self, other: Operand) -> Any:
        return KINDS["power"](self, other)

    def __rpow__(self, other: int) -> Any:
        return to_expression(other) ** self

    def __and__(self, other: Operand) -> Any:
        return KINDS["and"].join_operands(self, other)

    def __or__(self, other: Operand) -> Any:
        return KINDS["or"].join_operands(self, other)

    def __xor__(self, other: Operand) -> Any:
        return KINDS["xor"].join_operands(self, other)

    def __invert__(self) -> Any:
        return KINDS["not"](self)

    def __eq__(self, other: Any) -> Any:
        return KINDS["compare"](self, "==", other)

    def __ne__(self, other: Any) -> Any:
        return KINDS["compare"](self, "!=", other)

    def __lt__(self, other: Operand) -> Any:
        return KINDS["compare"](self, "<", other)

    def __le__(self, other: Operand) -> Any:
        return KINDS["compare"](self, "<=", other)

    def __gt__(self, other: Operand) -> Any:
        return KINDS["compare"](self, ">", other)

    def __ge__(self, other: Operand) -> Any:
        return KINDS["compare"](self, ">=", other)

    __radd__, __rmul__, __rtruediv__ = __add__, __mul__, __truediv__
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


_COERCIONS: dict[Any, Callable[[Any], Any]] = {}
"""By annotation, what makes a field from the user's argument. It is filled in below."""


class Constraint(Expression):
    """A node that is true or false, and counts as 1 or 0. It is false when a child is undefined."""

    def is_satisfied(self, values: Sequence[int]) -> bool:
        try:
            return bool(self.evaluate(*self.map_children(lambda child: child.compute_value(values))))
        except Undefined:
            return False

    def compute_value(self, values: Sequence[int]) -> int:
        return int(self.is_satisfied(values))

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        return 0, 1

    def find_conflicts(self, values: Sequence[int]) -> list[tuple[int, ...]]:
        """Return the smallest groups of variables whose `values` violate the constraint."""
        return [] if self.is_satisfied(values) else [tuple(sorted(self.scope))]

    def split_constraint(self) -> Iterable[Constraint] | None:
        """Return constraints whose conjunction is equivalent at the top level, if that saves auxiliary variables."""
        return None

    def try_negate(self) -> Constraint | None:
        """Return the negation, or None if it cannot be expressed without Not."""
        return None

    def post_decomposition(self, model: Flattener) -> None:
        """Post a decomposition of the constraint at the top level of `model`."""
        model.post(self.decompose(model))


class DeferredChain(Expression):
    """A long `a + b + ...` or `a | b | ...` that may still grow. Deferring the node keeps construction linear."""

    def __init__(self, join: Callable[[list[Any]], Expression], prefix: Expression, last: Expression) -> None:
        if isinstance(prefix, DeferredChain) and prefix.join != join:
            prefix = prefix.materialize_node()
        vars(self).update(join=join, prefix=prefix, last=last)

    def materialize_node(self) -> Expression:
        if "node" not in vars(self):
            operands, link = [], self
            while isinstance(link, DeferredChain) and "node" not in vars(link):
                operands.append(link.last)
                link = link.prefix
            vars(self).update(node=self.join([to_expression(link), *reversed(operands)]), prefix=None)
        return vars(self)["node"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.materialize_node(), name)

    def __reduce__(self) -> Any:
        return number, (self.materialize_node(),)

    @property
    def scope(self) -> tuple[int, ...]:
        return self.materialize_node().scope

    def compute_value(self, values: Sequence[int]) -> int:
        return self.materialize_node().compute_value(values)

    def format_text(self, name: Namer) -> str:
        return self.materialize_node().format_text(name)


def to_expression(operand: Any) -> Any:
    if isinstance(operand, Expression):
        return operand.materialize_node() if isinstance(operand, DeferredChain) else operand
    is_bool = isinstance(operand, bool) or getattr(operand, "dtype", None) == "bool"  # NumPy's too
    return KINDS["linear"].create_unvalidated(
        (), int(operand) if is_bool else require_integer(operand, "a constant")
    )


# Do not rename: stored fingerprints hash pickles that contain this name.
def number(node: Expression) -> Expression:
    """Unpickle a DeferredChain as its materialized `node`."""
    return node


def to_constraint(operand: Any) -> Any:
    operand = to_expression(operand)
    return operand if isinstance(operand, Constraint) else KINDS["is-true"](operand)


def reduce_to_fields(self: Any) -> tuple[Any, ...]:
    """Implement `__reduce__` for a kind of node whose state is its fields.

    The default creates a dict for each node in both processes, which doubles the memory of a large model.
    """
    return _restore_node, (type(self), *[getattr(self, name) for name in self.fields])


def _restore_node(kind: type[Expression], *values: Any) -> Expression:
    node = object.__new__(kind)
    for name, value in zip(kind.fields, values, strict=True):
        object.__setattr__(node, name, value)
    return node


def walk_nodes(node: Expression) -> Iterator[Expression]:
    """Yield `node` and all its descendants."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += node.children


def _flatten_items(items: Any) -> Sequence[Any]:
    """Flatten `items`, a list or a matrix, in row-major order."""
    item_list = items if type(items) in (list, tuple) else collect_limited(MAX_LISTED, items, "expressions")
    cells = []
    for item in item_list:
        if isinstance(item, (Expression, int, str)) or not isinstance(item, Iterable):
            cells.append(item)
        else:
            cells += _flatten_items(item)
    return cells


def _validate_bool(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"expected true or false, not {format_truncated(value)}")
    return value


def _format_field(hint: Any, argument: Any) -> str:
    if hint in _CHILD or hint in _CHILDREN:
        return argument if hint in _CHILD else f"[{', '.join(argument)}]"
    if hint == Domain:
        return format_domain_set(argument)
    return str(sorted(argument, key=str) if hint == Rows else argument)


type Expressions = tuple[Expression, ...]
type Constraints = tuple[Constraint, ...]
type Integers = tuple[int, ...]
type Terms = tuple[tuple[int, int], ...]
type Rows = RowSet
type Transitions = tuple[tuple[int, int, int], ...]

_CHILD, _CHILDREN = {Expression, Constraint}, {Expressions, Constraints}
_COERCIONS.update(
    {
        Expression: to_expression,
        Constraint: to_constraint,
        Expressions: lambda items: tuple(map(to_expression, _flatten_items(items))),
        Constraints: lambda items: tuple(map(to_constraint, _flatten_items(items))),
        Integers: lambda items: tuple(
            [require_integer(item, "a value") for item in collect_limited(MAX_LISTED, items, "values")]
        ),
        Domain: lambda values: normalize_domain(values, "a set"),
        int: lambda value: require_integer(value, "a value"),
        bool: _validate_bool,
        # The kinds with such fields check them themselves.
        **dict.fromkeys([str, Terms, Rows, Transitions], lambda field: field),
    }
)
