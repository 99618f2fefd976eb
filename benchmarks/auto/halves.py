"""The library in two halves: one that `AutoGP` was developed on, and one kept for testing it."""

import zlib


def is_held_out(name: str) -> bool:
    """Whether no choice in `AutoGP` was made by looking at the function of this name.

    The rule was fixed before any result was seen. It reads only the name's first word, so that
    relatives such as `borehole` and `borehole_low_fidelity` stay on one side.
    """
    return zlib.crc32(name.split("_")[0].encode()) % 2 == 1
