// The WebAssembly verifier gives the native one's report for every case, and its other exports answer as they should.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [glue, wasm, casesFile] = process.argv.slice(2);
const { Core } = await import(`data:text/javascript,${encodeURIComponent(readFileSync(glue, "utf8"))}`);
const core = await Core.load(readFileSync(wasm));

const cases = JSON.parse(readFileSync(casesFile));
assert.ok(cases.length >= 1000);
for (const { bundle, trust, report: native } of cases) {
  const { text, ...report } = core.verify(readFileSync(bundle), { trust: readFileSync(trust) });
  assert.deepEqual(report, native, `${bundle}:\n${text}`);
}

assert.equal(core.canonicalize('{"Ａ":1,"🍎":[3.0,4e-07,-0.0,2e21]}'), '{"🍎":[3,4e-7,0,2e+21],"Ａ":1}');
assert.throws(() => core.canonicalize('{"a":1,"a":2}'), { code: "duplicate_key" });
assert.throws(() => core.canonicalize('"\ud83c"'), { code: "lone_surrogate" });
assert.equal(core.canonicalize("9007199254740995", { lossless: true }), "9007199254740995");
assert.equal(
  core.argsDigest("Bash", '{"command": "ls -la"}'),
  "sha256:b7c38435fe712f5634b07e925ba451b8281b9c1480a7df201a2855d9ab409f64",
);
