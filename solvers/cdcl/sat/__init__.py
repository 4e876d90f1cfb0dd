"""A CDCL SAT solver, which the counter and the preprocessing share."""
