"""Readers and writers for other tools' formats. `registry.py` describes the interface."""

from .registry import (
    FORMATS,
    WRITERS,
    Format,
    detect_format,
    get_format_by_suffix,
    has_json_suffix,
    is_model_object,
    read,
    read_object,
    serialize_instance,
)

__all__ = [
    "FORMATS",
    "WRITERS",
    "Format",
    "detect_format",
    "get_format_by_suffix",
    "has_json_suffix",
    "is_model_object",
    "read",
    "read_object",
    "serialize_instance",
]
