"""Forward checking with conflict masks: weak but fast propagation for small models. See `encoding.py`."""
