//! `sealtrail install` and `uninstall`: puts `wrap`, `mcp` and `hook` into a host's settings, and takes them out.
//!
//! `hosts` says where the settings are. `servers`, `remote` and `hooks` change them as plain values, and
//! `document` carries such a change into the file's text. A `receipt` makes the way back exact.

mod document;
mod hooks;
mod hosts;
mod launcher;
mod members;
mod receipt;
mod remote;
mod servers;
mod storage;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use sealtrail_protocol::{ConfigError, Home};
use sealtrail_text::redact;
use serde::Serialize;

use self::document::Document;
pub use self::hosts::Host;
use self::hosts::Settings;
use self::launcher::Launcher;
use self::members::Members;
use self::receipt::Receipt;

pub struct Options {
    /// Also wrap remote servers that show no credentials, and so may rely on the host to sign in.
    pub all_remote: bool,
    pub hold: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{0} has no settings for one project; leave out `--project`")]
    NoProject(&'static str),
    #[error("there is no home folder; set HOME")]
    NoHome,
    #[error("cannot change `{}`: {cause}; run the command again once that is fixed", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Every file is read and changed in memory first, so one that cannot be used leaves all of them as they were.
#[derive(Default, Serialize)]
pub struct Plan {
    pub files: Vec<Change>,
    /// What was left alone and why, and what the user still has to do.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    pub path: PathBuf,
    /// One line for each server or hook, without secrets.
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// `None` is no file.
    #[serde(skip)]
    texts: [Option<String>; 2],
    #[serde(skip)]
    receipt: Receipt,
    #[serde(skip)]
    is_install: bool,
}

impl Plan {
    pub fn install(home: &Home, host: Host, project: bool, options: &Options) -> Result<Self, InstallError> {
        let (launcher, mut plan) = (Launcher::find(home, project)?, Self::default());
        for settings in host.settings(project)? {
            plan.add(home, &settings, true, |found, earlier, notes| {
                let mut value = found.value().clone();
                if settings.has_servers {
                    servers::install(host, &mut value, &launcher, options, notes)?;
                }
                if let Some(host) = settings.hooks {
                    launcher.check_fits_any_shell()?;
                    hooks::install(host, &mut value, &launcher, options.hold, notes)?;
                }
                let installed = found.changed_to(&value)?;
                let original = earlier.restore(found, without_us(&settings, found)?)?;
                let receipt = earlier.renewed(&original, &without_us(&settings, &installed)?);
                Ok((installed, receipt))
            })?;
        }
        plan.notes.extend(launcher.note());
        Ok(plan)
    }

    pub fn uninstall(home: &Home, host: Host, project: bool) -> Result<Self, InstallError> {
        let mut plan = Self::default();
        for settings in host.settings(project)? {
            plan.add(home, &settings, false, |found, receipt, _| {
                Ok((receipt.restore(found, without_us(&settings, found)?)?, receipt))
            })?;
        }
        Ok(plan)
    }

    pub fn apply(&self) -> Result<(), InstallError> {
        self.files.iter().try_for_each(|change| {
            change.apply().map_err(|cause| InstallError::Write { path: change.path.clone(), cause })
        })
    }

    fn add(
        &mut self,
        home: &Home,
        settings: &Settings,
        is_install: bool,
        edit: impl FnOnce(&Document, Receipt, &mut Vec<String>) -> Result<(Document, Receipt), String>,
    ) -> Result<(), ConfigError> {
        let path = storage::resolve(&settings.path);
        let unusable = |cause: String| ConfigError::new(&settings.path, cause);
        let before = storage::read(&path).map_err(|error| unusable(error.to_string()))?;
        let found = Document::parse(settings.format, before.clone().unwrap_or_default()).map_err(unusable)?;
        let (changed, receipt) = edit(&found, Receipt::of(home, &path)?, &mut self.notes).map_err(unusable)?;
        if changed.value() != found.value() {
            let [old, new] = [&found, &changed].map(|document| summary(settings, document.value()));
            let only = |these: &[String], those: &[String]| {
                these.iter().filter(|line| !those.contains(line)).map(|line| redact(line).text.into_owned()).collect()
            };
            let after = (!(receipt.made_the_file() && changed.is_blank())).then(|| changed.text().to_owned());
            let (removed, added) = (only(&old, &new), only(&new, &old));
            self.files.push(Change { path, removed, added, texts: [before, after], receipt, is_install });
        }
        Ok(())
    }
}

impl Change {
    /// The receipt is there for as long as the change may be.
    fn apply(&self) -> io::Result<()> {
        let [before, after] = self.texts.each_ref().map(Option::as_deref);
        if self.is_install {
            self.receipt.save()?;
        }
        storage::replace(&self.path, before, after)?;
        if self.is_install { Ok(()) } else { self.receipt.close(&self.path) }
    }
}

fn without_us(settings: &Settings, document: &Document) -> Result<Document, String> {
    let mut value = document.value().clone();
    if settings.has_servers {
        servers::uninstall(settings.host, &mut value);
    }
    if let Some(host) = settings.hooks {
        hooks::uninstall(host, &mut value);
    }
    document.changed_to(&value)
}

fn summary(settings: &Settings, value: &Members) -> Vec<String> {
    let servers = settings.has_servers.then(|| servers::summary(settings.host, value));
    servers.into_iter().chain(settings.hooks.map(|_| hooks::summary(value))).flatten().collect()
}
