// node drop_on_page.js CHROMIUM FILE...   Serves this folder, drops each file, and prints what the page then shows.
// With SCREENSHOTS=FOLDER, it also saves a picture of each state.
import httpServer from "http-server";
import { chromium } from "playwright-core";

const [executablePath, ...paths] = process.argv.slice(2);
const screenshots = process.env.SCREENSHOTS;
const { server } = httpServer.createServer({ root: "." });
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const origin = `http://127.0.0.1:${server.address().port}/`;

const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
const browser = await chromium.launch({ executablePath, args: [...quiet, "--no-first-run"] });
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(`asked for ${request.url()}`));
  await page.goto(origin, { waitUntil: "networkidle" });

  // An input of the test's own turns paths into files.
  const picker = await page.evaluateHandle(() =>
    document.body.appendChild(Object.assign(document.createElement("input"), { type: "file" })),
  );
  const shown = [];
  for (const path of paths) {
    await picker.setInputFiles(path);
    await picker.evaluate(({ files }) => {
      document.getElementById("answer").textContent = "";
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(files[0]);
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    });
    await page.locator("#answer:not(:empty)").waitFor();
    const [answer, detail, reason] = await page.locator("#result > div").allTextContents();
    const drawn = await page.evaluate(() => {
      const visible = (id, selector) => [...document.querySelectorAll(`#${id}:not([hidden]) ${selector}`)];
      return {
        points: visible("raw", "polyline")[0]?.points.length ?? 0,
        hits: visible("hits", "tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
        legend: visible("overlay", "span").map((name) => name.textContent),
        curves: visible("overlay", "polyline").map((curve) => Array.from(curve.points, ({ y }) => y)),
      };
    });
    shown.push({ answer, detail, reason, ...drawn });
    if (screenshots) await page.screenshot({ path: `${screenshots}/${shown.length}.png`, fullPage: true });
  }
  if (faults.length) throw new Error(faults.join("\n"));
  console.log(JSON.stringify(shown));
} finally {
  await browser.close();
  server.close();
}
