// The package's own API, against a real signer, on the oldest Node that it supports.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as sdk from "sealtrail";
import { verify } from "sealtrail/verify";

const { Client, Denied, RunHandle, Trail } = sdk;
const cli = (...words) => JSON.parse(execFileSync(sdk.binaryPath(), ["--json", ...words]));
const approve = () => cli("approvals", "approve", cli("approvals", "list").approvals[0].approval_id);
const never = () => assert.fail("it ran");

function inNewHome(name, work, config = "") {
  return test(name, async () => {
    const home = mkdtempSync(join(process.env.HOME, "h"));
    process.env.SEALTRAIL_HOME = home;
    writeFileSync(join(home, "policy.toml"), '[[rule]]\nid = "pay"\ntool = "pay"\ndecision = "ask"\n');
    writeFileSync(join(home, "config.toml"), `[signer]\n${config}`);
    await work(home).finally(() => cli("down"));
  });
}

async function eventually(probe) {
  for (let tries = 0; !(await probe()); tries++) await sleep(20, assert(tries < 1000, `never: ${probe}`));
}

await inNewHome("a call goes step by step, and its bundle verifies in WebAssembly", async (home) => {
  const client = new Client();
  const run = await client.registerRun("payer");
  assert.equal((await run.decide("c", "pay", '{"eur": 12}')).decision, "ask");
  const { approval_id } = await run.approvalRequest("c");
  assert.equal((await run.approvalConsume("c", "pay", { eur: 12 })).ok, false);
  approve();
  const resumed = new RunHandle(new Client(), { run_id: run.runId, run_token: run.runToken });
  assert.equal((await resumed.approvalWait(approval_id)).state, "approved");
  assert.equal((await resumed.approvalConsume("c", "pay", { eur: 12 }, approval_id)).ok, true);
  await resumed.complete("c", "ok", { result: "paid" });
  await resumed.close();

  const [bundle, trust] = [join(home, "run.tkb"), join(home, "trust.json")];
  cli("export", run.runId, "-o", bundle);
  cli("trust", "-o", trust);
  assert.equal((await verify(readFileSync(bundle), readFileSync(trust), { strict: true })).code, 0);
  assert.equal((await verify(readFileSync(bundle), null)).code, 2);
});

await inNewHome("an idempotency key acts once across runs, and an error leaves it unknown", async () => {
  const [client, sent] = [new Client(), []];
  const send = async (idempotencyKey, work) =>
    (await client.registerRun("poster")).call("send", {}, work, { idempotencyKey });
  for (let repeat = 0; repeat < 2; repeat++) assert.deepEqual(await send("a", () => ({ id: sent.push(1) })), { id: 1 });
  await assert.rejects(
    send("b", () => Promise.reject(new Error("timeout"))),
    /timeout/,
  );
  await assert.rejects(send("b", never), Denied);
  assert.equal(sent.length, 1);
});

await inNewHome("a held call runs once approved, and an aborted one withdraws its approval", async () => {
  const [run, abort] = [await new Client().registerRun("payer"), new AbortController()];
  const isWaiting = () => cli("approvals", "list").approvals.length === 1;
  const held = run.call("pay", { eur: 1 }, () => "paid");
  await eventually(isWaiting);
  approve();
  assert.equal(await held, "paid");
  const aborted = assert.rejects(run.call("pay", { eur: 2 }, never, { signal: abort.signal }), { name: "AbortError" });
  await eventually(isWaiting);
  await sleep(50);
  abort.abort();
  await aborted;
  assert(!isWaiting());
});

await inNewHome("the spine's records and a batch reach the story", async () => {
  const client = new Client();
  const run = await client.registerRun("writer", { artifacts: { prompt: "v7" } });
  await sdk.withRun(run, () => sleep(1).then(() => sdk.currentRun().retrieval("wiki", "refunds", ["doc-1"])));
  await run.modelEvent("openai", "m", "response", { tool_uses: [{ id: "w", name: "shell", args: {} }] });
  await client.recordEval({ run: run.runId, scenario: "tone", passed: true });
  await client.recordRollout({ release: "r1", decision: "promote", based_on: [run.runId] });
  const [told] = (await client.explain(run.runId)).runs;
  assert.deepEqual(
    [told.artifacts.prompt, told.inputs[0].documents, told.evals[0].scenario, told.rollouts[0].release],
    ["v7", ["doc-1"], "tone", "r1"],
  );
  assert.equal(told.models[0].tool_uses[0].gating, "never_gated");
  assert.equal(await client.explain("no-such-id"), null);

  const batch = await client.sealBatch("photos", ["a", "b"]);
  await batch.complete("a");
  await batch.close();
  assert.deepEqual(
    (await batch.status()).failed.map(({ item }) => item),
    ["b"],
  );
});

