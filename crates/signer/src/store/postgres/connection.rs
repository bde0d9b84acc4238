//! One blocking connection, which sends several statements in one round trip.

use std::collections::HashMap;
use std::error::Error;
use std::future::poll_fn;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use super::Address;
use crate::store::{Result, StoreError};

/// Under the 30 seconds that a client waits, so that it hears the cause.
const PATIENCE: Duration = Duration::from_secs(8);
/// A frozen signer must not keep its locks, and an acknowledged commit must be on disk.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '7s'; SET lock_timeout = '7s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Connection {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    notifications: UnboundedReceiver<()>,
    runtime: Runtime,
}

impl Connection {
    pub fn open(address: &Address) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?;
        let (client, mut driver) = wait(&runtime, address.config.connect(address.tls.clone()))?;
        let (notify, notifications) = unbounded_channel();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| driver.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    let _ = notify.send(());
                }
            }
        });
        let connection = Self { client, statements: HashMap::new(), notifications, runtime };
        connection.script(&format!("SET search_path = \"{}\"; {SESSION}", address.schema))?;
        Ok(connection)
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        wait(&self.runtime, self.client.batch_execute(sql))
    }

    pub fn query(&mut self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        Ok(self.pipeline(&[(sql, parameters)])?.pop().unwrap_or_default())
    }

    /// The rows of each statement, or the first error.
    pub fn pipeline(&mut self, steps: &[(&'static str, Parameters<'_>)]) -> Result<Vec<Vec<Row>>> {
        for (sql, _) in steps {
            if !self.statements.contains_key(sql) {
                self.statements.insert(sql, wait(&self.runtime, self.client.prepare(sql))?);
            }
        }
        // A prepared statement is sent when its future is first polled, and these are polled in order.
        let queries = steps.iter().map(|(sql, parameters)| self.client.query(&self.statements[sql], parameters));
        wait(&self.runtime, try_join_all(queries))
    }

    /// Whether a notification came in this time.
    pub fn is_notified_within(&mut self, time: Duration) -> Result<bool> {
        match self.runtime.block_on(async { timeout(time, self.notifications.recv()).await }) {
            Ok(None) => Err(StoreError("PostgreSQL closed the connection".to_owned())),
            received => Ok(received.is_ok()),
        }
    }
}

fn wait<T>(runtime: &Runtime, work: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>) -> Result<T> {
    let ended = runtime.block_on(async { timeout(PATIENCE, work).await });
    Ok(ended.map_err(|_| StoreError(format!("PostgreSQL did not answer within {PATIENCE:?}")))??)
}

/// The driver's own message only says at which step it failed.
pub fn cause_of(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"))
}

fn failed(error: &dyn Error) -> StoreError {
    StoreError(format!("PostgreSQL failed: {}", cause_of(error)))
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        failed(&error)
    }
}
