// What the drivers share: the tool, and the loop over the contract suite's requests.

import { createInterface } from "node:readline";
import { Client, RunHandle } from "sealtrail";

let paid;
let signerPid;

export async function pay({ eur }) {
  if (eur === 13) throw new Error("the bank is closed");
  if (eur === 66) process.kill(signerPid, "SIGKILL");
  paid.push(eur);
  return `paid ${eur}`;
}

export async function serve(turn) {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    [paid, signerPid, process.env.SEALTRAIL_HOME] = [[], request.signer_pid, request.home];
    if (request.change) request.saved = request.saved.replaceAll(`:${request.change[0]}}`, `:${request.change[1]}}`);
    try {
      const client = new Client({ signer: request.signer });
      const run = request.run ? new RunHandle(client, request.run) : await client.registerRun("payer");
      const answer = await turn(run, request);
      await client.flush();
      console.log(
        JSON.stringify({ saved: null, ...answer, paid, run: { run_id: run.runId, run_token: run.runToken } }),
      );
    } catch (error) {
      console.log(JSON.stringify({ crash: error.stack }));
    }
  }
}
