"""Probe the top of a search tree. Each probe has a cost limit instead of a timeout, so it is deterministic."""

from .resumable_search import SearchRoot

MAX_REFUTATION_COST = 10**8
MAX_REFUTED_VALUES = 1000  # values of one variable


def compute_root_domain_sizes(root: SearchRoot) -> list[int]:
    """Return the domain size of each variable at the first decision."""
    search, sizes = root.start_search(), [1] * len(root.model.domains)
    if search.find_next_decision():
        for variable in search.get_unfixed_variables():
            sizes[variable] = len(search.get_values(variable))
    return sizes


def has_refuted_variable(root: SearchRoot) -> bool:
    """Test whether propagation refutes every value of a variable, which the search may take very long to reach."""
    search = root.start_search()
    if search.find_next_decision() is None:
        return not search.solution_count
    node = search.save_node()

    def is_refuted(variable: int, value: int) -> bool:
        search.restore_node(node, variable, value, value)
        return search.find_next_decision() is None and not search.solution_count

    counted_variables = [
        variable for variable in search.get_unfixed_variables() if variable < root.model.counted
    ]
    for variable, values in [(variable, search.get_values(variable)) for variable in counted_variables]:
        if search.solution_count or search.total_cost > MAX_REFUTATION_COST:
            break
        if len(values) <= MAX_REFUTED_VALUES and all(is_refuted(variable, value) for value in values):
            return True
    return False
