"""How large a model may be. Each solver has lower limits."""

MAX_N = 1000
MAX_BOARD_N = 10_000  # of a queens board that is mostly filled or blocked
MAX_FREE_SQUARES = 250_000
MAX_VARIABLES = 2_000_000
MAX_LISTED = 2_000_000  # values of a domain that is not given as a range, and items of any other list
MAX_CONSTRAINTS = 10_000_000
MAX_CELLS = 100_000_000  # nodes, terms and table cells, over all constraints
MAX_TABULATED = 1_000_000  # combinations that `tabulate` tries
MAX_MAGNITUDE = 10**18  # of a variable's values
MAX_DEPTH = 100  # of nested expressions
MAX_POWER_BITS = 4096
MAX_PERMUTED_LITERALS = 200_000  # of a symmetry of values
MAX_CONJUGACY_CLASSES = 200_000
MAX_LISTED_GROUP_CELLS = 5_000_000  # the order of a group that is listed, times the points that it moves
