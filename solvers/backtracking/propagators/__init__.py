"""One module for each kind of constraint, with its `post_propagators` method and its compiled propagators.

A propagator is a function `(constants, offset, state, workspace)`, whose arguments start at `constants[offset]`. It
returns its cost, or FAILED. It must fail if all its variables are fixed and violate the constraint.
`engine/domains.py` has the domain operations, and `presolve/constraint_factory.py` maps nodes to these constraints.
"""
