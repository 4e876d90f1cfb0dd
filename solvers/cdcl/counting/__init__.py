"""The counting search: components, their cache, and branching."""
