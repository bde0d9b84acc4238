//! The verifier and canonical JSON as a WebAssembly module. It imports nothing, so it can reach nothing.
//!
//! The caller writes its arguments into the buffers that [`input`] gives, calls an operation, and reads the
//! answer at [`output`]. `core.js` does that. An operation returns 1, or 0 if the answer is an error in JSON.

#![expect(unsafe_code, reason = "an export needs `no_mangle`; there is no unsafe block")]

mod operations;

use std::cell::RefCell;

use self::operations::Answer;

/// The arguments of an operation, by position. One that was not given is `None`.
type Inputs = [Option<Vec<u8>>; 3];

thread_local! {
    static INPUTS: RefCell<Inputs> = RefCell::default();
    static OUTPUT: RefCell<Vec<u8>> = RefCell::default();
}

/// Makes room for an argument of the next operation.
#[unsafe(no_mangle)]
pub extern "C" fn input(position: usize, length: usize) -> *mut u8 {
    INPUTS.with_borrow_mut(|inputs| inputs[position].insert(vec![0; length]).as_mut_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn output() -> *const u8 {
    OUTPUT.with_borrow(|output| output.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn output_length() -> usize {
    OUTPUT.with_borrow(Vec::len)
}

/// Takes a bundle, a trust file and a disclosure. Gives the report as JSON, with its `text`.
#[unsafe(no_mangle)]
pub extern "C" fn verify(strict: bool) -> bool {
    run(|[bundle, trust, disclosure]| {
        operations::verify(&bundle.unwrap_or_default(), trust.as_deref(), disclosure.as_deref(), strict)
    })
}

/// Takes a bundle. Gives its story as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn story() -> bool {
    run(|[bundle, ..]| operations::story(&bundle.unwrap_or_default()))
}

/// Takes a JSON text. Gives its canonical form.
#[unsafe(no_mangle)]
pub extern "C" fn canonicalize(lossless: bool) -> bool {
    run(|[text, ..]| operations::canonicalize(&text.unwrap_or_default(), lossless))
}

/// Takes a tool's name and its arguments as JSON. Gives the call's digest.
#[unsafe(no_mangle)]
pub extern "C" fn args_digest(lossless: bool) -> bool {
    run(|[tool, args, _]| operations::args_digest(&tool.unwrap_or_default(), &args.unwrap_or_default(), lossless))
}

/// Takes recorded text. Gives it with invisible and direction-changing characters spelled out.
#[unsafe(no_mangle)]
pub extern "C" fn printable() -> bool {
    run(|[text, ..]| {
        Ok(sealtrail_text::printable(&String::from_utf8_lossy(&text.unwrap_or_default())).as_bytes().into())
    })
}

fn run(operation: impl FnOnce(Inputs) -> Answer) -> bool {
    let answer = operation(INPUTS.take());
    let succeeded = answer.is_ok();
    OUTPUT.set(answer.unwrap_or_else(|error| error.to_string().into_bytes()));
    succeeded
}
