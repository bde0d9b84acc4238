//! A settings file as both text and value. A change to the value becomes the smallest edit of the text.

mod json;
mod toml;

use std::ops::Range;

use serde_json::Value;

use super::members::Members;

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// With comments and trailing commas.
    Json,
    Toml,
}

#[derive(Clone)]
pub(super) struct Document {
    format: Format,
    text: String,
    value: Members,
}

impl Document {
    /// Errors name a line but never quote it, as it may hold a secret.
    pub fn parse(format: Format, text: String) -> Result<Self, String> {
        let body = text.strip_prefix(BOM).unwrap_or(&text);
        let value = match format {
            Format::Json => json::read(body)?,
            Format::Toml => toml::read(body)?,
        };
        Ok(Self { format, text, value })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> &Members {
        &self.value
    }

    /// Not even a comment is left.
    pub fn is_blank(&self) -> bool {
        self.text.chars().all(|character| character.is_whitespace() || matches!(character, '{' | '}'))
    }

    pub fn respelled(&self, text: String) -> Result<Self, String> {
        Self::parse(self.format, text)
    }

    pub fn changed_to(&self, value: &Members) -> Result<Self, String> {
        if *value == self.value {
            return Ok(self.clone());
        }
        let (bom, body) = self.text.split_at(if self.text.starts_with(BOM) { BOM.len() } else { 0 });
        let body = match self.format {
            Format::Json => json::rewrite(body, &self.value, value)?,
            Format::Toml => toml::rewrite(body, &self.value, value)?,
        };
        let changed = self.respelled(format!("{bom}{body}")).ok().filter(|changed| changed.value == *value);
        changed.ok_or_else(|| "its layout cannot be kept through this change; format it and try again".to_owned())
    }
}

/// The stretches of two lists that lie between their common start and end.
fn differing(old: &[Value], new: &[Value]) -> (Range<usize>, Range<usize>) {
    let common_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - common_end], &new[..new.len() - common_end]);
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    (start..old.len(), start..new.len())
}
