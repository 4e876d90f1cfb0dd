"""Check declared symmetries against a model, and compare two models up to them."""
