//! Joins signed runs and TRAIL logs into the story of any id.

pub mod audit;
pub mod compare;
pub mod context;
pub mod explain;
pub mod otel;
pub mod runs;
pub mod shipping;
