// Finds the binary that was installed with this package.

import { modules } from "./builtins.js";
import { SealtrailError } from "./errors.js";

/** `$SEALTRAIL_BINARY`, else the one in this platform's package. `PATH` is never searched. */
export function binaryPath(): string {
  const name = `@sealtrail/${process.platform}-${process.arch}`;
  try {
    const require = modules().createRequire(import.meta.url);
    return (
      process.env.SEALTRAIL_BINARY || require.resolve(`${name}/sealtrail${process.platform === "win32" ? ".exe" : ""}`)
    );
  } catch (cause) {
    throw new SealtrailError(`the binary is missing; install ${name}, or set SEALTRAIL_BINARY to its path`, { cause });
  }
}
