// verify.html tells a good bundle from a changed one, shows the story as text, and makes no request.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { verdict, withPage } from "./browser.mjs";

const [file, samples] = process.argv.slice(2);

await withPage(file, async (page, requests) => {
  await page.setInputFiles("#bundle", `${samples}/run.tkb`);
  await verdict(page, /^UNVERIFIABLE/);
  await page.setInputFiles("#trust", `${samples}/run.json`);
  await page.setInputFiles("#disclosure", `${samples}/disclosure.json`);
  await verdict(page, /^VERIFIED$/);
  assert.match(await page.innerText("#verdict"), /Assurance: witnessed/);
  assert.match(await page.innerText("#checks"), /\[PASS\] disclosure: 460 items/);

  await page.click("#more");
  await page.locator("#timeline tr").nth(229).waitFor();
  assert.match(await page.innerText("#runs"), /<img src="x" onerror="document.title=1">\\u\{202e\}/);
  assert.equal(await page.locator("img").count(), 0);

  const bytes = [...readFileSync(`${samples}/changed.tkb`)];
  const dataTransfer = await page.evaluateHandle((bytes) => {
    const dropped = new DataTransfer();
    dropped.items.add(new File([new Uint8Array(bytes)], "changed.zip"));
    return dropped;
  }, bytes);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await verdict(page, /^FAILED$/);
  assert.match(await page.innerText("#verdict"), /tool\.result, run_seq 2 .* changed after it was signed/);
  assert.ok(await page.isHidden("#story"));
  assert.deepEqual(
    requests.filter((url) => !url.startsWith("blob:")),
    [],
  );

  // Without the policy, this address would load: it needs no network.
  await assert.rejects(page.evaluate(() => fetch("data:,x")));
});
