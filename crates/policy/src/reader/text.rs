//! The text of an argument, a pipe or a file, with where it came from.

use std::rc::Rc;

/// Stands for the names that a search turns up under a folder.
pub(super) const FOUND: &str = "${found}";

const MAX_FILES: usize = 64;
const MAX_LABEL: usize = 80;

/// What is known only when the call runs is spelt as a variable, so it stays unknown if it is parsed again.
#[derive(Clone, Default)]
pub(super) struct Text {
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Default)]
pub(super) struct Origin {
    pub downloaded: bool,
    /// From a local file or a tool's own set-up: running it is like running any script on disk.
    pub stored: bool,
    pub secret: bool,
    /// A dump of all environment variables.
    pub environment: bool,
    /// The whole content of a database.
    pub dump: bool,
    /// The files that it was read from.
    pub files: Vec<Rc<str>>,
}

impl Text {
    /// An unknown value, named after what gives it: `${docker_ps_aq}`.
    pub fn unknown<'a>(source: impl IntoIterator<Item = &'a str>) -> Self {
        let mut text = String::from("${");
        for word in source {
            let kept = word.chars().take(MAX_LABEL).filter(|it| it.is_ascii_alphanumeric() || *it == '_');
            text.extend(kept.chain(['_']));
            if text.len() > MAX_LABEL {
                break;
            }
        }
        format!("{}}}", text.strip_suffix('_').unwrap_or(&text)).into()
    }

    pub fn is_unknown(&self) -> bool {
        self.text.trim_start().starts_with("${")
    }

    /// Other text of the same origin.
    pub fn with(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: self.origin.clone() }
    }

    pub fn push(&mut self, separator: &str, other: &Self) {
        if !self.text.is_empty() && !other.text.is_empty() {
            self.text.push_str(separator);
        }
        self.text.push_str(&other.text);
        self.origin.merge(&other.origin);
    }

    pub fn joined<'a>(separator: &str, texts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut joined = Self::default();
        texts.into_iter().for_each(|text| joined.push(separator, text));
        joined
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self { text: text.into(), origin: Origin::default() }
    }
}

impl Origin {
    pub fn merge(&mut self, other: &Self) {
        self.downloaded |= other.downloaded;
        self.stored |= other.stored;
        self.secret |= other.secret;
        self.environment |= other.environment;
        self.dump |= other.dump;
        self.files.extend(other.files.iter().take(MAX_FILES.saturating_sub(self.files.len())).cloned());
    }
}
