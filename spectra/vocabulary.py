"""What the words in column headings, variable names and vendors' headers mean."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any

from ramankit.errors import RamanError

from .options import ReadOptions


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


# In order: a stated unit overrules a loosely used name, as in "Wavelength (cm-1)" and "Wave [nm]".
UNITS = (
    ("cm-1", _pattern(r"cm ?\W{0,3}- ?1|\b1 ?/ ?cm|\bcm\W?1\b|^\W*cm\W*$")),
    ("nm", _pattern(r"(?<![\d/])(?<!\d )\bnm\b|nanomet")),
    ("eV", _pattern(r"\bm?ev\b")),
    ("THz or GHz", _pattern(r"\b[tg]hz\b")),
    ("degrees", _pattern(r"\b2\W?(theta|θ)")),
    ("pixel", _pattern(r"\b(pixels?|px|pix|channels?|diodes?)\b")),
    ("cm-1", _pattern(r"shift|verschiebung|d[eé]placement|位移|波数|wave ?n(um|o\b)|wellenzahl|\bwn\b|freq")),
    ("nm", _pattern(r"wave ?length|wellenl|longueur|波长|lambda|\bwl\b")),
)
WAVE = _pattern(r"\bwave\b")  # Renishaw's heading, over Raman shifts and wavelengths alike
RELATIVE = _pattern(r"shift|raman|\brel\b|verschiebung|位移")
SETTING = _pattern(r"laser|excitation|cent(er|re)|range|correction|count\b|start|\bend\b|\bsize|\bnum\b|units?$|=")
BARE_AXIS = _pattern(r"\W*(x|x[ -]?(axis|data|values?)|(spectral )?axis|raman)\W*$")
UNIT_ONLY = _pattern(r"\s*([\[(].*[\])]|nm|(rel\. ?)?(1/cm|cm\W{0,2}1)|a\.? ?u\.?|(ccd )?(cts|counts))\s*$")
# Under the headings of positions and settings
OTHER_UNIT = _pattern(r"\s*(units?|[uμµmc]m|m?s|sec|min|m?w|°?[ck]|%|[mμµ]?g/m?l|ppm|text|-+)\s*$")
NAME = _pattern(
    r"((sample|spectrum|file|measurement|scan|spec) ?)?(name|id|no|number|index|title|file)?$"
    r"|(sample|row|file) ?names$|obj ?labels$"
)
# What several spectra may have been measured on, from the coarsest: a patient gives several specimens.
SUBJECTS = tuple(
    _pattern(rf"(?:(?:id|no)\W*)?(?:{names})s?\W*(?:ids?|no|nr|num|number|code|name)?\W*$")
    for names in (
        "patient|patientin|paciente|paziente|subject|donor|participant|volunteer|individual|person|proband|患者|пациент",
        "animal|mouse|rat",
        "specimen|biopsy|biopsie|isolate|tablet|particle",
        "sample|probe|[ée]chantillon|muestra",  # Only where it repeats: it may as well name each spectrum.
    )
)
CLOCK_TIME = _pattern(r"\b[0-2]?\d:[0-5]\d:[0-5]\d\b|^\d\d_\d\d_\d\d [a-z]+-\d|\b20\d{6}[-_ T][0-2]\d{5}")
INSTRUMENT_HEADER = _pattern(r"^\W*(serial number|integration time|(enlighten|software|file) version)")
POSITION = _pattern(r"(?:(?:stage|pos|position) ?)?([xyz]|time|t|depth|distance)(?: ?(?:pos|position|coord\w*))?$")
# What people put below a table of spectra. All but the first group could as well be a sample, such as a standard.
SUMMARY = _pattern(
    r"\W*(?:((?:grand |sub)?totals?|sum|summe|gesamt|somme|mean|average|avg|mittelwert|moyenne|median|合计|平均值?)"
    r"(?: spectrum)?|min(?:imum)?|max(?:imum)?|sd|std|st(?:d|andard)?\W*dev(?:iation)?)\W*"
)

# Words that describe a column of intensities without naming a sample.
PROCESSED = {"processed", "corrected", "subtracted", "calibrated", "net", "preprocessed", "despiked", "baselined"}
PROCESSED |= {"corr", "removed", "bc", "korrigiert", "corrigé"}
DERIVED = {"smoothed", "smooth", "filtered", "denoised", "sg", "savgol", "derivative", "deriv", "geglättet"}
DERIVED |= {"normalised", "normalized", "norm", "normiert", "scaled", "snv"}
RAW = {"raw", "original", "unprocessed", "uncorrected"}
AVERAGE = {"mean", "average", "avg", "median", "mittelwert", "moyenne"}
INTENSITY = {"intensity", "intensities", "intensität", "intensité", "intens", "int", "counts", "cts", "signal", "value"}
SIDE_CURVES = {"dark", "background", "bkg", "bg", "baseline", "fit", "fitted", "residual"}
SIDE_CURVES |= {"std", "stdev", "stddev", "sd", "sem", "error", "err", "sigma", "variance", "uncertainty"}
AUXILIARY = SIDE_CURVES | {
    "temperature",
    "time",
    "id",
    "index",
    "comment",
    "comments",
    "remark",
    "remarks",
    "note",
    "notes",
}
INSTRUMENT = {"reference", "tr", "absorbance", "transmittance", "reflectance", "irradiance"}
FILLER = {"data", "spectrum", "spectra", "raman", "ccd", "scope", "for", "au", "arb", "units", "relative"}
GENERIC = PROCESSED | DERIVED | INTENSITY | AUXILIARY | INSTRUMENT | FILLER | RAW
# Those that describe samples as often: raw milk, a net, filtered water
EVERYDAY = RAW | {"processed", "calibrated", "net", "bc", "filtered", "smooth", "norm", "scaled", "sg", "dark", "std"}

# In order: what a header says of its axis, then what the vendor's software implies.
HEADER_UNITS = (
    _pattern(r"^[^\w\n]*(?:x[ _-]?(?:axis ?)?(?:units?|mode|datakind|label)|axisunit\[\d\])[ \t\"]*[=:;,\t](.{1,60})"),
    _pattern(r"^#(?:spectro|range) ?(\(.{2,5}\))"),
)
OCEAN = _pattern(r"^[^\w\n]*begin (processed )?spectral data")
LASER = _pattern(
    r"^[^\w\n]*(?:laser|excitation|raman(?=[ _]?wave)|wl)(?:[ _]?(?:wave ?length|line))?[ _]?(?:[(\[]?nm[)\]]?)?"
    r"[\"=:;, \t]+((\d{3,4})(?:\.\d+|,(?!\2\b)\d+)?)(?!\d| ?mw)"
)
# Not "ABS", the polymer, nor "Transmission 1", a geometry that Raman has too
INFRARED_SIGNAL = _pattern(
    r"\W*((absorb[ae]nce|(?-i:Abs)|transmittance|reflectance|kubelka|log ?\(?1/r|(?<=%) ?[tr])\b|transmission\W*$)"
)
INFRARED_HEADER = _pattern(
    r"^[^\w\n]*(?:(?:data|file) ?type[^\w\n]+(?:infrared|(?:ft-?|n)?ir\b)"
    r"|y ?units[^\w\n]+(?:absorb|transm|reflect|kubelka|log ?\(?1/r|(?<=%)[tr]\b))"
)
RAMAN_HEADER = _pattern(r"^[^\w\n]*(?:data ?type|[xy] ?(?:units|label)).*raman")
NOT_RAMAN = "holds an infrared or other absorption spectrum, not a Raman spectrum"


class Signal(IntEnum):
    """How good a column is as the intensity, going by its heading."""

    AUXILIARY = 0  # Dark counts, a baseline, an error bar
    INSTRUMENT = 1  # "Reference": the instrument's beside a dark column, and otherwise perhaps a sample
    SAMPLE = 2  # Any other name, or none
    DERIVED = 3  # Smoothed or normalised, which a model does for itself
    RAW = 4
    INTENSITY = 5
    PROCESSED = 6


@lru_cache(4096)
def plain(heading: str) -> str:
    """A heading without differences of case, width or punctuation between words."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", unicodedata.normalize("NFKC", heading))
    return " ".join(heading.replace("\N{MINUS SIGN}", "-").casefold().strip("#\"' \t\ufeff").split())


