"""Compare the solutions and the objectives of two models."""
