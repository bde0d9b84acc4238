//! The built-in packs, which are policy files compiled into the binary.

use toml::Spanned;

use super::error::Fault;
use super::spec::{FileSpec, RuleSpec};

/// The name that stands for every pack.
const DEFAULT: &str = "default";

const PACKS: &[(&str, &str)] = &[("credentials", include_str!("../../packs/credentials.toml"))];

/// The rules of the named packs, in an order that does not depend on how they were listed.
pub(super) fn rules(extends: Option<&[Spanned<String>]>) -> Result<Vec<RuleSpec>, Fault> {
    let names = || [DEFAULT].into_iter().chain(PACKS.iter().map(|(name, _)| *name));
    if let Some(unknown) = extends.into_iter().flatten().find(|name| names().all(|known| known != name.get_ref())) {
        let known = names().collect::<Vec<_>>().join(", ");
        return Err(Fault::at(unknown, format!("there is no pack `{unknown}`; choose from {known}")));
    }
    let wanted =
        |pack| extends.is_none_or(|names| names.iter().any(|name| [pack, DEFAULT].contains(&&**name.get_ref())));
    let mut rules = Vec::new();
    for (_, text) in PACKS.iter().filter(|(name, _)| wanted(name)) {
        rules.extend(toml::from_str::<FileSpec>(text)?.rule);
    }
    Ok(rules)
}
