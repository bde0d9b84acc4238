// The companion process, `sealtrail sdk`, and the way to the signer: straight to its socket, else through that process.

import type { Socket } from "node:net";
import { binaryPath } from "./binary.js";
import { childProcess } from "./builtins.js";
import { errorOf, messageOf, RPCError, SealtrailError, SignerUnavailable } from "./errors.js";
import { Pool } from "./link.js";

const ANSWER_MS = 30_000;
/** The companion has deadlines of its own, and may be indexing a large log. */
const COMPANION_MS = 3_600_000;
const LARGEST_LINE = 64 << 20;

const companions = new Map<string, Companion>();

export class Companion {
  readonly #environment: NodeJS.ProcessEnv;
  #pool?: Promise<Pool>;
  /** `null` where every request must be relayed. */
  #direct?: Pool | null;

  /** One process serves everything that has the same settings. */
  static for(signer?: string): Companion {
    const environment = { ...process.env, ...(signer && { SEALTRAIL_SIGNER: signer }) };
    const isSetting = ([name]: [string, unknown]) => /^(HOME$|SEALTRAIL_(HOME|BINARY|SIGNER))/.test(name);
    const key = JSON.stringify(Object.entries(environment).filter(isSetting));
    return companions.getOrInsertComputed(key, () => new Companion(environment));
  }

  private constructor(environment: NodeJS.ProcessEnv) {
    this.#environment = environment;
  }

  async ask<T>(method: string, params: unknown = {}): Promise<T> {
    return this.#exchange(checked(`${JSON.stringify({ sdk: method, params })}\n`));
  }

  /** Whatever goes wrong on the direct way, the companion sends the same line again, and starts the signer if need be. */
  async send<T>(line: string, waitsMs = 0): Promise<T> {
    checked(line);
    if (this.#direct === undefined) {
      const socket = await this.ask<string | null>("locate");
      this.#direct ??= socket === null ? null : new Pool(socket);
    }
    let answer: string | undefined;
    try {
      answer = await this.#direct?.exchange(line, ANSWER_MS + waitsMs, waitsMs > 0);
    } catch (error) {
      if (error instanceof SignerUnavailable) throw error;
    }
    const isFinal = answer && !(isError(answer) && JSON.parse(answer).error.retry_after_ms);
    return answer && isFinal ? decode(answer) : this.#exchange(line, waitsMs > 0);
  }

  async #exchange<T>(line: string, long = false): Promise<T> {
    this.#pool ??= this.#start();
    const answer = await (await this.#pool).exchange(line, COMPANION_MS, long).catch((cause) => {
      throw new SealtrailError(`\`sealtrail sdk\` did not answer: ${messageOf(cause)}`, { cause });
    });
    return decode(answer);
  }

  #start(): Promise<Pool> {
    const child = childProcess().spawn(binaryPath(), ["sdk"], {
      env: this.#environment,
      stdio: ["pipe", "pipe", "inherit"],
      // Otherwise Windows kills it with this process, before it has closed the runs.
      detached: process.platform === "win32",
      windowsHide: true,
    });
    return new Promise((resolve, reject) => {
      const end = (why: string) => {
        this.#pool = undefined;
        reject(new SealtrailError(`cannot run \`${child.spawnfile} sdk\`: ${why}`));
      };
      child.on("error", (error) => end(error.message));
      child.on("exit", (code, signal) => end(`it ended with ${signal ?? code}`));
      child.stdout?.once("data", (path) => {
        // It ends when this process does, because its stdin closes.
        for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref();
        resolve(new Pool(String(path).trimEnd()));
      });
    });
  }
}

function checked(line: string): string {
  if (line.length * 3 > LARGEST_LINE && Buffer.byteLength(line) > LARGEST_LINE) {
    throw new RPCError("quota_exceeded", "a request may hold at most 64 MiB");
  }
  return line;
}

function isError(answer: string): boolean {
  return answer.startsWith('{"error"');
}

function decode<T>(answer: string): T {
  const value = JSON.parse(answer);
  if (isError(answer)) throw errorOf(value.error);
  return value;
}
