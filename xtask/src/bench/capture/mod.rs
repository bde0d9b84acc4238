//! What `wrap` costs: time added to a message, start, memory, and large results.

mod calls;
mod footprint;

use super::Bench;

pub const BENCHES: &[Bench] =
    &[Bench { name: "capture/calls", run: calls::run }, Bench { name: "capture/footprint", run: footprint::run }];
