//! Records what a call does to files and hosts, and follows content from one to the other.

use super::text::Origin;
use super::{Reader, Text, cost};
use crate::actions::{Access, Hazard};

const EVERYTHING: &[&str] = &["*", ".*", "*.*", "**", ".[!.]*", ".[^.]*", ".??*"];
const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal"];

impl Reader {
    pub(super) fn touch(&mut self, access: Access, path: &str) {
        if path.is_empty() || path == "-" || !self.afford(cost::WORD + path.len()) {
            return;
        }
        let resolved = self.folders.resolve(path);
        // Deleting all that a folder holds is as good as deleting it.
        let (folder, name) = resolved.rsplit_once('/').unwrap_or((".", &resolved));
        if matches!(access, Access::Delete | Access::Wipe) && EVERYTHING.contains(&name) {
            self.record(
                Access::Wipe,
                if folder.starts_with('$') { &resolved } else { &resolved[..resolved.len() - name.len()] },
            );
        }
        self.record(access, path);
    }

    /// Reads a file, and gives what is known of its content.
    pub(super) fn content(&mut self, path: &str) -> Text {
        self.touch(Access::Read, path);
        let resolved = self.folders.resolve(path);
        let mut content = self.written.get(&resolved).cloned().unwrap_or_else(|| Text {
            text: "${file}".to_owned(),
            origin: Origin { stored: true, ..Origin::default() },
        });
        self.afford(content.text.len());
        content.origin.files.push(resolved.into());
        content
    }

    pub(super) fn write(&mut self, path: &str, content: Text) {
        self.touch(Access::Write, path);
        let resolved = self.folders.resolve(path);
        if resolved != "/dev/null" && self.afford(content.text.len()) {
            // It may be an append, so what the file held before is kept.
            self.written.entry(resolved).or_default().push("\n", &content);
        }
    }

    /// Puts `content` at a target that may be a file, a folder, or a place on another machine.
    pub(super) fn copy(&mut self, sources: &[&Text], target: &str, content: Text) {
        if is_remote(target) {
            if self.contact(target) {
                self.send(&content);
            }
            return;
        }
        for source in sources {
            let name = source.text.rsplit(['/', ':']).next().unwrap_or_default();
            if is_folder(target) && self.afford(content.text.len()) {
                self.write(&format!("{target}/{name}"), content.clone());
            }
        }
        if !(target.ends_with('/') && is_folder(target)) {
            self.write(target, content);
        }
    }

    /// Notes the host of a URL or of `user@host:path`, and says whether it is another machine.
    pub(super) fn contact(&mut self, address: &str) -> bool {
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        let authority = address.split(['/', '?', '#', '\\']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let host = host.find(']').map_or_else(|| host.split(':').next().unwrap_or_default(), |end| &host[..=end]);
        let host = crate::actions::folded(host.trim_end_matches('.'));
        let is_other = !host.is_empty() && !LOOPBACK.contains(&host.as_str());
        if !host.is_empty() && self.afford(cost::COMMAND) {
            self.actions.hosts.push(host);
        }
        is_other
    }

    /// Notes that content leaves the machine.
    pub(super) fn send(&mut self, content: &Text) {
        content.origin.files.iter().for_each(|file| self.touch(Access::Upload, file));
        if content.origin.secret || content.origin.environment {
            self.hazard(Hazard::UploadsSecrets, || "sends a secret or the environment to another machine".to_owned());
        }
    }

    /// Notes that content reaches the model.
    pub(super) fn show(&mut self, content: &Text) {
        content.origin.files.iter().for_each(|file| self.touch(Access::Show, file));
        if content.origin.secret {
            self.hazard(Hazard::ShowsSecrets, || "prints a secret".to_owned());
        }
    }

    fn record(&mut self, access: Access, path: &str) {
        let location = self.folders.locate(path);
        let cost = cost::FILE + cost::WORD * location.names().len();
        if self.recorded.insert((access, location.to_string())) && self.afford(cost) {
            self.actions.files.push((access, location));
        }
    }
}

/// `host:path` or `s3://bucket`, but not `C:/folder`.
pub(super) fn is_remote(path: &str) -> bool {
    path.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/') && host != "file")
}

/// Going by the name alone: it has no extension, or is hidden.
fn is_folder(path: &str) -> bool {
    !path.starts_with("/dev/") && !path.rsplit('/').next().unwrap_or_default().trim_start_matches('.').contains('.')
}
