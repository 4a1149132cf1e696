// Curves against Raman shift, in a figure that holds a caption and an SVG element of 800 by 350.

/** `curves` are { name, values }. The style sheet colours them in turn. */
export function plot(figure, shifts, curves) {
  const [caption, svg] = figure.children;
  svg.replaceChildren();
  const ends = (values) => [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), pick()));
  const [[low, high], [least, most]] = [ends(shifts), ends(curves.flatMap(({ values }) => ends(values)))];
  if (!(low < high && Number.isFinite(high - low + most - least))) return;
  const x = (shift) => 25 + (750 * (shift - low)) / (high - low);
  const y = (intensity) => 290 - (280 * (intensity - least)) / (most - least || 1);
  const draw = (tag, attributes, text) => {
    const shape = svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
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
  curves.forEach(({ values }, number) => {
    const points = Array.from(shifts, (shift, i) => `${x(shift)},${y(values[i])}`).join(" ");
    draw("polyline", { points, class: `curve${number}` });
  });
  figure.hidden = false;
  caption.replaceChildren(
    ...curves.map(({ name }, number) =>
      Object.assign(document.createElement("span"), { className: `curve${number}`, textContent: name }),
    ),
  );
}