await inNewHome(
  "only a tool class that fails open runs without the signer, and that is signed as a gap",
  async () => {
    const client = new Client({ signer: cli("up").signer });
    const run = await client.registerRun("reader");
    cli("down");
    assert.equal(await run.call("fetch", {}, () => 1, { tool_class_hint: "http" }), 1);
    await assert.rejects(run.call("send", {}, never), sdk.SignerUnavailable);
    assert.deepEqual((await run.approvalConsume("x", "send", {})).ok, false);
    cli("up");
    await run.close();
    assert.match(JSON.stringify(await client.explain(run.runId)), /"gap"/);
  },
  'fail_modes = { default = "closed", http = "open" }',
);

await inNewHome(
  "a signer on TCP serves a client that has the token",
  async (home) => {
    writeFileSync(join(home, "token"), "dummy-token-0123456789");
    const signer = spawn(sdk.binaryPath(), ["--json", "signer", "serve"]);
    const { url } = JSON.parse(await once(signer.stdout, "data"));
    await assert.rejects(new Client({ signer: url }).registerRun("stranger"), /token/i);
    process.env.SEALTRAIL_SIGNER_TOKEN = "dummy-token-0123456789";
    const run = await new Client({ signer: url }).registerRun("remote");
    delete process.env.SEALTRAIL_SIGNER_TOKEN;
    assert.equal(await run.call("look", {}, () => 7), 7);
  },
  'listen = ["tcp://127.0.0.1:0"]\ntoken_file = "token"',
);

await inNewHome("instrument() has its run closed after a signal, unless an approval waits", async () => {
  for (const [agent, tool] of [
    ["done", "look"],
    ["waiting", "pay"],
  ]) {
    const script = `const { run } = await (await import("sealtrail")).instrument({ agent: "${agent}" });
      await run.call("${tool}", {}, () => 1, { holdMs: 0 }).catch(() => {});
      process.kill(process.pid, "SIGTERM");`;
    // The companion holds stderr until it has closed the run.
    const [, signal] = await once(spawn(process.execPath, ["--input-type=module", "-e", script]), "close");
    assert.equal(signal, "SIGTERM");
  }
  const isOpen = Object.fromEntries(cli("runs").runs.map(({ agent, state }) => [agent, state === "open"]));
  assert.deepEqual(isOpen, { waiting: true, done: false });
});

await inNewHome(
  "a run that was closed for idleness goes on in a linked one",
  async () => {
    const run = await new Client().registerRun("slow");
    const first = run.runId;
    await eventually(() => cli("runs").runs[0].state !== "open");
    assert.equal(await run.call("look", {}, () => 1), 1);
    assert.equal(cli("explain", run.runId).runs.find(({ run_id }) => run_id === run.runId).continues, first);
  },
  'close_idle_runs_after = "1s"',
);

await inNewHome("Trail writes and reads a log", async (home) => {
  const trail = new Trail(join(home, "data"));
  await trail.append("blog:post:1", "posted", "daily", { details: { platform: "chat" } });
  assert.equal((await trail.query({ content_id: "blog:" })).entries[0].details.platform, "chat");
  assert.deepEqual([await trail.isUsed("blog:post:1"), await trail.isUsed("blog:post:2")], [true, false]);
  assert.deepEqual((await trail.stats("daily")).by_action, { posted: 1 });
  await assert.rejects(trail.append("", "posted", "daily"), /content_id/);
});

await test("JSON is canonical and strict", () => {
  assert.equal(sdk.canonicalize({ b: 1e21, a: "é" }), '{"a":"é","b":1e+21}');
  assert.equal(sdk.argsDigest("pay", '{"b":1, "a":2}'), sdk.argsDigest("pay", { a: 2, b: 1 }));
  assert.throws(() => sdk.strictParse('{"a":1,"a":2}'), { code: "duplicate_key" });
});
