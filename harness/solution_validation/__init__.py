"""Check solutions against a model, and find solutions to check with. No solver under test runs here."""
