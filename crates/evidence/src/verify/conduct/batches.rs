//! A batch's manifest is what its scope and outcomes add up to.

use crate::batch::{BatchError, Coverage};
use crate::event::EXT_NAME;
use crate::verify::record::Record;

#[derive(Default)]
pub(super) struct Batch {
    coverage: Coverage,
    is_broken: bool,
}

impl Batch {
    pub fn see(&mut self, record: &Record<'_>) -> Result<(), BatchError> {
        let is_step = record.kind == "ext" && (record.field("name"), record.field("kind")) == (EXT_NAME, "batch");
        let is_end = record.kind == "run.final" && self.coverage.is_begun();
        if self.is_broken || !(is_step || is_end) {
            return Ok(());
        }
        let event = serde_json::from_str(record.event.text()).map_err(|_| BatchError::Malformed);
        event.and_then(|event| self.coverage.observe(&event)).inspect_err(|_| self.is_broken = true)
    }

    /// `None` if the run holds no batch, or one that does not add up.
    pub fn coverage(&self) -> Option<&Coverage> {
        Some(&self.coverage).filter(|coverage| coverage.is_begun() && !self.is_broken)
    }
}
