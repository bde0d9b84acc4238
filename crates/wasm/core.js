// Calls the WebAssembly module: bytes in, bytes out. Every check is in the module.

/** @typedef {Uint8Array | string} Input */

export class Core {
  #exports;

  /** @param {WebAssembly.Instance} instance */
  constructor(instance) {
    this.#exports = instance.exports;
  }

  /** @param {BufferSource} wasm */
  static async load(wasm) {
    return new Core((await WebAssembly.instantiate(wasm)).instance);
  }

  /**
   * The report of `sealtrail verify --json`, and its `text`. A bad bundle gives a report, not an exception.
   * @param {Uint8Array} bundle
   * @param {{trust?: Input | null, disclosure?: Input | null, strict?: boolean}} options
   */
  verify(bundle, { trust, disclosure, strict = false } = {}) {
    return JSON.parse(this.#call("verify", [bundle, trust, disclosure], strict));
  }

  /**
   * The story of a bundle in which no check fails. Its text is raw: pass it through `printable` to show it.
   * @param {Uint8Array} bundle
   */
  story(bundle) {
    return JSON.parse(this.#call("story", [bundle]));
  }

  /**
   * RFC 8785. Throws an error with a `code`, such as `duplicate_key`, for JSON that is not strict.
   * @param {Input} json
   */
  canonicalize(json, { lossless = false } = {}) {
    return this.#call("canonicalize", [json], lossless);
  }

  /**
   * @param {string} tool
   * @param {Input} argsJson
   */
  argsDigest(tool, argsJson, { lossless = false } = {}) {
    return this.#call("args_digest", [tool, argsJson], lossless);
  }

  /** @param {string} text */
  printable(text) {
    return this.#call("printable", [text]);
  }

  #call(operation, inputs, flag = false) {
    const { memory, input, output, output_length } = this.#exports;
    inputs.forEach((given, position) => {
      if (given == null) return;
      const bytes = typeof given === "string" ? encode(given) : given;
      // Making room may move the memory, so it is looked at afterwards.
      const address = input(position, bytes.length) >>> 0;
      new Uint8Array(memory.buffer, address, bytes.length).set(bytes);
    });
    const succeeded = this.#exports[operation](flag);
    const answer = new TextDecoder().decode(new Uint8Array(memory.buffer, output() >>> 0, output_length() >>> 0));
    if (succeeded) return answer;
    const { code, message } = JSON.parse(answer);
    throw Object.assign(new Error(message), { code });
  }
}

/** UTF-8 has no half of a surrogate pair. Spelled as its JSON escape, it reaches the module unchanged. */
function encode(text) {
  return new TextEncoder().encode(text.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`));
}
