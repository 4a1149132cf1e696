// A spectrum from text, and its overlay on a model's references. Nothing here decides an answer.

const BASELINE_REACH = 90; // cm-1. Anything much broader is taken for background.

/** Lines that do not start with a number are headings. Beside a semicolon or a tab, a comma is a decimal mark. */
export function readSpectrum(text) {
  const points = text
    .split(/[\r\n]+/)
    .filter((line) => /^\s*[-+.]?\d/.test(line))
    .map((line) => (/[;\t]/.test(line) ? line.replaceAll(",", ".") : line).match(/[^\s,;]+/g));
  if (!points.length || points.some((point) => point.length !== 2))
    throw new Error("expected two columns, Raman shift and intensity");
  return [0, 1].map((column) => Float32Array.from(points, (point) => point[column]));
}

/**
 * The baseline-corrected spectrum, and for each of `components` ({ index, share }) its most similar reference.
 * The references are scaled to their shares, and together to the spectrum.
 */
export function overlay(references, shifts, intensities, components) {
  const [points, means] = binned(references.axis, shifts, intensities);
  const axis = points.map((point) => references.axis[point]);
  const measured = withoutBaseline(axis, means);
  const curves = components.map(({ index, share }) => {
    const candidates = references.of(index).map((row) => points.map((point) => row[point]));
    const [best = measured.map(() => 0)] = candidates.sort((a, b) => cosine(b, measured) - cosine(a, measured));
    const area = sum(best) || 1;
    return best.map((height) => (height * share) / area);
  });
  const total = measured.map((_, i) => sum(curves.map((curve) => curve[i])));
  const scale = Math.max(...measured) / (Math.max(...total) || 1);
  return { axis, measured, curves: curves.map((curve) => curve.map((height) => height * scale)) };
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
const cosine = (a, b) => dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);

/** The points of `axis` that have a pixel nearest to them, and the mean intensity of those pixels. */
function binned(axis, shifts, intensities) {
  const bins = axis.map(() => []);
  shifts.forEach((shift, pixel) => {
    const right = axis.findIndex((other) => other >= shift);
    if (right > 0) bins[axis[right] - shift < shift - axis[right - 1] ? right : right - 1].push(intensities[pixel]);
  });
  const points = [...bins.keys()].filter((point) => bins[point].length);
  return [points, points.map((point) => sum(bins[point]) / bins[point].length)];
}

/** SNIP: each point is clipped to the mean of two neighbours, from far ones to near ones. */
function withoutBaseline(axis, values) {
  let baseline = values;
  for (let reach = Math.round((BASELINE_REACH * axis.length) / (axis.at(-1) - axis[0])); reach > 0; reach--)
    baseline = baseline.map((value, i, all) => {
      const near = Math.min(reach, i, all.length - 1 - i);
      return Math.min(value, (all[i - near] + all[i + near]) / 2);
    });
  return values.map((value, i) => value - baseline[i]);
}
