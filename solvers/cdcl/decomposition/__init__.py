"""A tree decomposition, and the variable order that follows from it."""
