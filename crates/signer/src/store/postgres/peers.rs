//! What signers share besides rows: seats, news of approvals, and turns with the witnesses.

use std::time::Duration;

use super::connection::Connection;
use super::{Postgres, lock_number};
use crate::store::{Heard, LogNumber, Result};

const LONGEST_SILENCE: Duration = Duration::from_millis(500);

/// Holds a session's lock until it is dropped.
struct Locked<'a>(&'a Postgres, Option<Connection>);

impl Postgres {
    pub(super) fn listen_for_peers(&self, hear: &mut dyn FnMut(Heard) -> bool) -> Result<()> {
        let address = &self.pool.address;
        let mut connection = Connection::open(address)?;
        connection.script(&format!("LISTEN \"{}\"", address.schema))?;
        let mut seat = 0;
        let sql = "SELECT 1 WHERE pg_try_advisory_lock($1)";
        while connection.query(sql, &[&lock_number(address, "seat", &seat.to_string())])?.is_empty() {
            seat += 1;
        }
        let mut heard = Heard::Seat(seat);
        while hear(heard) {
            heard =
                if connection.is_notified_within(LONGEST_SILENCE)? { Heard::ChangedApproval } else { Heard::Nothing };
        }
        Ok(())
    }

    pub(super) fn take_witness_turn(&self, log: LogNumber) -> Result<Box<dyn Send + '_>> {
        let lock = lock_number(&self.pool.address, "witnesses", &log.to_string());
        let (connection, _) = self.pool.take(|connection| connection.query("SELECT pg_advisory_lock($1)", &[&lock]))?;
        Ok(Box::new(Locked(self, Some(connection))))
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let unlocked = self.1.take().filter(|connection| connection.script("SELECT pg_advisory_unlock_all()").is_ok());
        unlocked.into_iter().for_each(|connection| self.0.pool.keep(connection));
    }
}
