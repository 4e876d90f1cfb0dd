"""Variants: several models of one problem, each at the same sizes or with the same data files."""

from collections.abc import Sequence
from dataclasses import replace

from ..results import SkippedCase
from .case import Case
from .discovery import ModelEntry


def expand_sizes(entries: Sequence[ModelEntry], sizes: Sequence[int]) -> list[ModelEntry]:
    """Return each of `entries` at each of `sizes`."""
    return [entry._replace(label=f"{entry.label} N={n}", n=n) for n in sizes for entry in entries]


def label_variants(entries: Sequence[ModelEntry], items: Sequence[Case | SkippedCase]) -> list[Case]:
    """Return the cases among `items`, one for each of `entries`, labelled if the models are variants.

    They are variants only if all have the same inputs, as their scores are otherwise not comparable.
    """
    models = {entry.model for entry in entries}
    data_labels = list(map(_format_data_label, entries))
    pairs = {(entry.model, label) for entry, label in zip(entries, data_labels, strict=True)}
    if len(models) < 2 or not all(data_labels) or len(pairs) != len(models) * len(set(data_labels)):
        return [item for item in items if isinstance(item, Case)]
    has_unique_names = len({model.name for model in models}) == len(models)
    return [
        replace(
            item, model_label=entry.model.name if has_unique_names else str(entry.model), data_label=label
        )
        for entry, label, item in zip(entries, data_labels, items, strict=True)
        if isinstance(item, Case)
    ]


def _format_data_label(entry: ModelEntry) -> str:
    size_labels = [] if entry.n is None else [f"N={entry.n}"]
    return " ".join([*map(str, entry.data), *size_labels])
