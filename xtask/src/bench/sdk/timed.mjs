// Prints the median seconds of one job.

import assert from "node:assert";
import { readFileSync } from "node:fs";

async function median(work) {
  const samples = [];
  for (let number = 0; number < 1000; number++) {
    const started = performance.now();
    await work(number);
    samples.push(performance.now() - started);
  }
  return samples.toSorted((one, other) => one - other)[500];
}

const started = performance.now();
const { Trail, instrument } = await import("sealtrail");
const jobs = {
  import: () => performance.now() - started,
  async call() {
    const { run } = await instrument({ agent: "bench" });
    return median((order) => run.call("lookup", { order }, async () => "found"));
  },
  async lookup() {
    const [{ content_id }, trail] = [JSON.parse(readFileSync("logs/probes.json")), new Trail("logs/all")];
    assert((await trail.query({ content_id })).total > 0);
    return median(() => trail.query({ content_id }));
  },
};
console.log((await jobs[process.argv[2]]()) / 1000);
