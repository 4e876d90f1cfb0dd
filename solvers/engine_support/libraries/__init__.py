"""Run OR-Tools, CPMpy or python-constraint in a server process, in this installation of Python or in another.

All modules but `client` run in that installation, so they import nothing from outside `engine_support`.
"""
