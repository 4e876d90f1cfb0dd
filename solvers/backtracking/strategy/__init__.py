"""Select a search by deterministic cost estimates, run it in a portfolio, and partition its tree."""
