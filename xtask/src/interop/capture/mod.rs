//! `wrap` between other people's clients and servers.

mod clients;
mod conformance;
mod crashes;
pub mod main_job;
pub mod parts;

use super::Check;

pub const CHECKS: &[Check] = &[
    Check { name: "capture/main-job", long: false, run: main_job::check },
    Check { name: "capture/typescript", long: false, run: clients::typescript },
    Check { name: "capture/python", long: false, run: clients::python },
    Check { name: "capture/rmcp", long: true, run: clients::rmcp },
    Check { name: "capture/conformance", long: false, run: conformance::over_http },
    Check { name: "capture/conformance-stdio", long: true, run: conformance::over_stdio },
    Check { name: "capture/crashes", long: false, run: crashes::check },
];
