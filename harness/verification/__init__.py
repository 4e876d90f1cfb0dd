"""Collect evidence on each run, and decide its status. Evaluating the constraints settles every dispute."""
