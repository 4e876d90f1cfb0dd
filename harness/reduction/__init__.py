"""The steps of `reduce`: shrink the input of an engine while the same fault remains."""
