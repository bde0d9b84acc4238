//! A fleet's store. PostgreSQL does all the coordination: a row lock for each log, and an advisory lock for each fact.

mod address;
mod connection;
mod peers;
mod pool;
mod read;
mod schema;
mod turn;
mod write;

use sealtrail_evidence::Hash;

pub use self::address::Address;
use self::pool::Pool;
use super::codec::Codec;

pub struct Postgres {
    pool: Pool,
    log_ids: Vec<String>,
    codec: Codec,
}

/// Advisory locks are shared by a whole database, in which each schema is a fleet of its own.
fn lock_number(address: &Address, space: &str, key: &str) -> i64 {
    let digest = Hash::of_parts(&[address.schema.as_bytes(), b"\0", space.as_bytes(), b"\0", key.as_bytes()]);
    i64::from_be_bytes(std::array::from_fn(|at| digest.0[at]))
}
