"""What the names of files and folders say about materials, samples and replicates."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from statistics import median

# Words for when, where or in which lot something was measured, and not for what it is.
OCCASIONS = (
    "day|date|week|month|year|session|run|batch|lot|round|series|set|part|exp|experiment|trial|visit|"
    "lab|site|unit|instrument|device|operator|train|training|test|testing|val|valid|validation|"
    "data|dataset|raw|processed|export|old|new|more|extra|other|backup|copy|library|lib|ref|reference|"
    "sample|specimen|patient|subject|donor|mouse|slide|plate|well|vial|particle|cell|"
    "rep|replicate|repeat|spot|point|pos|position|area|region|map|scan|spec|spectrum|spectra|raman|"
    "meas|measurement|acq|acquisition|capture|file|untitled|unknown|dark|blank|background"
)
OCCASION = re.compile(rf"(?:{OCCASIONS})s?", re.IGNORECASE)
NUMBERED = re.compile(r"[dprs][ _-]?\d+|\d{4}[ _.-]?\d\d.*|\d\d[ _.-]\d\d[ _.-]\d\d.*", re.IGNORECASE)  # s1, dates
WORD = re.compile(r"[^\W\d_]{2,}")
RANDOM = re.compile(r"[\da-f-]{8,}", re.IGNORECASE)

REPLICATE = re.compile(
    r"(.+?)(?:(?:[ _.-]+|(?<=\d))(?:rep|replicate|repeat|spot|point|pos|scan|meas|acq)[ _.-]?\d+| \(\d+\))",
    re.IGNORECASE,
)
NUMBER_OF_NUMBERED = re.compile(r"(.*\d)[ _-]r?\d{1,3}")  # sample3_1
COUNTER = re.compile(r"(.+)[ _-](\d+)")  # PET_1


def names_an_occasion(name: str) -> bool:
    """True for `day1`, `2024-05-01`, `patient 3`, `old` or `lab_B`, and false for `PET` or `Nylon 6`."""
    words = WORD.findall(re.sub(r"(?<=[a-z])[A-Z]$", "", name))
    return bool(NUMBERED.fullmatch(name) or (words and all(map(OCCASION.fullmatch, words))))


def name_materials(names: Collection[str]) -> bool:
    """True if most names have words of their own, as `Quartz` and `Calcite` do, and `scan_001` and `scan_002` not."""
    words = [WORD.findall(name.casefold()) or re.findall(r"[A-Z]\d+[A-Z]", name) for name in names]
    own = {
        tuple(found)
        for name, found in zip(names, words, strict=True)
        if found and not (OCCASION.fullmatch(found[0]) or names_an_occasion(name) or RANDOM.fullmatch(name))
    }
    return len(own) >= max(2, 2 / 3 * len(names))


def materials_of(stems: Iterable[str]) -> dict[str, str]:
    """The material behind each file name: the name itself, less what only counts its replicates.

    `PET_1`, `PET_2`, `PP_1`, `PP_2` count replicates. `PEG_400` and `PEG_600` do not, nor a few `PCB-1` and `PCB-2`
    among names with no number.
    """
    material = {stem: without(REPLICATE, stem) for stem in stems}
    numbers = defaultdict(set)
    for stem in material:
        if match := COUNTER.fullmatch(stem):
            numbers[match[1]].add(int(match[2]))
    runs = {name for name, found in numbers.items() if len(found) > 1 and min(found) <= 1}
    counted = {stem: name for stem in material if (name := without(COUNTER, stem)) in runs}
    return material | counted if len(runs) > 1 and len(counted) > len(material) / 2 else material


def samples_of(files: Collection[tuple[str, str]]) -> dict[str, str]:
    """The sample behind each file name, given pairs of label and name, if they are like `s1_rep2` or `sample3_1`.

    Most classes must keep several samples. In `PET_scan1` to `PET_scan50`, each file may well be another sample.
    """
    for pattern, least in ((REPLICATE, 2), (NUMBER_OF_NUMBERED, 3)):
        samples = {(label, match[1]) for label, stem in files if (match := pattern.fullmatch(stem))}
        if samples and median(Counter(label for label, _ in samples).values()) >= least:
            sample = {stem: without(pattern, stem) for _, stem in files}
            if len(set(sample.values())) < len(sample):
                return sample
    return {}


def without(ending: re.Pattern[str], name: str) -> str:
    return match[1] if (match := ending.fullmatch(name)) else name
