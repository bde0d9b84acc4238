//! Where Sealtrail keeps its state, and the `config.toml` there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sealtrail_evidence::Hash;
use sealtrail_platform::{socket, system};
use serde::de::DeserializeOwned;

/// Each part of the product reads its own.
const SECTIONS: [&str; 4] = ["signer", "servers", "trail", "gateway"];

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
    config: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use `{}`: {cause}", path.display())]
pub struct ConfigError {
    pub path: PathBuf,
    pub cause: String,
}

impl ConfigError {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl Home {
    /// `$SEALTRAIL_HOME`, or the platform's data folder. Creates nothing.
    pub fn from_env() -> Result<Self, ConfigError> {
        let named = std::env::var_os("SEALTRAIL_HOME").filter(|root| !root.is_empty()).map(PathBuf::from);
        let root = named.or_else(|| Some(dirs::data_dir()?.join("sealtrail")));
        let root =
            root.ok_or_else(|| ConfigError::new(Path::new("~"), "there is no home folder; set SEALTRAIL_HOME"))?;
        std::path::absolute(&root).map(Self::at).map_err(|error| ConfigError::new(&root, error))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { config: root.join("config.toml"), root }
    }

    pub fn with_config(self, config: PathBuf) -> Self {
        Self { config, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config_file(&self) -> &Path {
        &self.config
    }

    pub fn policy_file(&self) -> PathBuf {
        self.root.join("policy.toml")
    }

    pub fn servers_dir(&self) -> PathBuf {
        self.root.join("servers")
    }

    pub fn trail_file(&self, server: &str) -> PathBuf {
        self.servers_dir().join(server).join("data/trail.jsonl")
    }

    /// Indexes. Deleting it loses nothing.
    pub fn cache_dir(&self) -> PathBuf {
        self.root.join("cache")
    }

    pub fn signer_dir(&self) -> PathBuf {
        self.root.join("signer")
    }

    /// What a signer that started by itself has to say.
    pub fn signer_log(&self) -> PathBuf {
        self.signer_dir().join("signer.log")
    }

    /// The personal signer's socket: in the home, unless that path is too long for a socket.
    pub fn socket(&self) -> PathBuf {
        let usual = self.signer_dir().join("signer.sock");
        if usual.as_os_str().len() <= socket::LONGEST_PATH {
            return usual;
        }
        let home = hex::encode(&Hash::of(usual.as_os_str().as_encoded_bytes()).0[..12]);
        format!("/tmp/sealtrail-{}/{home}.sock", system::own_user()).into()
    }

    /// One section of `config.toml`. A missing file or section gives the defaults.
    pub fn config<T: DeserializeOwned + Default>(&self, section: &str) -> Result<T, ConfigError> {
        let text = match fs::read_to_string(&self.config) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            text => text.map_err(|error| ConfigError::new(&self.config, error))?,
        };
        read_section(&text, section).map_err(|cause| ConfigError::new(&self.config, cause))
    }
}

fn read_section<T: DeserializeOwned + Default>(text: &str, section: &str) -> Result<T, String> {
    // Line numbers without the line itself, which may hold a secret.
    let located = |error: toml::de::Error| match error.span().and_then(|span| text.get(..span.start)) {
        Some(before) => format!("line {}: {}", before.matches('\n').count() + 1, error.message()),
        None => error.message().to_owned(),
    };
    let mut sections = toml::de::DeTable::parse(text).map_err(located)?.into_inner();
    if let Some(unknown) = sections.keys().find(|name| !SECTIONS.contains(&name.get_ref().as_ref())) {
        return Err(format!("`{}` is not a section; the sections are {}", unknown.get_ref(), SECTIONS.join(", ")));
    }
    match sections.remove(section) {
        Some(value) => T::deserialize(toml::de::ValueDeserializer::from(value)).map_err(located),
        None => Ok(T::default()),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::read_section;

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let section: BTreeMap<String, u8> = read_section("\u{feff}[trail]\r\n\r\nkept = 3\r\n", "trail").unwrap();
        assert_eq!(section["kept"], 3);
    }

    #[test]
    fn errors_name_the_line_or_the_section() {
        let read = |text| read_section::<BTreeMap<String, u8>>(text, "trail").unwrap_err();
        assert!(read("[trail]\nkept = true").starts_with("line 2: "));
        assert!(read("[trial]").starts_with("`trial` is not a section"));
    }
}
