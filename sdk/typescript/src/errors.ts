// What the SDK throws, and how it warns.

import type { Ruling } from "./protocol.js";

export class SealtrailError extends Error {
  override name = this.constructor.name;
}

/** The signer refused the request. No fail mode opens that. */
export class RPCError extends SealtrailError {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The signer cannot be reached. */
export class SignerUnavailable extends SealtrailError {}

/** The signer does not speak this SDK's version of the RPC. */
export class Incompatible extends SealtrailError {}

/** The call did not run. The message is written for the model. */
export class Denied extends SealtrailError {
  constructor(
    message: string,
    /** Absent if the signer gave no decision. While a person has yet to answer, its `decision` is `ask`. */
    readonly ruling?: Ruling,
  ) {
    super(message);
  }
}

export function errorOf({ code, message }: { code: string | null; message: string }): SealtrailError {
  if (code === "unreachable") return new SignerUnavailable(message);
  if (code === "incompatible") return new Incompatible(message);
  return code ? new RPCError(code, message) : new SealtrailError(message);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof RPCError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function warn(message: string): void {
  process.emitWarning(message, "SealtrailWarning");
}

/** For recording, which must never change a result. */
export async function orWarn<T>(what: string, record: () => Promise<T>): Promise<T | undefined> {
  try {
    return await record();
  } catch (error) {
    warn(`${what} was not recorded: ${messageOf(error)}`);
    return undefined;
  }
}
