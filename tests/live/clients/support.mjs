// What the scripts share. Each runs in a scratch project, with RALPH, CHROMIUM and NODE_PATH set.
// If PAGE names the page's folder, its scripts and styles are read from there, so a change to them needs no build.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;

export const require = createRequire(import.meta.url);
export const read = (path) => readFileSync(path, "utf8");

export function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function commit() {
  for (const command of ["init -q", "add -A", "commit -qm Start"]) execFileSync("git", command.split(" "));
}

/** A flow named `name` under .ralph-flow, with one loop, `work`, that the script agent plays. */
export function scriptedFlow(name, items, steps, keys = {}) {
  const work = { prompt: "prompt.md", tracker: "tasks.md", ...keys.loop };
  const flow = { version: 2, agent: { cli: "script", script: "script.yaml" }, limits: keys.limits, loops: { work } };
  write(`.ralph-flow/${name}/ralphflow.yaml`, JSON.stringify(flow, null, 2));
  write(`.ralph-flow/${name}/script.yaml`, JSON.stringify({ steps }));
  write(`.ralph-flow/${name}/prompt.md`, "Do the work.\n");
  write(`.ralph-flow/${name}/tasks.md`, items.map((item) => `- [ ] ${item}\n`).join(""));
}

/** Starts ralph, which ends with this script at the latest. */
export function ralph(...args) {
  const child = spawn(process.env.RALPH, args, { stdio: ["ignore", "pipe", "inherit"] });
  process.on("exit", () => child.kill());
  return child;
}

export async function dashboard(...flags) {
  const child = ralph("dashboard", ...flags);
  const [printed] = await once(child.stdout, "data");
  return { child, url: /http\S+/.exec(printed)[0] };
}

export async function eventually(what, holds) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `timed out waiting until ${what}`);
    await sleep(50);
  }
}

/** Plays `scene` and ends the script. Any error in the console, or request to another server, fails it. */
export async function inBrowser(url, scene, { expected = /^$/ } = {}) {
  const browser = await require("playwright-core").chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    env: { HOME: process.env.HOME, PATH: "/usr/bin:/bin" },
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce" });
  const errors = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (line) => line.type() === "error" && !expected.test(line.text()) && errors.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && errors.push(request.url()));
  if (process.env.PAGE) await serveFrom(process.env.PAGE, page);
  try {
    await page.goto(url);
    await scene(page, helpers(page));
    assert.deepEqual(errors, []);
  } catch (error) {
    console.error(error, errors, await page.locator("body").innerText());
    process.exitCode = 1;
  }
  await browser.close();
  process.exit();
}

function serveFrom(folder, page) {
  return page.route(
    (url) => /\.(js|css)$/.test(url.pathname) && !url.pathname.startsWith("/api/"),
    (route) => route.fulfill({ path: folder + new URL(route.request().url()).pathname }),
  );
}

function helpers(page) {
  const dialog = page.getByRole("dialog");
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  return {
    dialog,
    press,
    panel: page.getByRole("complementary", { name: "Item" }),
    sees: (text, within = page) => within.getByText(text).first().waitFor(),
    follow: (name, within = page) => within.getByRole("link", { name }).first().click(),
    stands: (label) => page.locator(".head .badge", { hasText: label }).waitFor(),
    /** Fills in the dialog by its labels, sends it, and waits until it has closed. */
    async submit(verb, fields = {}) {
      for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(text);
      await press(verb, dialog);
      await dialog.waitFor({ state: "detached" });
    },
  };
}
