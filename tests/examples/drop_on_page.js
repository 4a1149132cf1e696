// node drop_on_page.js CHROMIUM FILE...   Serves this folder, drops each file, and prints what the page then shows.
import httpServer from "http-server";
import { chromium } from "playwright-core";

const [executablePath, ...paths] = process.argv.slice(2);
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
    const [answer, detail] = await page.locator("#result > div").allTextContents();
    const points = await page.evaluate(() => document.querySelector("polyline")?.points.length ?? 0);
    shown.push({ answer, detail, points });
  }
  if (faults.length) throw new Error(faults.join("\n"));
  console.log(JSON.stringify(shown));
} finally {
  await browser.close();
  server.close();
}
