// A signed-in browser tab that fails on any console error, and the checks that every page must pass.

import assert from "node:assert/strict";
import axe from "axe-core";

export async function withTab(browser, url, options, use) {
  const [context, errors] = [await browser.newContext(options), []];
  context.setDefaultTimeout(120_000);
  context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  context.on("weberror", (error) => errors.push(error.error().message));
  const page = await context.newPage();
  await page.goto(url);
  await use(page);
  await context.close();
  assert.deepEqual(errors, []);
}

export async function assertUsable(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  const findings = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  assert.deepEqual(findings, [], page.url());
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.ok(overflow <= 0, `${page.url()} is ${overflow} pixels wider than the screen`);
}
