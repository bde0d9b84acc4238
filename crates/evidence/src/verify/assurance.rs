//! Who vouches for a bundle besides the signer that made it. Integrity does not depend on this.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, Serializer};

use super::checkpoint::Cosignature;
use crate::trust::WitnessClass;

/// A level, and the facts that it rests on.
#[derive(Clone, Debug, Default)]
pub struct Assurance {
    pub level: Level,
    pub facts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The bundle is not verified.
    #[default]
    None,
    /// Only the signer vouches for the log, or someone approved their own call.
    Dev,
    /// The operator's own witnesses cosigned.
    Local,
    /// Enough independent witnesses cosigned.
    Witnessed,
}

/// What the checks learn that bears on assurance.
#[derive(Default)]
pub(super) struct Grounds {
    pub origin: String,
    pub witnesses_required: usize,
    pub cosignatures: Vec<Cosignature>,
    /// Those on each of a run-set's registry notes.
    pub registry_cosignatures: Vec<Vec<Cosignature>>,
    pub isolation: BTreeSet<String>,
    pub self_approved: bool,
    pub retirements_proven: bool,
}

impl Grounds {
    pub fn assurance(&self) -> Assurance {
        let of_log = if self.self_approved { Level::Dev } else { self.level_of(&self.cosignatures) };
        let level = self.registry_cosignatures.iter().map(|note| self.level_of(note)).fold(of_log, Level::min);
        let mut facts = vec![format!("Ed25519 signatures of {}", self.origin)];
        facts.extend(self.cosignatures.iter().map(|cosignature| format!("cosigned by {cosignature}")));
        facts.extend(self.isolation.iter().map(|isolation| format!("signer isolation: {isolation}")));
        let caveats = [
            (self.cosignatures.is_empty(), "no witness cosignature"),
            (level < of_log, "capped by the run-set's registry notes"),
            (self.self_approved, "approvals: self"),
            (!self.retirements_proven, "key retirements not proven complete"),
        ];
        facts.extend(caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat.to_owned()));
        Assurance { level, facts }
    }

    fn level_of(&self, cosignatures: &[Cosignature]) -> Level {
        let independent = cosignatures.iter().filter(|cosigned| cosigned.class != WitnessClass::Operator).count();
        match cosignatures {
            [] => Level::Dev,
            _ if independent < self.witnesses_required.max(1) => Level::Local,
            _ => Level::Witnessed,
        }
    }
}

impl fmt::Display for Assurance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{:?}", self.level).to_lowercase())?;
        self.facts.iter().try_for_each(|fact| write!(formatter, "; {fact}"))
    }
}

impl Serialize for Assurance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
