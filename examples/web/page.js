import { Model } from "./model.js";
import { plot } from "./plot.js";
import { overlay, readSpectrum } from "./spectrum.js";

const HITS = 5;
const NAMED_CLASSES = 12;
const EXPLANATIONS = {
  ambiguous: "Too close to call between the first candidates.",
  foreign: "Unlike any of the model's materials.",
  contaminated: "Perhaps the first candidate, but with strong bands of something else.",
  no_signal: "No Raman bands stand out from the noise or fluorescence.",
  saturated: "The detector is saturated.",
  mixture: "Shares are of the signal, not of the mass.",
  range: "Too little of the model's range was measured.",
  gaps: "The Raman shifts have large gaps.",
};
const INVALID = "Flat, not finite, or outside the model's range.";

const percent = (share) => `${Math.round(100 * share)}%`;
const element = (id) => document.getElementById(id);
let model;

function say(answer, detail, status = "", reason = "") {
  element("result").className = status;
  element("answer").textContent = answer; // Never innerHTML: class and file names are users' text.
  element("detail").textContent = detail;
  element("reason").textContent = reason;
}

async function open(file) {
  for (const id of ["hits", "overlay", "raw"]) element(id).hidden = true;
  if (/\.onnx$/i.test(file.name)) {
    const previous = model;
    model = await Model.load(new Uint8Array(await file.arrayBuffer()));
    await previous?.session.release(); // The garbage collector does not free WebAssembly's memory.
    const range = model.range.map(Math.round).join(" to ");
    const classes = model.classes.length > NAMED_CLASSES ? `${model.classes.length} materials` : model.classes.join(" · ");
    element("model").textContent = `${file.name}, ${range} cm⁻¹: ${classes}`;
    return say("Ready", "Drop a spectrum.");
  }
  if (!model) throw new Error("drop the model's .onnx file first");
  const text = await file.text();
  if (/^tolerance /m.test(text)) return say(`${await model.check(text)} spectra match the reference`, file.name, "ok");

  const [shifts, intensities] = readSpectrum(text);
  plot(element("raw"), shifts, [{ name: "As measured", values: intensities }]);
  const answer = await model.identify(shifts, intensities);
  announce(answer, file.name);
  if (answer.status === "invalid") return;
  const compare = (components) => {
    const { axis, measured, curves } = overlay(model.references, shifts, intensities, components);
    const references = curves.map((values, i) => ({ name: `Reference: ${components[i].label}`, values }));
    plot(element("overlay"), axis, [{ name: "Baseline-corrected", values: measured }, ...references]);
  };
  listHits(answer, model.references && ((hit) => compare([{ ...hit, share: 1 }])));
  if (model.references) compare(answer.components.length ? answer.components : [{ ...answer.hits[0], share: 1 }]);
}

function announce({ status, cause, components, hits: [best], novelty, coverage, axisShift, unexplained }, name) {
  const verdict = cause ? `${status} (${cause})` : status;
  if (status === "invalid") return say("No answer", `${name}: ${verdict}`, "error", EXPLANATIONS[cause] ?? INVALID);
  const scores = `(confidence ${best.probability.toFixed(3)}, novelty ${novelty.toFixed(3)}) ${name}`;
  const remarks = [
    EXPLANATIONS[cause],
    status === "mixture" && `Unexplained: ${percent(unexplained)}.`,
    coverage < 0.99 && `Measured: ${percent(coverage)} of the model's range.`,
    status === "ok" && Math.abs(axisShift) >= 1 && `Axis shift: ${axisShift.toFixed(1)} cm⁻¹.`,
  ];
  const reason = remarks.filter(Boolean).join(" ");
  const parts = components.map(({ label, share }) => `${label} ${percent(share)}`).join(" + ");
  if (status === "unknown") say(verdict, `nearest to ${best.label} ${scores}`, status, reason);
  else say(status === "ok" ? components[0].label : `mixture of ${parts}`, scores, status, reason);
}

/** The most probable classes. If there is an `onChoice`, their names are buttons. */
function listHits({ hits }, onChoice) {
  const body = element("hits").tBodies[0];
  body.replaceChildren();
  for (const hit of hits.slice(0, HITS)) {
    const row = body.insertRow();
    const name = Object.assign(document.createElement(onChoice ? "button" : "span"), { textContent: hit.label });
    if (onChoice) Object.assign(name, { title: "Overlay this reference", onclick: () => onChoice(hit) });
    row.insertCell().append(name);
    for (const score of [hit.probability, hit.similarity]) row.insertCell().append(score?.toFixed(3) ?? "–");
  }
  element("hits").hidden = false;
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
