"""Results as rows of cells under a heading, alike for CSV, the terminal and workbooks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ramankit.infer.checks import Check
from ramankit.infer.particles import Particle
from ramankit.infer.predictions import Match, Prediction
from ramankit.infer.verdicts import By, Verdict

Row = Sequence[object]

MOST_LABELS = 100  # With more, they share one column.
NO_LABEL = ("mixture", "unknown", "no_signal", "invalid")


def spectrum_heading(checked: bool) -> Row:
    return (
        *("source", "index", "status", "label", "best_match", "confidence", "novelty", "reason", "name", "x", "y", "z"),
        *("cause", "components", "shares", "matches", "coverage", "axis_shift", "group", "unexplained"),
        *["check"] * checked,
    )


def spectrum_row(
    p: Prediction, check: Check | None, text: Callable[[str], str], number: Callable[[float | None, int], object]
) -> Row:
    """`text` makes the user's text safe, and `number` rounds to so many decimals."""
    return (
        *(text(p.source), p.index, p.status, text(p.label), text(p.best_match)),
        *(number(p.confidence, 6), number(p.novelty, 6), text((check or p).reason), text(p.name)),
        *(*p.position, "", "", "")[:3],
        p.cause,
        text("+".join([part.label for part in p.components])),
        "+".join([f"{part.share:.3g}" for part in p.components]),
        text("; ".join(map(_hit, p.matches))),
        *(number(p.coverage, 3), number(p.axis_shift, 1), text(p.group), number(p.unexplained, 3)),
        *([check.result] if check else ()),
    )


def verdict_rows(verdicts: Sequence[Verdict], by: By, brief: bool = False) -> Iterator[Row]:
    """With a column of counts for each label, and of particles for each material; if `brief`, all counts in one."""
    labels = sorted({label for verdict in verdicts for label in verdict.counts})
    materials = sorted({particle.material for verdict in verdicts for particle in verdict.particles or ()})
    joined = brief or max(len(labels), len(materials)) > MOST_LABELS
    maps = not brief and any(verdict.particles is not None for verdict in verdicts)
    checked = any(verdict.check for verdict in verdicts)

    heading = [by, "spectra", *["check"] * checked, "status", "label", "best_match", "confidence"]
    heading += ["counts"] if joined else [*(f"n({label})" for label in labels), *NO_LABEL]
    if maps:
        heading += [
            "particles",
            *(f"{what}({name})" for what in ("particles", "area") * (not joined) for name in materials),
        ]
    yield *heading, "reason"
    for v in verdicts:
        row = [v.name, v.spectra, *[v.check] * checked, v.status, v.label, v.best_match, v.confidence]
        others = {name: getattr(v, name) for name in NO_LABEL}
        if joined:
            row.append(", ".join(f"{name} {count}" for name, count in (*v.counts.items(), *others.items()) if count))
        else:
            row += [*(v.counts.get(label, 0) for label in labels), *others.values()]
        if maps:
            found, named = _by_material(v.particles or ()), () if joined else materials
            numbers = [len(v.particles or ()), *(len(found[name]) for name in named)]
            areas = [sum(particle.area for particle in found[name]) for name in named]
            row += [None if v.particles is None else value for value in (*numbers, *areas)]
        yield *row, v.reason


def particle_count_rows(verdicts: Sequence[Verdict], by: By) -> Iterator[Row]:
    yield by, "material", "particles", "total_area", "min_diameter", "median_diameter", "max_diameter"
    for verdict in verdicts:
        if verdict.particles == []:
            yield verdict.name, "", 0, 0, None, None, None
        for material, found in sorted(_by_material(verdict.particles or ()).items(), key=lambda item: -len(item[1])):
            sizes, area = [particle.diameter for particle in found], sum(particle.area for particle in found)
            yield verdict.name, material, len(found), area, min(sizes), float(np.median(sizes)), max(sizes)


def particle_rows(particles: Sequence[Particle]) -> Iterator[Row]:
    yield "source", "particle", *Particle._fields[1:]
    numbers = Counter[str]()
    for particle in particles:
        numbers[particle.source] += 1
        yield particle.source, numbers[particle.source], *particle[1:]


def _by_material(particles: Sequence[Particle]) -> dict[str, list[Particle]]:
    found = defaultdict(list)
    for particle in particles:
        found[particle.material].append(particle)
    return found


def _hit(match: Match) -> str:
    """As in `PE (0.912, 0.985)`: the probability, then any similarity."""
    numbers = (f"{value:.3f}" for value in (match.probability, match.similarity) if value is not None)
    return f"{match.label} ({', '.join(numbers)})"