@lru_cache(4096)
def words(heading: str) -> tuple[str, ...]:
    """The words of a heading, without its numbers and its bracketed unit."""
    return tuple(re.findall(r"[^\W\d]+", re.sub(r"[(\[].*|\ba\. ?u\b", "", plain(heading))))


@lru_cache(4096)
def unit_of(heading: str) -> str | None:
    """The unit of the spectral axis that a heading names, if it names one."""
    heading = plain(heading[:200])
    return next((unit for unit, pattern in UNITS if pattern.search(heading)), None)


@lru_cache(4096)
def names_axis(heading: str) -> bool:
    """Whether a cell heads a spectral axis, and is not a setting such as "Laser wavelength"."""
    return bool(unit_of(heading) or WAVE.search(plain(heading))) and not SETTING.search(plain(heading))


def heads_axis(heading: str) -> bool:
    """`names_axis`, or a bare "X" that gives no unit."""
    return names_axis(heading) or bool(BARE_AXIS.match(plain(heading)))


@lru_cache(4096)
def signal_of(heading: str) -> Signal:
    found = set(words(heading))
    if not found or not found <= GENERIC:
        return Signal.SAMPLE
    if found & DERIVED:
        return Signal.DERIVED
    if found & PROCESSED:
        return Signal.PROCESSED
    if found & (AUXILIARY | INSTRUMENT):
        if re.search(r"(?<![#\d^-])\d", heading):  # "Time 10" and "Background 2" are measurements.
            return Signal.SAMPLE
        return Signal.AUXILIARY if found & AUXILIARY else Signal.INSTRUMENT
    return Signal.RAW if found & RAW else Signal.INTENSITY if found & INTENSITY else Signal.SAMPLE


