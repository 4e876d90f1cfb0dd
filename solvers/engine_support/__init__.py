"""Support for external engines, shared by the adapters, `native` and programs. It encodes no model."""
