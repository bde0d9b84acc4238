// The verifier's interface, the same in Node and in browsers.

import type { Core } from "./core.js";

/** As `sealtrail verify --json` prints it, with the `text` that it prints otherwise. */
export interface Report {
  exit_code: number;
  integrity: string;
  assurance: string;
  meaning: string;
  failures: string[];
  warnings: string[];
  checks: Array<{ check: string; status: string; detail: string; problems: string[] }>;
  text: string;
}

/** Without a trust file, every other check runs, and the bundle is never `VERIFIED`. */
export type Verify = (
  bundle: Uint8Array,
  trust: Uint8Array | string | null,
  options?: { strict?: boolean; disclosure?: Uint8Array | string },
) => Promise<{ report: Report; code: number }>;

export function verifier(core: () => Core | Promise<Core>): Verify {
  return async (bundle, trust, options) => {
    const report = (await core()).verify(bundle, { ...options, trust }) as Report;
    return { report, code: report.exit_code };
  };
}

export function formatReport(report: Report): string {
  return report.text;
}
