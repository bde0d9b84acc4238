// The types of `crates/wasm/core.js`, which `cargo xtask dist` puts beside these modules.

type Input = Uint8Array | string;

export declare class Core {
  constructor(instance: WebAssembly.Instance);
  static load(wasm: BufferSource): Promise<Core>;
  verify(bundle: Uint8Array, options: { trust?: Input | null; disclosure?: Input | null; strict?: boolean }): unknown;
  canonicalize(json: Input): string;
  argsDigest(tool: string, argsJson: Input): string;
}
