"""Generate random instances, run solvers on them, and shrink the failures."""
