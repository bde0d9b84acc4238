#!/usr/bin/env node
// `npx sealtrail`: runs the binary with this process's streams, signals and exit.

import { spawn } from "node:child_process";
import { binaryPath } from "./binary.js";
import { messageOf } from "./errors.js";

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

function fail(error: unknown): never {
  console.error(`error: ${messageOf(error)}`);
  process.exit(2);
}

try {
  const child = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" }).on("error", fail);
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => {
    process.exitCode = code ?? 2;
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  });
} catch (error) {
  fail(error);
}
