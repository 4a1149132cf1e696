import { INVALID, Model, UNKNOWN, readSpectrum } from "./model.js";

const element = (id) => document.getElementById(id);
let model;

function say(answer, detail, status = "") {
  element("result").className = status;
  element("answer").textContent = answer; // Never innerHTML: class and file names are users' text.
  element("detail").textContent = detail;
}

async function open(file) {
  element("plot").replaceChildren();
  if (/\.onnx$/i.test(file.name)) {
    const previous = model;
    model = await Model.load(new Uint8Array(await file.arrayBuffer()));
    await previous?.session.release(); // The garbage collector does not free WebAssembly's memory.
    const range = model.range.map(Math.round).join(" to ");
    element("model").textContent = `${file.name}, ${range} cm⁻¹: ${model.classes.join(" · ")}`;
    return say("Ready", "Drop a spectrum.");
  }
  if (!model) throw new Error("drop the model's .onnx file first");
  const text = await file.text();
  if (/^tolerance /m.test(text)) return say(`${await model.check(text)} spectra match the reference`, file.name, "ok");

  const [shifts, intensities] = readSpectrum(text);
  plot(shifts, intensities);
  const { probabilities, class_index: [classIndex], novelty: [novelty] } = await model.run(shifts, intensities);
  if (classIndex === INVALID) throw new Error("invalid: flat, not finite, or outside the model's range");
  const confidence = Math.max(...probabilities);
  const scores = `(confidence ${confidence.toFixed(3)}, novelty ${novelty.toFixed(3)})`;
  if (classIndex !== UNKNOWN) return say(model.classes[classIndex], `${scores} ${file.name}`, "ok");
  say("unknown", `nearest to ${model.classes[probabilities.indexOf(confidence)]} ${scores} ${file.name}`, "unknown");
}

function plot(shifts, intensities) {
  const ends = (values) => [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const [[low, high], [least, most]] = [ends(shifts), ends(intensities)];
  if (!(low < high && Number.isFinite(high - low + most - least))) return;
  const x = (shift) => 25 + (750 * (shift - low)) / (high - low);
  const y = (intensity) => 290 - (280 * (intensity - least)) / (most - least || 1);
  const draw = (tag, attributes, text) => {
    const shape = element("plot").appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    shape.textContent = text;
  };
  const decade = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((size) => size >= (high - low) / 8);
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) {
    draw("line", { x1: x(tick), x2: x(tick), y1: 0, y2: 298 });
    draw("text", { x: x(tick), y: 315 }, Number(tick.toPrecision(6)));
  }
  draw("text", { x: 400, y: 340 }, "Raman shift (cm⁻¹)");
  draw("polyline", { points: Array.from(shifts, (shift, i) => `${x(shift)},${y(intensities[i])}`).join(" ") });
}

let queue = Promise.resolve(); // Files are opened in turn, so that a plot and its label belong together.
function accept(files) {
  const modelsFirst = (a, b) => /\.onnx$/i.test(b.name) - /\.onnx$/i.test(a.name);
  for (const file of [...files].sort(modelsFirst))
    queue = queue.then(() => open(file)).catch((error) => say("No answer", `${file.name}: ${error.message}`, "error"));
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  accept(event.dataTransfer.files);
});
element("files").addEventListener("change", ({ target }) => {
  accept(target.files);
  target.value = ""; // So that the same file can be chosen again
});

const served = await fetch("model.onnx");
if (served.ok) accept([new File([await served.blob()], "model.onnx")]);
