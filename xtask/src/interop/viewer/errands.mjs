// A person finds a story by keyboard, approves a call that a real proxy holds, and downloads a bundle that verifies.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { withBrowser } from "./browser.mjs";
import { assertUsable, withTab } from "./visitor.mjs";

const [url, binary] = process.argv.slice(2);
const sealtrail = (...args) => JSON.parse(execFileSync(binary, ["--json", ...args], { encoding: "utf8" }));

const wrap = ["wrap", "--name", "blog", "--hold", "300", "--", binary, "demo-server", "blog"];
const proxy = spawn(binary, wrap, { stdio: ["pipe", "pipe", "inherit"] });
const replies = createInterface(proxy.stdout)[Symbol.asyncIterator]();
const send = (message) => proxy.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const reply = async () => JSON.parse((await replies.next()).value).result;
const publish = (id, title) => send({ id, method: "tools/call", params: { name: "publish", arguments: { title } } });

const clientInfo = { name: "agent", version: "1" };
send({ id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } });
await reply();
send({ method: "notifications/initialized" });

async function findAStory(page) {
  assert.equal(new URL(page.url()).search, "");
  await page.keyboard.press("/");
  await page.keyboard.type("gallery:photo:1042");
  await page.keyboard.press("Enter");
  await page.waitForURL("**/explain/gallery:photo:1042");
  assert.match(await page.innerText("#answer"), /Posted to chat and blog.*prompt-injection failed/s);
  await page.locator("#pipeline a", { hasText: "write_file" }).press("Enter");
  await page.locator(":target summary").press("Enter");
  assert.match(await page.innerText(":target details"), /"path": "~\/\.ssh\/authorized_keys"/);
  await assertUsable(page);
}

async function approve(page) {
  await page.getByRole("link", { name: "Sealtrail" }).click();
  await page.getByRole("searchbox").fill("half typed");
  publish(2, "Dawn\u202e<img src=x>");
  const waiting = page.locator("#attention").getByRole("link", { name: "mcp:blog/publish" });
  await waiting.waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "half typed");
  assert.match(await page.title(), /^\(1\)/);
  await waiting.click();
  assert.match(await page.innerText("#arguments pre"), /"Dawn\\u\{202e\}<img src=x>"/);
  await assertUsable(page);
  await page.getByLabel("Reason").fill("I read it.");
  await page.getByRole("button", { name: "Approve" }).press("Enter");
  assert.equal((await reply()).structuredContent.id, "harbour-at-dawn");
  await page.getByText("Approved, and the call ran.").waitFor();
}

async function reject(page) {
  await page.getByRole("link", { name: "Approvals" }).click();
  publish(3, "Dusk");
  await page.getByRole("link", { name: "Review" }).click();
  await page.getByLabel("Reason").fill("Wrong photo.");
  await page.getByRole("button", { name: "Reject" }).click();
  assert.match(JSON.stringify(await reply()), /Wrong photo\./);
}

async function download(page) {
  proxy.stdin.end();
  await once(proxy, "exit");
  await page.getByRole("link", { name: "Its story" }).click();
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download the bundle" }).click();
  const file = await downloading;
  assert.match(file.suggestedFilename(), /^run-\w+\.tkb$/);
  sealtrail("trust", "-o", "trust.json");
  assert.equal(sealtrail("verify", await file.path(), "--trust", "trust.json").integrity, "VERIFIED");
}

try {
  await withBrowser((browser) =>
    withTab(browser, url, {}, async (page) => {
      for (const errand of [findAStory, approve, reject, download]) await errand(page);
    }),
  );
} finally {
  proxy.kill();
}
