"""Instrument a model and the standard library, so that the flat model shows how definedness was flattened.

Outside the root context, each precondition of a partial expression is replaced by a marked Boolean variable.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ...errors import InputError
from .lexer import Token, read_source_text, split_tokens, tokenize_with_offsets

DEFINEDNESS_MARK = "crosscount_definedness"
CONDITION_MARK = "crosscount_condition"
"""Marks the precondition of a `let`, which stays in the model beside its marked variable."""
_DEFINEDNESS_ITEMS = f"""
predicate {CONDITION_MARK}(var bool: condition);
predicate {DEFINEDNESS_MARK}(var bool: is_defined);
function var bool: crosscount_observe(var bool: condition) :: promise_total =
  if is_fixed(condition) then condition
  else let {{ var bool: is_defined; constraint {DEFINEDNESS_MARK}(is_defined) }} in is_defined endif;
% MiniZinc calls the _reif form only outside the root context.
test crosscount_precondition(bool: condition) = true;
predicate crosscount_precondition(var bool: condition :: promise_ctx_monotone) = true;
predicate crosscount_precondition_reif(var bool: condition, var bool: b) =
  if is_fixed(condition) then b else {DEFINEDNESS_MARK}(b) /\\ {CONDITION_MARK}(condition) endif;
"""
# The standard library calls a function named *_mt for a partial operation outside the root context.
_PARTIAL_OPERATION = re.compile(r"let \{[^{}]*\} in \w+_mt\(")


def write_instrumented_library(stdlib_directory: Path, output_directory: Path) -> None:
    """Write instrumented copies of the files in `stdlib_directory` that define the partial operations."""
    (output_directory / "stdlib").mkdir(parents=True)
    for name, extra_items in (("stdlib_internal.mzn", _DEFINEDNESS_ITEMS), ("stdlib_math.mzn", "")):
        path = stdlib_directory / "std" / "stdlib" / name
        if not path.is_file():
            raise InputError(f"cannot read {path}: install a current MiniZinc release")
        text = _PARTIAL_OPERATION.sub(
            lambda match: re.sub(r"constraint ([^;}]+)", r"constraint crosscount_observe(\1)", match[0]),
            path.read_text(encoding="utf-8"),
        )
        (output_directory / "stdlib" / name).write_text(text + extra_items, encoding="utf-8")


def write_instrumented_sources(
    arguments: list[str | Path], included_files: Iterable[str], output_directory: Path
) -> list[str | Path]:
    """Copy the model files in `arguments`, and `included_files`, with their `let` expressions instrumented.

    Return the arguments for the copies, or `arguments` if there is nothing to instrument.
    """
    return rewrite_sources(
        arguments, included_files, output_directory, lambda _, text: _instrument_lets(text)
    )[0]


def rewrite_sources(
    arguments: list[str | Path],
    included_files: Iterable[str],
    output_directory: Path,
    rewrite_text: Callable[[Path, str], str],
) -> tuple[list[str | Path], list[str]]:
    """Copy the model files in `arguments`, and `included_files`, with `rewrite_text(path, text)` as their content.

    Return the arguments and the included files of the copies, or the original ones if no text changes.
    """

    def get_copy_path(path: Path) -> Path:  # the same layout, so that relative includes resolve to the copies
        return output_directory.joinpath(*path.resolve().parts[1:])

    paths = [path for path in arguments if isinstance(path, Path) and path.suffix == ".mzn"]
    included_paths = list(map(Path, included_files))
    texts = {path: read_source_text(path) for path in (*paths, *included_paths)}
    rewritten_texts = {path: rewrite_text(path, text) for path, text in texts.items()}
    if rewritten_texts == texts:
        return arguments, list(map(str, included_paths))
    for path, text in rewritten_texts.items():
        get_copy_path(path).parent.mkdir(parents=True, exist_ok=True)
        get_copy_path(path).write_text(text, encoding="utf-8")
    return [
        get_copy_path(argument)
        if isinstance(argument, Path) and get_copy_path(argument).exists()
        else argument
        for argument in arguments
    ], [str(get_copy_path(path)) for path in included_paths]


def _instrument_lets(text: str) -> str:
    """Add a `crosscount_precondition` constraint for each item that can make a `let` in `text` undefined."""
    if not re.search(r"\blet\b", text):
        return text
    chunks, copied_offset = [], 0
    insertions = (
        insertion
        for let_item in _iterate_let_items(tokenize_with_offsets(text))
        for insertion in _iterate_insertions(let_item, text)
    )
    for offset, inserted_text in sorted(insertions):
        chunks += [text[copied_offset:offset], inserted_text]
        copied_offset = offset
    return "".join([*chunks, text[copied_offset:]])


def _iterate_let_items(tokens: list[Token]) -> Iterator[list[Token]]:
    """Yield the items of each `let`, except a `let` that is evidently Boolean or total, and so never undefined."""
    for item in split_tokens(tokens, (";",)):
        head = split_tokens(item, ("=",))[0]
        if "promise_total" in head:
            continue
        for index, token in enumerate(item):
            if token != "let":
                continue
            is_predicate_body = item[0] == "predicate" and index == len(head) + 1
            if not is_predicate_body and item[index - 1] != "constraint":
                yield from filter(None, split_tokens(item[index + 2 :], (",", ";")))


def _iterate_insertions(let_item: list[Token], text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset in `text` and the constraint to insert there, if `let_item` is a precondition."""

    def get_text(tokens: list[Token]) -> str:
        return text[tokens[0].start : tokens[-1].end]

    if let_item[0] == "constraint":
        yield let_item[-1].end, f"; constraint crosscount_precondition({get_text(let_item[1:])})"
        return
    head = split_tokens(let_item, ("=",))[0]
    value = let_item[len(head) + 1 :]
    match split_tokens(head, (":",))[0]:
        case ["var", first, *remaining] if value and first not in ("int", "bool", "float", "set", "opt", "$"):
            condition = f"({get_text(value)}) in ({get_text([first, *remaining])})"
            yield let_item[0].start, f"constraint crosscount_precondition({condition}); "
