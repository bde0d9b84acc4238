//! The built-in packs, which are policy files compiled into the binary.

use toml::Spanned;

use super::error::Fault;
use super::spec::{FileSpec, RuleSpec};

/// The name that stands for every pack.
const DEFAULT: &str = "default";

const PACKS: &[(&str, &str)] = &[
    ("sealtrail", include_str!("../../packs/sealtrail.toml")),
    ("credentials", include_str!("../../packs/credentials.toml")),
    ("files", include_str!("../../packs/files.toml")),
    ("disks", include_str!("../../packs/disks.toml")),
    ("git", include_str!("../../packs/git.toml")),
    ("databases", include_str!("../../packs/databases.toml")),
    ("cloud", include_str!("../../packs/cloud.toml")),
    ("containers", include_str!("../../packs/containers.toml")),
    ("publishing", include_str!("../../packs/publishing.toml")),
    ("downloads", include_str!("../../packs/downloads.toml")),
    ("system", include_str!("../../packs/system.toml")),
    ("unreadable", include_str!("../../packs/unreadable.toml")),
];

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
