"""Run several solvers on one instance until one finishes: in sequence, or in time slices."""
