// A ramankit model on onnxruntime-web. Nothing here touches the page.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";

const UNKNOWN = -1;
const INVALID = -2;

export class Model {
  static async load(bytes) {
    const session = await ort.InferenceSession.create(bytes);
    const entries = metadata(bytes);
    if (!entries.classes || !entries.axis) throw new Error("this is not a ramankit model");
    const card = (key, ifAbsent) => (key in entries ? JSON.parse(entries[key]) : ifAbsent);
    return Object.assign(new Model(), {
      session,
      classes: card("classes"),
      axis: Float32Array.from(card("axis")),
      range: card("range"),
      averages: card("resampling", "linear") === "average",
      minCoverage: card("min_coverage", 0.9),
      statuses: card("statuses"),
      causes: card("causes"),
      references: await unpack(card("references")),
    });
  }

  /** One spectrum's answer. Only probabilities, class_index and novelty are in every model file. */
  async identify(shifts, intensities) {
    const outputs = await this.run(shifts, intensities);
    const [classIndex] = outputs.class_index;
    const verdict = { [UNKNOWN]: "unknown", [INVALID]: "invalid" }[classIndex] ?? "ok";
    const hits = this.classes.map((label, index) => ({
      index,
      label,
      probability: outputs.probabilities[index],
      similarity: outputs.similarities?.[index],
      share: outputs.shares?.[index] ?? Number(index === classIndex),
    }));
    return {
      status: outputs.status ? this.statuses[outputs.status[0]] : verdict,
      cause: outputs.cause ? this.causes[outputs.cause[0]] : "",
      components: hits.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share),
      hits: hits.sort((a, b) => b.probability - a.probability || (b.similarity ?? 0) - (a.similarity ?? 0)),
      novelty: outputs.novelty[0],
      coverage: outputs.coverage?.[0],
      axisShift: outputs.axis_shift?.[0],
      unexplained: outputs.unexplained?.[0],
    };
  }

  /** The outputs for raw spectra, stored one after another. Each has a value for every shift in `axis`. */
  async run(axis, spectra) {
    const inputs = {};
    if (this.session.inputNames.includes("axis")) inputs.axis = new ort.Tensor(axis);
    else if (String(axis) !== String(this.axis)) [axis, spectra] = [this.axis, this.#resample(axis, spectra)];
    inputs.spectra = new ort.Tensor(spectra, [spectra.length / axis.length, axis.length]);
    const outputs = Object.entries(await this.session.run(inputs)); // class_index comes as BigInt.
    return Object.fromEntries(outputs.map(([name, tensor]) => [name, Array.from(tensor.data, Number)]));
  }

  /** Throws unless the outputs are those in the text of a reference file. Returns the number of spectra. */
  async check(text) {
    const lines = text.split(/\r?\n/).map((line) => line.split(" "));
    const reference = Object.fromEntries(lines.map(([name, ...values]) => [name, Float32Array.from(values)]));
    for (const [name, output] of Object.entries(await this.run(reference.axis, reference.spectra))) {
      const close = (value, i) => Math.abs(value - reference[name][i]) <= reference.tolerance[0];
      if (output.length !== reference[name]?.length || !output.every(close))
        throw new Error(`${name} differs from the reference`);
    }
    return reference.class_index.length;
  }

  #resample(axis, row) {
    if (axis[0] > axis.at(-1)) [axis, row] = [axis.toReversed(), row.toReversed()];
    const [low, high] = this.range;
    if (Math.min(axis.at(-1), high) - Math.max(axis[0], low) < this.minCoverage * (high - low))
      throw new Error(`invalid (range): spans less than ${Math.round(100 * this.minCoverage)}% of the model's range`);
    if (!axis.subarray(1).every((shift, i) => axis[i] < shift && shift <= axis[i] + 30))
      throw new Error("the shifts overlap or have a gap; export the model with --axis input");
    // A shift as a fractional pixel number
    const place = (shift) => {
      const right = axis.findIndex((other) => other >= shift);
      if (right <= 0) return right < 0 ? axis.length - 1 : 0; // Beyond either end
      return right - (axis[right] - shift) / (axis[right] - axis[right - 1]);
    };
    // Each point is the mean over a window of pixels. A window of one pixel is linear interpolation.
    return this.axis.map((shift, i) => {
      const centre = place(shift);
      const toBorder = (neighbour = shift) => Math.abs(place((shift + neighbour) / 2) - centre);
      const room = this.averages ? 2 * Math.min(toBorder(this.axis[i - 1]), toBorder(this.axis[i + 1])) : 0;
      const width = Math.max(1, Math.min(room, 2 * room - 2, 256));
      const reach = (width + 1) / 2;
      const end = Math.min(centre + reach, row.length);
      let sum = 0;
      for (let pixel = Math.max(Math.floor(centre - reach + 1), 0); pixel < end; pixel++)
        sum += row[pixel] * Math.min(reach - Math.abs(pixel - centre), 1);
      return sum / width;
    });
  }
}

/** The references that the metadata holds for drawing, if any. Each byte is 255 times the root of a height. */
async function unpack(packed) {
  if (!packed) return null;
  const { axis, classes, values } = packed;
  const zipped = new Blob([Uint8Array.from(atob(values), (letter) => letter.charCodeAt(0))]);
  const levels = await new Response(zipped.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const row = (n) => Array.from(new Uint8Array(levels, n * axis.length, axis.length), (level) => (level / 255) ** 2);
  return { axis, of: (classIndex) => [...classes.keys()].filter((n) => classes[n] === classIndex).map(row) };
}

/** onnxruntime-web does not expose metadata_props, which is field 14 of the file's protocol buffer. */
function metadata(bytes) {
  const entries = fields(bytes).filter(([number]) => number === 14);
  const keyAndValue = ([, entry]) => fields(entry).map(([, text]) => new TextDecoder().decode(text));
  return Object.fromEntries(entries.map(keyAndValue));
}

/** The numbers and contents of a message's length-delimited fields. A model's other fields are all varints. */
function fields(bytes) {
  const found = [];
  let at = 0;
  const varint = () => (bytes[at] & 128 ? (bytes[at++] & 127) + 128 * varint() : bytes[at++]);
  while (at < bytes.length) {
    const [tag, length] = [varint(), varint()];
    if (tag % 8 === 2) found.push([tag >> 3, bytes.subarray(at, (at += length))]);
  }
  return found;
}
