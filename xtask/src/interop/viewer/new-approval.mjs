// Keeps the first page open for the bench, and says when each approval named on standard input is shown.

import { createInterface } from "node:readline";
import { withBrowser } from "./browser.mjs";
import { withTab } from "./visitor.mjs";

await withBrowser((browser) =>
  withTab(browser, process.argv[2], {}, async (page) => {
    console.log("ready");
    for await (const approval of createInterface(process.stdin)) {
      await page.waitForFunction((id) => document.querySelector(`a[href$="${id}"]`), approval);
      console.log("shown");
    }
  }),
);
