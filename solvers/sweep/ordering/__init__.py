"""Generate and select the variable order, which determines the width of the layers."""
