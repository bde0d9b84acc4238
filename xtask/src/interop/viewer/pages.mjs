// Every page passes axe and fits the screen, in light and dark, on a laptop and on a phone.

import { withBrowser } from "./browser.mjs";
import { assertUsable, withTab } from "./visitor.mjs";

const [plan, screenshots] = process.argv.slice(2);
const looks = [
  [1440, "light"],
  [390, "dark"],
  [1440, "dark"],
  [390, "light"],
];

await withBrowser(async (browser) => {
  for (const [width, colorScheme] of looks.slice(0, screenshots ? 4 : 2)) {
    for (const [site, url, paths] of JSON.parse(plan)) {
      await withTab(browser, url, { colorScheme, viewport: { width, height: 900 } }, async (page) => {
        for (const [name, path] of paths) {
          await page.goto(new URL(path, url).href);
          if (screenshots) {
            await page.screenshot({
              path: `${screenshots}/${site || name}-${width}-${colorScheme}.png`,
              fullPage: true,
            });
          }
          await page.evaluate(() => {
            for (const details of [...document.querySelectorAll("details")].slice(0, 4)) details.open = true;
          });
          await assertUsable(page);
        }
      });
    }
  }
});
