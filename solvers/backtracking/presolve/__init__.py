"""Translate a lowered instance to a `ConstraintModel`: eliminate variables and select the constraints to post."""
