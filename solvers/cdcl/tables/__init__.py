"""Dynamic programming on a narrow tree decomposition, with a dense table for each separator."""
