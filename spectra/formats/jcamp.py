"""JCAMP-DX: pairs of numbers, or lines of evenly spaced intensities in any of the standard's compressed forms."""

import re
from collections.abc import Iterator

import numpy as np

from ramankit.errors import RamanError

from ..limits import check_points
from ..remarks import left_out
from ..spectrum import Recording
from ..vocabulary import INFRARED_SIGNAL, unit_of

RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
OTHER_TECHNIQUE = re.compile(
    r"infra.?red|\b(ft.?|n)?ir\b|\buv|nmr|mass|epr|chromato|mobility|x.?ray|fluor", re.IGNORECASE
)
# An exponent has a sign, which tells its E from the compressed digit 5.
PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]\d+)?|\?"
TOKEN = re.compile(rf"{PLAIN}|[@%A-Za-s]\d*\.?\d*")
# In the compressed forms a letter stands for a sign and a first digit.
VALUE = dict(zip("ihgfedcba@ABCDEFGHI", map(str, range(-9, 10)), strict=True))
DIFFERENCE = dict(zip("rqponmlkj%JKLMNOPQR", map(str, range(-9, 10)), strict=True))
REPEAT = dict(zip("STUVWXYZs", "123456789", strict=True))


def read(text: str) -> Iterator[Recording]:
    _, *records = RECORD.split(re.sub(r"\$\$.*", "", text.replace("\r", "\n")))
    fields: dict[str, str] = {}
    found, others = False, []
    for name, value in zip(records[::2], records[1::2], strict=True):
        name = re.sub(r"[ _/-]", "", name).upper()
        if name == "TITLE":
            fields = {}
        fields[name] = value.strip()
        if name in ("XYDATA", "XYPOINTS"):
            if other := _other_technique(fields):
                others.append(other)
            else:
                found = True
                yield _recording(fields, *fields[name].split("\n", 1))
    if found and others:
        yield Recording.of_remark(left_out("block", others, "not Raman"))
    elif others:
        raise RamanError(f"holds an infrared or other spectrum ({others[0]}), not a Raman spectrum")
    elif not found:
        raise RamanError("the JCAMP-DX file has no XYDATA: a peak table or NTUPLES is not read; export the spectrum")


def _other_technique(fields: dict[str, str]) -> str | None:
    """Software that serves both techniques may write "infrared" over Raman shifts or Raman intensities."""
    kind, x_unit, y_unit = (fields.get(name, "") for name in ("DATATYPE", "XUNITS", "YUNITS"))
    if "raman" in f"{kind} {x_unit} {y_unit}".lower():
        return None
    return kind if OTHER_TECHNIQUE.search(kind) else y_unit if INFRARED_SIGNAL.match(y_unit) else None


def _recording(fields: dict[str, str], form: str, table: str) -> Recording:
    def number(name: str, default: str = "") -> float:
        return float(fields.get(name, default).replace(",", "."))

    if "++" in form:
        values = np.array(_intensities(table, number("NPOINTS")))
        axis = np.linspace(number("FIRSTX"), number("LASTX"), len(values))
    else:
        cells = table.replace("?", "nan").replace(",", " ").replace(";", " ").split()
        axis, values = np.array(cells, np.float64).reshape(-1, 2).T * [[number("XFACTOR", "1")], [1]]
    if len(values) != (points := number("NPOINTS", "" if "++" in form else str(len(values)))):
        raise RamanError(f"the JCAMP-DX file is damaged: it promises {points:g} points and holds {len(values)}")
    stated = fields.get("XUNITS", "")
    unit = unit_of(stated) or (None if re.match("(?i)arb|$", stated) else stated.lower())
    notes = "\n".join(f"{name}={value[:40]}" for name, value in fields.items())
    return Recording(axis, values[None] * number("YFACTOR", "1"), unit, notes=notes)


def _intensities(table: str, points: float) -> list[float]:
    values: list[float] = []
    compressed = re.search(r"[@%A-DF-Za-df-s]|[Ee](?![-+])", table)
    difference = None
    for line in table.splitlines():
        tokens = (TOKEN.findall(line) if compressed else re.findall(PLAIN, line))[1:]  # The first is a shift.
        if len(values) == points and tokens in (["@"], ["0"]):  # Some programs write 0 as the last check value.
            continue
        # After a line that ends in a difference, the next starts with the same value again, as a check.
        check = values.pop() if tokens and difference is not None else None
        start = len(values)
        for token in tokens:
            letter, digits = token[0], token[1:]
            if letter in REPEAT:
                check_points(len(values) + (count := int(REPEAT[letter] + digits)))
                values += [values[-1] + (difference or 0) * step for step in range(1, count)]
            elif letter in DIFFERENCE:
                difference = float(DIFFERENCE[letter] + digits)
                values.append(values[-1] + difference)
            else:
                difference = None
                values.append(np.nan if letter == "?" else float(VALUE.get(letter, letter) + digits))
        if check is not None and not np.isclose(check, values[start]):
            raise RamanError("the JCAMP-DX file is damaged: a line fails its check value")
    return values
