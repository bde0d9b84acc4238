//! A tool's arguments as models really send them. Each error is a sentence that a model can act on.

use jiff::Timestamp;
use sealtrail_trail::time;
use serde_json::value::RawValue;

use crate::mcp::wire::{self, Object};

/// Bridges to strict schemas send `null` or `""` for what is absent, and an array or object as a JSON string.
pub struct Arguments<'a>(Object<'a>);

impl<'a> Arguments<'a> {
    /// Refuses a name that is not in `known`: a misspelt filter must not read as no filter.
    pub fn parse(json: &'a str, known: &[&str]) -> Result<Self, String> {
        let object = Object::parse(json).ok_or("the arguments must be a JSON object")?;
        if let Some((name, _)) = object.members().find(|(name, _)| !known.contains(name)) {
            return Err(format!("`{name}` is not a parameter; the parameters are {}", known.join(", ")));
        }
        match object.ambiguous(known) {
            Some(name) => Err(format!("`{name}` is given twice")),
            None => Ok(Self(object)),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, String> {
        self.read(name, "a string", |value| wire::string(value).map(Into::into))
    }

    /// An array of strings, or one string.
    pub fn texts(&self, name: &str) -> Result<Option<Vec<String>>, String> {
        self.read(name, r#"an array of strings, such as ["a", "b"]"#, |value| match wire::string(value) {
            Some(text) => Some(wire::lenient(&text).unwrap_or_else(|| vec![text.into()])),
            None => wire::lenient(value.get()),
        })
    }

    pub fn count(&self, name: &str) -> Result<Option<usize>, String> {
        self.read(name, "a whole number from 0, such as 50", |value| {
            let number = value.get().trim_matches('"').parse::<f64>().ok()?;
            (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
        })
    }

    pub fn time(&self, name: &str) -> Result<Option<Timestamp>, String> {
        self.text(name)?.map(|text| time::parse(&text).map_err(|error| format!("`{name}`: {error}"))).transpose()
    }

    pub fn object(&self, name: &str) -> Result<Option<Box<RawValue>>, String> {
        self.read(name, r#"an object, such as {"platform": "telegram"}"#, |value| {
            let json = wire::string(value).map_or_else(|| value.get().to_owned(), Into::into);
            RawValue::from_string(json).ok().filter(|json| json.get().starts_with('{'))
        })
    }

    fn read<T>(&self, name: &str, kind: &str, read: impl Fn(&RawValue) -> Option<T>) -> Result<Option<T>, String> {
        let value = self.0.get(name).filter(|value| value.get() != r#""""#);
        value.map(|value| read(value).ok_or_else(|| format!("`{name}` must be {kind}"))).transpose()
    }
}
