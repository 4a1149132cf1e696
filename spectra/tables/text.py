"""A stream of bytes as chunks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from ramankit.errors import RamanError

from ..limits import MAX_LINE

HEAD = 2**20  # Bytes from which a table's layout is worked out
CHUNK = 16 * 2**20
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Labels are too short to tell more code pages apart: with Windows-1250 on the list, "Crème" becomes "Crčme".
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030")
NON_ASCII_WORD = re.compile(rb"[A-Za-z]{0,4}[\x80-\xff][@-\xff]*")
SAMPLE = 15  # Bytes. From 16 on, chardet rules out Japanese that is all katakana, as names of materials are.


def encoding_of(data: bytes) -> str:
    """The detector is shown only the words, which a table's numbers would swamp."""
    words = NON_ASCII_WORD.findall(data.translate(None, b"0123456789.+-"))
    return _detected(b" ".join(dict.fromkeys(words))[:256])


@lru_cache(16)  # The files in a folder mostly share their header.
def _detected(words: bytes) -> str:
    import chardet

    return str(chardet.detect(words, max_bytes=SAMPLE, include_encodings=ENCODINGS, prefer_superset=True)["encoding"])


def chunks(start: bytes, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """`start` is what has been read already. Each chunk is as much as `read` gives, cut at a line end."""
    data, rest, size, decoder = start, b"", HEAD, None
    while data:
        if decoder or not data.isascii():  # One encoding holds for the whole file.
            decoder = decoder or codecs.getincrementaldecoder(encoding_of(data))("backslashreplace")
            data = decoder.decode(data).encode()
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        if len(rest) + (len(data) if not end else 0) > MAX_LINE:
            raise RamanError(f"has a line longer than the limit of {MAX_LINE // 2**20} MB")
        if end:
            yield b"".join((rest, memoryview(data)[:end]))
            rest = b""
        rest += data[end:]
        data, size = read(size), CHUNK
    if rest:
        yield rest + b"\n"
