//! The signer against Tracekit's client, a failing disk, and a second user.

mod faults;
mod system_mode;
mod tracekit;

use super::Check;

pub const CHECKS: &[Check] = &[
    Check { name: "signer/tracekit-client", long: false, run: tracekit::check },
    Check { name: "signer/faults", long: false, run: faults::check },
    Check { name: "signer/system-mode", long: false, run: system_mode::check },
];