@lru_cache(4096)
def field_of(heading: str, options: ReadOptions) -> str | None:
    """Which of labels, groups, names and positions a heading introduces, if any."""
    name = plain(heading)
    for field, chosen in (("labels", options.label_column), ("groups", options.group_column)):
        if chosen and name == plain(chosen):
            return field
    if name in ("label", "labels") and not options.label_column:
        return "labels"
    if name in ("group", "groups") and not options.group_column:
        return "groups"
    if coordinate_of(heading):
        return "positions"
    return "names" if name and NAME.match(name) else None


@lru_cache(4096)
def subject_rank(heading: str) -> int | None:
    """0 for a heading such as "Patient ID", and more for finer units such as a specimen."""
    return next((rank for rank, pattern in enumerate(SUBJECTS) if pattern.match(plain(heading))), None)


def subject_column[Key](
    headings: Mapping[Key, str], options: ReadOptions, cells: Callable[[Key], Sequence[Any]]
) -> Key | None:
    """The column to group by where none is named as the group: the coarsest of patient, specimen and so on.

    Headings decide, not the number of values, since each patient's specimens may be numbered from 1.
    """
    fields = {field_of(heading, options): column for column, heading in headings.items()}
    if options.group_column or "groups" in fields:
        return None
    ranks = {c: rank for c, name in headings.items() if (rank := subject_rank(name)) is not None}
    classes = len(set(cells(fields["labels"]))) if ranks and "labels" in fields else None
    for column in sorted(ranks, key=ranks.__getitem__):
        values = cells(column)
        replicated = classes is not None and classes < len(set(values)) < len(values)
        is_filled = any(str(value).strip() for value in values)
        if column != fields.get("labels") and is_filled and (ranks[column] < len(SUBJECTS) - 1 or replicated):
            return column
    return None


def are_automatic(labels: Sequence[str], header: str, options: ReadOptions) -> bool:
    """Whether labels are an instrument's names for its measurements, such as clock times, and so no classes."""
    filled = [label for label in labels if label.strip()]
    if options.label_column or not filled:
        return False
    timed = [bool(CLOCK_TIME.search(label)) for label in filled]
    return all(timed) or (bool(INSTRUMENT_HEADER.search(header)) and (any(timed) or len(set(filled)) == len(filled)))


def is_infrared(notes: str) -> bool:
    """Whether a header says so. Software that serves both techniques may say "infrared" and "Raman intensity"."""
    return bool(INFRARED_HEADER.search(notes)) and not RAMAN_HEADER.search(notes)


def check_chosen_columns(found: Container[str | None], headings: Iterable[str], options: ReadOptions) -> None:
    """A misspelt --group-column must not quietly leave the spectra ungrouped."""
    for field, chosen in (("labels", options.label_column), ("groups", options.group_column)):
        if chosen and field not in found:
            raise RamanError(f"has no column {chosen!r} among {list(headings)[:20]}")


def coordinate_of(heading: str) -> str | None:
    found = POSITION.match(" ".join(word for word in words(heading) if word not in ("um", "μm", "mm", "s")))
    return found[1] if found else None


def unit_in_header(notes: str) -> str | None:
    for pattern in HEADER_UNITS:
        for statement in pattern.findall(notes):
            if unit := unit_of(statement) or ("cm-1" if "cm" in statement else None):
                return unit
    return "nm" if OCEAN.search(notes) else None


def laser_in_header(notes: str) -> float | None:
    """The laser's wavelength in nm, if the header gives exactly one."""
    stated = (float(number.replace(",", ".")) for number, _ in LASER.findall(notes))
    lasers = [laser for laser in stated if 200 <= laser <= 1600]
    return max(lasers, key=lambda laser: laser % 1) if lasers and max(lasers) - min(lasers) < 1 else None
