// Starts Chromium. For verify.html, it opens the file and notes every request that it makes.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

export async function withBrowser(use) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: QUIET });
  try {
    await use(browser);
  } finally {
    await browser.close();
  }
}

export function withPage(file, use) {
  return withBrowser(async (browser) => {
    const [context, url, requests] = [await browser.newContext(), pathToFileURL(file).href, []];
    context.on("request", (request) => request.url() !== url && requests.push(request.url()));
    context.setDefaultTimeout(120_000);
    const page = await context.newPage();
    await page.goto(url);
    await use(page, requests);
  });
}

export const verdict = (page, text) => page.locator("#verdict h2", { hasText: text }).waitFor();
