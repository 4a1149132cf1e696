"""Putting measured tables into the docs, and taking their code out."""

import re
import shlex
from pathlib import Path
from string import Template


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


def code_blocks(text):
    """The language and code of each fenced block. Of a `console` block, only the commands."""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M):
        yield language, "\n".join(re.findall(r"^\$ (.*)", code, re.M)) if language == "console" else code


def command_lines(code):
    """The words of each command in some lines of shell. Options in [brackets] are given."""
    variables = {}
    for line in code.replace("\\\n", "").splitlines():
        if assignment := re.fullmatch(r'(\w+)="(.*)"', line):
            variables[assignment[1]] = assignment[2]
            continue
        line = re.sub(r"\[(-.*?)\]", r"\1", Template(line).safe_substitute(variables)).replace(".venv/bin/", "")
        for command in re.split(r"&&| \| ", line.partition(" #")[0]):
            if words := shlex.split(command, comments=True):
                yield words
