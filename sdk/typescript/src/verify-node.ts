// `sealtrail/verify` in Node.

import { core } from "./canonical.js";
import { verifier } from "./verifier.js";

export { formatReport, type Report } from "./verifier.js";

export const verify = verifier(core);
