//! Keeps copies of TRAIL logs, each shipment in one commit with its shipper's cursor.

use sealtrail_protocol::messages::{ListShipped, ReadShipped, ShipEntries, ShippedLines, ShippedLog, ShippedLogs};

use super::{Context, Method, READERS, Serve, method};
use crate::Result;
use crate::access::Role;
use crate::config::default_tenant;
use crate::store::Fact;

pub const METHODS: &[Method] = &[method::<ShipEntries>(), method::<ListShipped>(), method::<ReadShipped>()];

impl Fact for ShippedLog {
    const SPACE: &'static str = "shipped-logs";
}

impl Fact for ShippedLines {
    const SPACE: &'static str = "shipped-lines";
}

impl Serve for ShipEntries {
    const ROLES: &[Role] = &[Role::Agent, Role::Operator];

    fn serve(self, context: &Context<'_>) -> Result<ShippedLog> {
        let Self { log, server, at, lines, cursor } = self;
        let tenant = context.caller.tenant.clone().unwrap_or_else(default_tenant);
        context.signer.log.write_to(context.signer.log.own(), None, move |txn| {
            let key = format!("{tenant} {log}");
            let known = txn.fact(&key)?.unwrap_or(ShippedLog { tenant, log, server, ..ShippedLog::default() });
            if known.bytes != at || lines.is_empty() {
                return Ok(known);
            }
            let grown = ShippedLog { bytes: at + lines.len() as u64, cursor, ..known };
            txn.put(&format!("{key} {at}"), &ShippedLines { lines })?;
            txn.put(&key, &grown).map(|()| grown)
        })
    }
}

impl Serve for ListShipped {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<ShippedLogs> {
        let prefix = context.caller.tenant.as_ref().map(|tenant| format!("{tenant} ")).unwrap_or_default();
        Ok(ShippedLogs { logs: context.signer.log.store.facts_starting_with(&prefix, usize::MAX)? })
    }
}

impl Serve for ReadShipped {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<ShippedLines> {
        let Self { tenant, log, at } = self;
        if !context.caller.sees(&tenant) {
            return Err(context.caller.forbid("read another tenant's logs"));
        }
        Ok(context.signer.log.store.fact(&format!("{tenant} {log} {at}"))?.unwrap_or_default())
    }
}
