// `sealtrail/verify` in browsers. Bundlers recognise this form of URL, and ship the file.

import { Core } from "./core.js";
import { verifier } from "./verifier.js";

export { formatReport, type Report } from "./verifier.js";

let loaded: Core | undefined;

export const verify = verifier(async () => {
  loaded ??= await Core.load(await (await fetch(new URL("./sealtrail.wasm", import.meta.url))).arrayBuffer());
  return loaded;
});
