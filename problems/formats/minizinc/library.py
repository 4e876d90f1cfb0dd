"""Write a solver configuration whose library keeps global constraints undecomposed."""

import json
import re
from itertools import product
from pathlib import Path

_LIBRARY_PATH = Path(__file__).with_name("library.mzn")


def write_configuration(output_directory: Path, executable: Path) -> Path:
    """Write the configuration and its library in `output_directory`, and return the path of the .msc file.

    MiniZinc looks for each global in a file of its name, so each such file includes library.mzn.
    """
    library, predicates = output_directory / "library", _LIBRARY_PATH.read_text()
    library.mkdir()
    (library / "crosscount_library.mzn").write_text(predicates)
    for name in ["redefinitions-2.0", *re.findall(r"predicate (fzn_\w+)", predicates)]:
        (library / f"{name}.mzn").write_text('include "crosscount_library.mzn";\n')
    solver = {"id": "crosscount.reader", "name": "crosscount", "version": "1", "mznlib": str(library)}
    path = output_directory / "reader.msc"
    path.write_text(json.dumps(solver | {"executable": str(executable)}))  # it must exist, but is never run
    return path


def add_reified_predicates(output_directory: Path, stdlib_directory: Path, extra_items: str) -> None:
    """Make each global constraint reifiable in the library in `output_directory`, and append `extra_items` to it."""
    library, predicates = output_directory / "library", _LIBRARY_PATH.read_text()
    declarations = [
        f"predicate {name}_reif({parameters}, var bool: crosscount_result);\n"
        for name, parameters in re.findall(r"predicate ((?:fzn|crosscount)_\w+)\(([^()]*)\);", predicates)
        if not name.endswith("_reif") and f"{name}_reif(" not in predicates and "_mark_" not in name
    ]
    declarations.append("predicate array_bool_xor_reif(array[int] of var bool: xs, var bool: b);\n")
    for name, dimension_count in product(
        ("forall", "exists"), range(2, 7)
    ):  # the standard ones have 1 dimension
        parameters = f"array[{', '.join(['int'] * dimension_count)}] of var bool: xs, var bool: b"
        declarations.append(f"predicate {name}_reif({parameters}) = b <-> {name}(array1d(xs));\n")
    (library / "crosscount_library.mzn").write_text("".join([predicates, *declarations, extra_items]))
    # Without the standard _reif form, which decomposes or aborts, MiniZinc reifies the predicate's own body.
    for path in (stdlib_directory / "std").glob("fzn_*_reif.mzn"):
        if (library / path.name.replace("_reif.", ".")).exists() or b"abort(" in path.read_bytes():
            (library / path.name).write_text('include "crosscount_library.mzn";\n')
