"""Limits on input, each far above what instruments produce."""

from ramankit.errors import RamanError

MAX_POINTS = 250_000  # In one spectrum
MAX_LINE = 16 * 2**20  # Bytes in one line of text
MAX_NUMBERS = 64_000_000  # In a table of text with spectra side by side, which cannot be streamed
BLOCK_NUMBERS = 2**22  # Read at a time from a file that is streamed
MAX_EXPANSION = 250  # Unpacked size over packed size; spectra give 2 to 10
SMALL = 16 * 2**20  # Bytes. Below this, any expansion is harmless.


def check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise RamanError(f"a spectrum of {points:,} points is over the limit of {MAX_POINTS:,}")


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(SMALL, MAX_EXPANSION * packed):
        raise RamanError(f"decompresses to more than {MAX_EXPANSION} times its size, which is over the limit")
