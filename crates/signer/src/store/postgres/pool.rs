//! Keeps connections, and bounds how many of them readers take.

use parking_lot::{Condvar, Mutex};
use tokio_postgres::Row;

use super::Address;
use super::connection::{Connection, Parameters};
use crate::store::Result;

/// Turns take theirs beside these, one for each log at most. So a reader inside a turn never waits for a turn.
const MOST_READERS: usize = 6;

pub struct Pool {
    pub address: Address,
    idle: Mutex<Vec<Connection>>,
    readers: Mutex<usize>,
    reader_left: Condvar,
}

impl Pool {
    pub fn new(address: Address) -> Self {
        Self { address, idle: Mutex::default(), readers: Mutex::default(), reader_left: Condvar::new() }
    }

    /// A connection on which `first` has succeeded. It must be safe to repeat: an idle one may have died unseen.
    pub fn take<T>(&self, first: impl Fn(&mut Connection) -> Result<T>) -> Result<(Connection, T)> {
        let idle = self.idle.lock().pop();
        if let Some(mut connection) = idle {
            match first(&mut connection) {
                Ok(output) => return Ok((connection, output)),
                Err(_) => self.idle.lock().clear(),
            }
        }
        let mut connection = Connection::open(&self.address)?;
        first(&mut connection).map(|output| (connection, output))
    }

    /// Only one that is sound and outside a transaction. Dropping any other ends its transaction.
    pub fn keep(&self, connection: Connection) {
        self.idle.lock().push(connection);
    }

    pub fn query(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        let mut readers = self.readers.lock();
        self.reader_left.wait_while(&mut readers, |readers| *readers == MOST_READERS);
        *readers += 1;
        drop(readers);
        let rows = self.take(|connection| connection.query(sql, parameters)).map(|(connection, rows)| {
            self.keep(connection);
            rows
        });
        *self.readers.lock() -= 1;
        self.reader_left.notify_one();
        rows
    }
}
