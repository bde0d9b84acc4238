//! Finds runs and records by their ids, within the caller's tenant.

use parking_lot::MappedMutexGuard;
use sealtrail_evidence::Commitment;
use sealtrail_protocol::messages::{Follow, IdKind, Identified, Key, ListRuns, Lookup, Match, Matches, Runs};
use sealtrail_trail::plain_trace_id;

use super::{Context, Method, READERS, Serve, effects, method};
use crate::Result;
use crate::access::Role;
use crate::index::{Spelled, Tables};
use crate::keys::Keys;

pub const METHODS: &[Method] = &[method::<ListRuns>(), method::<Lookup>(), method::<Follow>()];

const MOST_MATCHES: usize = 20_000;

/// The index, as one caller may see it.
pub struct Finder<'a> {
    pub tables: MappedMutexGuard<'a, Tables>,
    tenant: Option<&'a str>,
    keys: &'a Keys,
}

impl Serve for ListRuns {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Runs> {
        let finder = Finder::new(context, self.tenant.as_deref())?;
        let having = self.having.iter().map(|key| finder.spell(key)).collect::<Result<Vec<_>>>()?;
        Ok(finder.tables.runs(finder.tenant, &self, &having)?)
    }
}

impl Serve for Lookup {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Identified> {
        Ok(Identified { keys: Finder::new(context, self.tenant.as_deref())?.identify(&self.id)? })
    }
}

impl Serve for Follow {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Matches> {
        let (finder, mut matches) = (Finder::new(context, self.tenant.as_deref())?, Vec::new());
        for key in &self.keys {
            matches.extend(finder.matches(key, MOST_MATCHES + 1 - matches.len())?);
            if matches.len() > MOST_MATCHES {
                matches.truncate(MOST_MATCHES);
                return Ok(Matches { matches, cut: true });
            }
        }
        Ok(Matches { matches, cut: false })
    }
}

impl<'a> Finder<'a> {
    pub fn new(context: &Context<'a>, asked_for: Option<&'a str>) -> Result<Self> {
        let Context { signer, caller, .. } = *context;
        if let Some(other) = asked_for.filter(|tenant| !caller.sees(tenant)) {
            return Err(caller.forbid(format_args!("read the tenant `{other}`")));
        }
        let tenant = asked_for.or(caller.tenant.as_deref());
        Ok(Self { tables: signer.index.caught_up(&signer.log.store)?, tenant, keys: &signer.log.keys })
    }

    pub fn identify(&self, id: &str) -> Result<Vec<Key>> {
        // The index may spell these otherwise, or hold longer ids that they stand for.
        let mut kinds = vec![IdKind::Content, IdKind::Trace, IdKind::Effect, IdKind::Policy, IdKind::Artifact];
        kinds.extend(self.tables.kinds_of(id)?);
        kinds.sort();
        kinds.dedup();
        let mut keys = Vec::new();
        for key in kinds.into_iter().map(|kind| kind.of(id)) {
            if !self.matches(&key, 1)?.is_empty() {
                keys.push(key);
            }
        }
        if keys.is_empty() && !id.is_empty() { Ok(self.tables.completions(self.tenant, id)?) } else { Ok(keys) }
    }

    pub fn matches(&self, key: &Key, limit: usize) -> Result<Vec<Match>> {
        Ok(self.tables.matches(self.tenant, &self.spell(key)?, limit)?)
    }

    fn spell<'k>(&self, key: &'k Key) -> Result<Spelled<'k>> {
        let ids = match key.kind {
            IdKind::Trace => vec![plain_trace_id(&key.id).into_owned()],
            IdKind::Policy if !key.id.starts_with("sha256:") => vec![format!("sha256:{}", key.id)],
            // Records hold an idempotency key only as a commitment, which differs by tenant.
            IdKind::Effect if key.id.parse::<Commitment>().is_err() => {
                let tenants = self.tenant.map_or_else(|| self.tables.tenants(), |own| Ok(vec![own.to_owned()]))?;
                tenants.iter().map(|tenant| effects::commitment(self.keys, tenant, &key.id).to_string()).collect()
            }
            _ => vec![key.id.clone()],
        };
        Ok(Spelled { key, ids })
    }
}
