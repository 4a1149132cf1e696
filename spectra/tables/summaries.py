"""Rows such as "Total" and "Mean", which people add below a table with one spectrum a row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..vocabulary import SUMMARY
from .dialect import Dialect
from .parsing import Block, without_footer


class Summaries:
    """A row sums up the table if it is at the foot and alone with its word: "average" may also be a class."""

    def __init__(self, dialect: Dialect, texts: Sequence[int]) -> None:
        self.dialect, self.columns = dialect, sorted({0, *texts})
        self.words: Counter[str] = Counter()
        self.spectra = 0
        self.remark = ""

    def count(self, block: Block) -> None:
        """Take note of the rows that were read as spectra."""
        self.spectra += len(block.numbers)
        for cells in (block.texts[column] for column in self.columns if column in block.texts):
            self.words.update(map(_word, filter(SUMMARY.fullmatch, set(cells))))

    def cut_from(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        footer: list[bytes] = []
        yield from without_footer(chunks, self.dialect, footer, self._word_in)
        lines = [(line, self._word_in(line.decode())) for line in b"".join(footer).splitlines(keepends=True)]
        self.words.update(word for _, word in lines)
        cut = [word for _, word in lines if word and self.words[word] == 1]
        if self.spectra and any(match and match[1] for match in map(SUMMARY.fullmatch, cut)):
            self.remark = f"passed over the rows that sum up the table: {', '.join(cut)}"
        else:
            cut = []
        yield from without_footer([b"".join(line for line, word in lines if word not in cut)], self.dialect, [])

    def _word_in(self, line: str) -> str:
        cells = self.dialect.cells(line)
        return _word(next(filter(SUMMARY.fullmatch, (cells[i] for i in self.columns if i < len(cells))), ""))


def _word(cell: str) -> str:
    return cell.strip().casefold()
