"""Charts as Vega-Lite, and drawings of solutions."""
