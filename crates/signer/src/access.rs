//! Who is calling, and what they may do. Identity comes from the transport, never from a request.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Identity, Isolation};
use sealtrail_platform::system;
use sealtrail_protocol::client::Token;
use sealtrail_protocol::{ErrorCode, RpcError};
use serde::Deserialize;

use crate::config::IdentityConfig;
use crate::{Config, Result};

/// A shorter one could be guessed.
pub const SHORTEST_TOKEN: usize = 16;
/// No identity can have this name, which holds a space.
const OWNER: &str = "the owner";

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Agent,
    Approver,
    Auditor,
    Operator,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    /// The same for one identity over every transport.
    pub name: String,
    /// `None` for the signer's owner, who sees every tenant.
    pub tenant: Option<String>,
    pub isolation: Isolation,
    roles: Vec<Role>,
}

impl Caller {
    pub fn from_user(config: &Config, uid: u32) -> Result<Self> {
        let is_own_user = uid == system::own_user();
        let isolation = if is_own_user { Isolation::SameUser } else { Isolation::SeparateUser };
        let identity = attested("uid", &uid.to_string());
        match config.identities.iter().find(|known| known.uid == Some(uid)) {
            Some(known) => Ok(Self::known(known, identity, isolation)),
            // Root can read the keys anyway.
            None if is_own_user || uid == 0 => Ok(Self::owner(identity, isolation)),
            None => {
                Err(ErrorCode::Unauthenticated.because(format_args!("the signer has no identity with `uid = {uid}`")))
            }
        }
    }

    /// Each token that admits someone. The files are read each time, so a token can be replaced or withdrawn.
    pub fn with_tokens(config: &Config) -> impl Iterator<Item = (String, Self)> {
        let owner =
            config.token_file.iter().map(|file| (file, Self::owner(attested("token", "owner"), Isolation::Unknown)));
        let known = config.identities.iter().filter_map(|known| {
            Some((known.token_file.as_ref()?, Self::known(known, attested("token", &known.name), Isolation::Remote)))
        });
        let tokens =
            owner.chain(known).filter_map(|(file, caller)| Some((Token::InFile(file.clone()).read().ok()?, caller)));
        tokens.filter(|(token, _)| token.len() >= SHORTEST_TOKEN)
    }

    pub fn from_token(config: &Config, presented: &str) -> Result<Self> {
        let found = Self::with_tokens(config).find(|(token, _)| same_secret(token, presented));
        found
            .map(|(_, caller)| caller)
            .ok_or_else(|| ErrorCode::Unauthenticated.because("the signer does not know this token"))
    }

    /// `names` are from a certificate that the client authority issued.
    pub fn from_certificate(config: &Config, names: &[String]) -> Result<Self> {
        let named = |known: &&IdentityConfig| known.certificate.as_ref().is_some_and(|name| names.contains(name));
        match config.identities.iter().find(named) {
            Some(known) => Ok(Self::known(known, attested("mtls", &known.name), Isolation::Remote)),
            None if !config.is_shared() => Ok(Self::owner(attested("mtls", "owner"), Isolation::Unknown)),
            None => Err(ErrorCode::Unauthenticated
                .because(format_args!("the signer has no identity for a certificate that names {names:?}"))),
        }
    }

    /// The [`Caller::name`] behind `scheme:subject`, if that identity may act in the tenant.
    pub fn name_of(config: &Config, identity: &str, tenant: &str) -> Option<String> {
        match identity.split_once(':')? {
            ("uid", uid) => Self::from_user(config, uid.parse().ok()?)
                .ok()
                .filter(|caller| caller.sees(tenant))
                .map(|caller| caller.name),
            (_, name) => config
                .identities
                .iter()
                .find(|known| known.name == name && known.tenant == tenant)
                .map(|known| known.name.clone()),
        }
    }

    pub fn has_any(&self, roles: &[Role]) -> bool {
        self.is_owner() || roles.iter().any(|role| self.roles.contains(role))
    }

    pub fn is_owner(&self) -> bool {
        self.tenant.is_none()
    }

    pub fn sees(&self, tenant: &str) -> bool {
        self.tenant.as_deref().is_none_or(|own| own == tenant)
    }

    /// For the record of what a person did: their name, and what proved it.
    pub fn signature(&self) -> String {
        let uid = self.identity.subject.parse().ok().filter(|_| self.is_owner());
        let login = uid.and_then(system::login_name);
        format!("{} ({})", login.as_ref().unwrap_or(&self.name), self.identity)
    }

    pub fn forbid(&self, what: impl std::fmt::Display) -> RpcError {
        ErrorCode::Forbidden.because(format_args!("`{}` may not {what}", self.identity))
    }

    fn owner(identity: Identity, isolation: Isolation) -> Self {
        Self { identity, name: OWNER.to_owned(), tenant: None, isolation, roles: Vec::new() }
    }

    fn known(known: &IdentityConfig, identity: Identity, isolation: Isolation) -> Self {
        Self {
            identity,
            name: known.name.clone(),
            tenant: Some(known.tenant.clone()),
            isolation,
            roles: known.roles.clone(),
        }
    }
}

/// Compares digests, so the time taken tells nothing of the secret.
pub fn same_secret(one: &str, other: &str) -> bool {
    Hash::of(one.as_bytes()) == Hash::of(other.as_bytes())
}

fn attested(scheme: &str, subject: &str) -> Identity {
    Identity { scheme: scheme.to_owned(), subject: subject.to_owned(), attested: true }
}
