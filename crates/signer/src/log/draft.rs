//! A record before it has a place in the log.

use sealtrail_evidence::Commitment;
use sealtrail_evidence::event::{ArgsSource, Body, CallId, Facts, Gap, Source};

pub struct Draft {
    pub body: Body,
    pub call: Option<(CallId, u32)>,
    pub args: Option<(ArgsSource, Option<Commitment>)>,
    pub facts: Facts,
    /// Sealed, for the content store.
    pub content: Option<Vec<u8>>,
    /// Only on a run's first record.
    pub tenant_attested: Option<bool>,
}

impl Draft {
    pub fn new(body: impl Into<Body>) -> Self {
        Self {
            body: body.into(),
            call: None,
            args: None,
            facts: Facts::default(),
            content: None,
            tenant_attested: None,
        }
    }

    pub fn gap(gap: Gap) -> Self {
        Self::new(Body::Gap(gap))
    }

    pub fn about(self, call: &CallId, attempt: u32) -> Self {
        Self { call: Some((call.clone(), attempt)), ..self }
    }

    pub fn with_facts(self, facts: Facts) -> Self {
        Self { facts, ..self }
    }

    pub fn with_content(self, content: Option<Vec<u8>>) -> Self {
        Self { content, ..self }
    }

    /// What a client reports has its run's source. What the signer concludes is the signer's.
    pub(super) fn source(&self, of_run: Source) -> Source {
        match self.body {
            Body::Gap(_)
            | Body::RunChild { .. }
            | Body::RunFinal { .. }
            | Body::RunHeld(_)
            | Body::RunQuarantined(_)
            | Body::RunResumed(_)
            | Body::ApprovalAnswer(_)
            | Body::ApprovalExpired { .. } => Source::Signer,
            _ => of_run,
        }
    }
}
