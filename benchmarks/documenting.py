"""Putting measured tables into the docs."""

import re
from pathlib import Path


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def replace_table(page, name, table):
    """Rewrite what stands between `<!-- name -->` and the next `<!-- end -->`."""
    path = Path(__file__).parents[1] / "docs" / page
    marked = f"<!-- {name} -->\n{table}\n<!-- end -->"
    text, found = re.subn(rf"<!-- {name} -->.*?<!-- end -->", lambda _: marked, path.read_text("utf-8"), flags=re.S)
    assert found == 1, f"{page} has no place for the table {name}"
    path.write_text(text, "utf-8")
    print(marked)
