"""A stream of bytes as chunks of whole lines in UTF-8."""

import codecs
from collections.abc import Callable, Iterator

from ramankit.errors import RamanError

from ..limits import MAX_LINE

HEAD = 2**20  # Bytes from which a table's layout is worked out
CHUNK = 16 * 2**20
ENCODINGS = ["utf_8", "cp1252", "latin_1"]  # In order of preference. Left to guess, detectors misread short texts.
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def to_utf8(data: bytes) -> bytes:
    if data.isascii():
        return data
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding))).encode()


def chunks(start: bytes, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """`start` is what has been read already. Each chunk is as much as `read` gives, cut at a line end."""
    utf16 = codecs.getincrementaldecoder("utf-16")("replace") if start.startswith(UTF16_MARKS) else None
    data, rest, size = start.removeprefix(codecs.BOM_UTF8), b"", HEAD
    while data:
        if utf16:
            data = utf16.decode(data).encode()
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        if len(rest) + (len(data) if not end else 0) > MAX_LINE:
            raise RamanError(f"has a line longer than the limit of {MAX_LINE // 2**20} MB")
        if end:
            yield to_utf8(b"".join((rest, memoryview(data)[:end])))
            rest = b""
        rest += data[end:]
        data, size = read(size), CHUNK
    if rest:
        yield to_utf8(rest + b"\n")
