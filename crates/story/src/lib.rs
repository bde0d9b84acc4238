//! Joins signed runs and TRAIL logs into the story of any id.

pub mod context;
pub mod otel;
