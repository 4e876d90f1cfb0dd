"""The solvers that run an external engine on the lowered model."""
