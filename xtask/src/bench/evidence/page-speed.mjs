// Times verify.html on one bundle, and the longest time for which its thread does not answer.

import { verdict, withPage } from "./browser.mjs";

const [file, bundle, trust] = process.argv.slice(2);

await withPage(file, async (page) => {
  await page.setInputFiles("#trust", trust);
  await page.evaluate(() => {
    let last = performance.now();
    window.longestPause = 0;
    setInterval(() => {
      window.longestPause = Math.max(window.longestPause, performance.now() - last);
      last = performance.now();
    }, 10);
  });
  const started = performance.now();
  const elapsed = () => (performance.now() - started) / 1000;
  await page.setInputFiles("#bundle", bundle);
  await verdict(page, /^VERIFIED$/);
  const toVerdict = elapsed();
  await page.locator("#timeline tr").first().waitFor();
  const toStory = elapsed();
  const pause = (await page.evaluate(() => window.longestPause)) / 1000;
  console.log(JSON.stringify({ verdict: toVerdict, story: toStory, pause }));
});
