"""The placeholders that the arguments of any program may contain."""

from ..runtime.context import get_seed

SEED_PLACEHOLDER = "{seed}"
DEFAULT_SEED = 1


def expand_placeholders(argument: str, n: int) -> str:
    """Replace `{n}` in `argument` with `n`, and `{seed}` with the seed of the current run."""
    seed = get_seed()
    return argument.replace("{n}", str(n)).replace(
        SEED_PLACEHOLDER, str(DEFAULT_SEED if seed is None else seed)
    )
