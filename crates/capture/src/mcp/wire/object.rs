//! One level of a JSON object, with each value left as the text that it came in.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use sealtrail_text::mend_surrogates;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Unlike a map, it keeps duplicate names, large numbers and half emoji.
#[derive(Clone, Debug)]
pub struct Object<'a> {
    text: &'a str,
    members: Vec<Member<'a>>,
}

#[derive(Clone, Debug)]
struct Member<'a> {
    name: Cow<'a, str>,
    spelled_name: &'a str,
    value: &'a RawValue,
}

impl<'a> Object<'a> {
    /// `None` unless the text is exactly one JSON object.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let members = reader.deserialize_map(Members).ok()?;
        reader.end().ok().map(|()| Self { text, members })
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.members.iter().map(|member| (&*member.name, member.value))
    }

    /// Whether the member is there, even as `null`.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// `null` counts as absent. Of duplicates the last wins, as in JavaScript and Python.
    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.find(name).filter(|value| value.get() != "null")
    }

    pub fn string(&self, name: &str) -> Option<Cow<'a, str>> {
        string(self.get(name)?)
    }

    pub fn object(&self, name: &str) -> Option<Self> {
        Self::parse(self.get(name)?.get())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.get() == "true")
    }

    /// The first of `names` that parsers could disagree on: it is there twice, or in another case, which Go accepts.
    pub fn ambiguous<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| {
            let mut alike = self.members.iter().filter(|member| folds_to(&member.name, name));
            alike.next().is_some_and(|first| first.name != *name || alike.next().is_some())
        })
    }

    /// The text with this member replaced, or added last. `value` is JSON.
    pub fn with(&self, name: &str, value: &str) -> String {
        if let Some(old) = self.find(name) {
            return splice(self.text, old.get(), value);
        }
        let (body, close) = self.text.split_at(self.text.trim_end().len() - 1);
        let comma = if self.members.is_empty() { "" } else { "," };
        format!("{body}{comma}{}:{value}{close}", serde_json::Value::from(name))
    }

    /// The text without these members.
    pub fn without(&self, names: &[&str]) -> String {
        let start = |member: &Member| place(self.text, member.spelled_name).start;
        let end = |member: &Member| place(self.text, member.value.get()).end;
        let Some(first) = self.members.first() else { return self.text.to_owned() };
        let mut text = self.text[..start(first)].to_owned();
        let (mut previous_end, mut is_empty) = (0, true);
        for member in &self.members {
            if !names.contains(&&*member.name) {
                // A member brings the comma before it along, unless it is now the first.
                text.push_str(&self.text[if is_empty { start(member) } else { previous_end }..end(member)]);
                is_empty = false;
            }
            previous_end = end(member);
        }
        text + &self.text[previous_end..]
    }

    fn find(&self, name: &str) -> Option<&'a RawValue> {
        self.members.iter().rfind(|member| member.name == name).map(|member| member.value)
    }
}

impl Default for Object<'_> {
    fn default() -> Self {
        Self { text: "{}", members: Vec::new() }
    }
}

/// The text of a JSON string.
pub fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    let inner = value.get().strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { lenient(value.get()).map(Cow::Owned) } else { Some(Cow::Borrowed(inner)) }
}

/// The items of a JSON array.
pub fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// A copy to look at, with half emoji mended.
pub fn lenient<T: DeserializeOwned>(json: &str) -> Option<T> {
    serde_json::from_slice(&mend_surrogates(json.as_bytes())).ok()
}

/// `whole` with `new` in place of `part`, which must be a slice of it.
pub fn splice(whole: &str, part: &str, new: &str) -> String {
    let place = place(whole, part);
    [&whole[..place.start], new, &whole[place.end..]].concat()
}

/// Where `part` lies in `whole`, of which it must be a slice.
pub fn place(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn folds_to(spelled: &str, name: &str) -> bool {
    // Of all other characters, only these two fold to ASCII letters.
    let fold = |character: char| match character {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        other => other.to_ascii_lowercase(),
    };
    spelled.chars().map(fold).eq(name.chars().map(fold))
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((name, value)) = map.next_entry::<&RawValue, _>()? {
            members.push(Member { name: string(name).unwrap_or_default(), spelled_name: name.get(), value });
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::Object;

    #[test]
    fn edits_leave_every_other_byte_alone() {
        let object = Object::parse(r#" { "a" : 9007199254740995 , "\u0062":"\ud83c", "\ud83c":1e400 } "#).unwrap();
        assert_eq!(object.without(&["a"]), r#" { "\u0062":"\ud83c", "\ud83c":1e400 } "#);
        assert_eq!(object.without(&["b"]), r#" { "a" : 9007199254740995, "\ud83c":1e400 } "#);
        assert_eq!(object.without(&["a", "b", "\u{fffd}"]), " {  } ");
        assert_eq!(object.with("b", "[]"), r#" { "a" : 9007199254740995 , "\u0062":[], "\ud83c":1e400 } "#);
        assert_eq!(Object::parse("{ }").unwrap().with("c", "1"), r#"{ "c":1}"#);
    }

    #[test]
    fn a_name_that_parsers_read_differently_is_ambiguous() {
        let ambiguous = |text| Object::parse(text).unwrap().ambiguous(&["params"]);
        assert_eq!(ambiguous(r#"{"params":1,"other":2,"other":3}"#), None);
        for text in [r#"{"params":1,"par\u0061ms":2}"#, r#"{"Params":1}"#, r#"{"params":1,"paramſ":2}"#] {
            assert_eq!(ambiguous(text), Some("params"), "{text}");
        }
    }
}
