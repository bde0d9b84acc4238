//! `sealtrail wrap`, with the test as both the client and the server.

mod approvals;
mod gate;
mod http;
mod listening;
mod logging;
mod once;
mod process;
mod relay;
mod rig;
mod rounds;
