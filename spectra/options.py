"""What a user can say about a file that the file does not say itself. Imports nothing heavy."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, fields
from typing import Literal

from ramankit.command import positive_float
from ramankit.files import StrPath

Unit = Literal["cm-1", "nm", "pixel"]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name; `add_read_arguments` describes them."""

    laser: float | None = None
    axis: StrPath | None = None
    unit: Unit | None = None
    layout: Literal["rows", "columns"] | None = None
    decimal: Literal["point", "comma"] | None = None
    shift_column: str | None = None
    intensity_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None


def add_read_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--laser", type=positive_float, metavar="NM", help="laser wavelength, to convert an axis in nm")
    add("--axis", metavar="FILE", help="the Raman shift of each pixel, for files with a pixel axis or none")
    add("--unit", choices=("cm-1", "nm", "pixel"), help="unit of the axis, where a file states none or the wrong one")
    add("--layout", choices=("rows", "columns"), help="whether a table has one spectrum a row or a column")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 could be read two ways")
    add("--shift-column", metavar="NAME", help="column (name, or number from 1) or variable that holds the axis")
    add("--intensity-column", metavar="NAME", help="column (name, or number from 1) or variable with the intensities")
    add("--label-column", metavar="NAME", help="column with the classes (default: label)")
    add("--group-column", metavar="NAME", help="column with the patient, specimen or day (default: group)")


def read_options(namespace: Namespace) -> ReadOptions:
    return ReadOptions(**{field.name: getattr(namespace, field.name) for field in fields(ReadOptions)})
