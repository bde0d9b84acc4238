// Connections to one local socket, each carrying one line each way at a time.

import type { Socket } from "node:net";
import { fs, net } from "./builtins.js";
import { SignerUnavailable } from "./errors.js";

/** More would only take descriptors here and threads in the signer. */
const MOST_BUSY = 64;
const GREETING_MS = 5000;

export class Pool {
  readonly #idle: Link[] = [];
  readonly #queue = new Set<() => void>();
  #busy = 0;

  constructor(readonly path: string) {}

  /** A `long` exchange, such as the wait for a person, holds up no other. */
  async exchange(line: string, timeoutMs: number, long = false): Promise<string> {
    if (long) return this.#exchange(line, timeoutMs);
    if (this.#busy < MOST_BUSY) this.#busy++;
    else await new Promise<void>((turn) => this.#queue.add(turn));
    try {
      return await this.#exchange(line, timeoutMs);
    } finally {
      const [next] = this.#queue;
      if (next && this.#queue.delete(next)) next();
      else this.#busy--;
    }
  }

  async #exchange(line: string, timeoutMs: number): Promise<string> {
    let link = this.#idle.pop();
    while (link?.socket.destroyed) link = this.#idle.pop();
    link ??= process.platform === "win32" ? await greet(this.path) : new Link(net().connect(this.path));
    const answer = await link.exchange(line, timeoutMs);
    if (this.#idle.length < MOST_BUSY) this.#idle.push(link);
    else link.socket.destroy();
    return answer;
  }
}

/** On Windows the path is a private file with a loopback port, a secret to send, and one to await. */
async function greet(path: string): Promise<Link> {
  const [port, call = "", answer] = fs().readFileSync(path, "utf8").split(" ");
  const link = new Link(net().connect({ host: "127.0.0.1", port: Number(port), noDelay: true }));
  if ((await link.exchange(call, GREETING_MS)) === answer) return link;
  link.socket.destroy();
  throw new Error("another program listens there");
}

/** Only the timer of a request keeps the process alive, never the socket. */
class Link {
  readonly socket: Socket;
  #received = "";
  #finish?: (answer: string | Error) => void;

  constructor(socket: Socket) {
    this.socket = socket.setEncoding("utf8").unref();
    this.socket.on("data", (text: string) => {
      this.#received += text;
      if (text.endsWith("\n")) this.#finish?.(this.#received);
    });
    this.socket.on("error", (error) => this.#finish?.(error));
    this.socket.on("close", () => this.#finish?.(new Error("the connection was closed")));
  }

  exchange(line: string, timeoutMs: number): Promise<string> {
    return new Promise((resolve, reject) => {
      const giveUp = () => this.socket.destroy(new SignerUnavailable("the signer did not answer in time"));
      // After a freeze or a long synchronous task, an answer that has arrived is read first.
      const timer = setTimeout(() => setImmediate(() => this.#finish === finish && giveUp()), timeoutMs);
      const finish = (answer: string | Error) => {
        clearTimeout(timer);
        this.#finish = undefined;
        this.#received = "";
        if (typeof answer === "string") resolve(answer);
        else reject(answer);
      };
      this.#finish = finish;
      this.socket.write(line);
    });
  }
}
