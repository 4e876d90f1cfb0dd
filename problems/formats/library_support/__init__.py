"""Code shared by the readers of OR-Tools, CPMpy and python-constraint models."""
