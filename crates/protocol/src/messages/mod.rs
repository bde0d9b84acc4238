//! Every request and reply. Tracekit's methods answer exactly in its shapes, since its client refuses
//! other members; `gate`, `settle` and the operator's methods are ours.

mod approvals;
mod batches;
mod calls;
mod control;
mod lookups;
mod observations;
mod reads;
mod run_lists;
mod runs;
mod shipping;
mod spine;

pub use approvals::*;
pub use batches::*;
pub use calls::*;
pub use control::*;
pub use lookups::*;
pub use observations::*;
pub use reads::*;
pub use run_lists::*;
pub use runs::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use shipping::*;
pub use spine::*;

/// Names a request's method, scope and reply, and optionally its further checks.
#[macro_export]
macro_rules! request {
    ($request:ty => $reply:ty, $method:literal, $scope:ident $(, |$this:ident| $check:block)?) => {
        impl $crate::Request for $request {
            const METHOD: &'static str = $method;
            const SCOPE: $crate::Scope = $crate::Scope::$scope;
            type Reply = $reply;

            $(fn check(&self) -> Result<(), $crate::RpcError> {
                let $this = self;
                $check
            })?
        }
    };
}

/// Where in its run the record was written.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Recorded {
    pub run_seq: u64,
}
