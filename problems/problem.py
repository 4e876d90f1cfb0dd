"""A family of instances, sized by n."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from types import GeneratorType
from typing import Any
lazy import pickle

from .arrays import Array, Name, attach_names, expand_declarations, variables
from .domains import compute_intersection
from .errors import InputError, describe_user_error, format_truncated, require_integer
from .instance import CUSTOM, RESERVED_NAMES, Instance, Objective, Solution
from .limits import MAX_N
from .locations import load_call_sites
from .nodes import Constraint
from .nodes.expression import is_building_model, to_constraint
from .validation import validate_domains
lazy from .call_sites import CallSite, record_yield_sites


class Problem:
    """Define `domains` and `constraints`. All else is optional."""

    name: str = ""
    sizes: Sequence[int] = range(1, 7)
    """What `check` runs by default."""
    max_n: int = MAX_N
    max_board_n: int = 0
    """If above `max_n`, the largest board file. Its pieces must attack as queens do."""
    known_counts: Mapping[int, int] = {}
    source: str = ""
    """Where the known counts come from."""
    counts_up_to_symmetry: Mapping[int, int] = {}
    """The known numbers of classes under `symmetries`. They explain a solver that counts those by mistake."""
    piece: str = ""
    """Set it when variable r is the column of row r's piece on an n x n board, to draw and read boards."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def domains(self, n: int) -> Iterable[Iterable[int]] | Mapping[str, Any]:
        """Return the domain of each counted variable. In a dict, each name has a domain or an `array`."""
        raise InputError(f"the problem {self.name} defines no domains(n)")

    def helpers(self, n: int) -> Iterable[Iterable[int]] | Mapping[str, Any]:
        """Return the domains of the variables that are not counted, in the same form as `domains`."""
        return ()

    def constraints(self, n: int, x: Array) -> Iterable[Constraint]:
        """Yield the constraints. `x` holds all variables, the counted ones first, with an attribute for each name."""
        raise InputError(f"the problem {self.name} defines no constraints(n, x)")

    def objective(self, n: int, x: Array) -> Objective | None:
        """Return `minimize(expression)`, `maximize(expression)` or None."""
        return None

    def symmetries(self, n: int, x: Array) -> Iterable[Any]:
        """Yield the symmetries for `count --unique`: objects of `problems.symmetries`, or text such as "rows(m)"."""
        raise NotImplementedError

    def is_solution(self, n: int, solution: Solution) -> bool:
        """Check the counted variables in `solution`. Write it independently of `constraints`, which it verifies."""
        raise NotImplementedError

    def draw(self, n: int, solution: Solution) -> list[list[str]]:
        """Return `solution` as rows of cells, with "" for an empty cell."""
        if self.piece:
            return [[self.piece if column == value else "" for column in range(n)] for value in solution]
        return [[str(value) for value in solution]]

    @property
    def has_checker(self) -> bool:
        return getattr(self.is_solution, "__func__", None) is not Problem.is_solution

    def validate_size(self, n: int, is_board: bool = False) -> int:
        n, largest = require_integer(n, "N"), max(min(self.max_n, MAX_N), self.max_board_n if is_board else 0)
        if not 0 <= n <= largest:
            raise InputError(f"N must be from 0 to {largest} for {self.name}, not {format_truncated(n)}")
        return n

    def instance(self, n: int) -> Instance:
        """Build the instance of size `n`. It is not cached, as the object may have changed."""
        return self.board(self.validate_size(n))

    def board(self, n: int) -> Instance:
        """Build the instance of size `n`, which may be as large as `max_board_n`."""
        n, token = self.validate_size(n, is_board=True), is_building_model.set(True)
        try:
            instance = self._build_instance(n)
        except Exception as error:
            raise InputError(f"{self.name} at N={n}: {describe_user_error(error)}") from error
        finally:
            is_building_model.reset(token)
        matches_problem = RESERVED_NAMES.get(self.name, self.contains_instance)
        keeps_name = matches_problem == self.contains_instance or matches_problem(instance)
        return instance.replace_unvalidated(problem=self.name) if keeps_name else instance

    def contains_instance(self, instance: Instance) -> bool:
        """Return whether `instance` has exactly this problem's model, and domains within this problem's."""
        if not 0 <= instance.n <= max(self.max_n, min(self.max_board_n, MAX_N)):
            return False
        unrestricted = self.instance(instance.n) if instance.n <= self.max_n else self.board(instance.n)
        return instance.has_same_model(unrestricted) and all(
            compute_intersection(domain, full_domain) == domain
            for domain, full_domain in zip(instance.domains, unrestricted.domains, strict=True)
        )

    def _build_instance(self, n: int) -> Instance:
        declarations = {"x": self.domains(n), "helper": self.helpers(n) if callable(self.helpers) else ()}
        names, groups = [], []
        for default_name, domains in declarations.items():
            declared_names, domain_list = (
                expand_declarations(domains) if isinstance(domains, Mapping) else (None, domains)
            )
            groups.append(validate_domains(domain_list))
            names += declared_names or ([Name(default_name, (len(groups[-1]),))] if groups[-1] else [])
        names = names if any(isinstance(domains, Mapping) for domains in declarations.values()) else []
        x = attach_names(variables(sum(map(len, groups))), names)
        constraints = self.constraints(n, x)
        call_sites: list[CallSite | None] = []
        if isinstance(constraints, GeneratorType) and not type(self).__module__.startswith(__package__ or ""):
            constraints = record_yield_sites(constraints, call_sites)
        if isinstance(constraints, Iterable):  # `sum([]) == 0` and the like are decided by Python already
            constraints = (to_constraint(item) if isinstance(item, bool) else item for item in constraints)
        objective = self.objective(n, x) if callable(self.objective) else None
        arguments: Any = groups[0] + groups[1], constraints, len(groups[1]), names, objective
        instance = Instance(CUSTOM, n, *arguments)
        if not any(call_sites):
            return instance
        return instance.attach_locations(partial(load_call_sites, pickle.dumps(call_sites)))
