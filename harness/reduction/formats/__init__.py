"""The models that `reduce` edits, one module or package for each format that an engine receives."""
