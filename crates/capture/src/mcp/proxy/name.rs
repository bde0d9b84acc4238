//! The name of a server that was given none. It must be known before the server says anything, and never change.

use sealtrail_trail::server_name;

use super::Target;

/// Words that start a server without naming it.
const LAUNCHERS: [&str; 21] = [
    "bash", "bun", "bunx", "deno", "dlx", "docker", "env", "exec", "go", "java", "node", "npm", "npx", "pipx", "pnpm",
    "podman", "run", "sh", "tsx", "uv", "uvx",
];
/// Launchers' options whose value is no name either.
const WITH_VALUE: [&str; 14] = [
    "-e",
    "-v",
    "-w",
    "--directory",
    "--env",
    "--env-file",
    "--from",
    "--mount",
    "--name",
    "--network",
    "--project",
    "--python",
    "--volume",
    "--with",
];
/// Parts of a path that many servers have.
const COMMON: [&str; 9] = ["__main__", "bin", "build", "cli", "dist", "index", "lib", "main", "src"];

pub fn of(target: &Target) -> String {
    match target {
        Target::Command(words) => {
            let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
            server_name(in_command(words.iter().map(|word| &**word)).unwrap_or_default())
        }
        Target::Url { url, .. } => {
            server_name(url.parse::<hyper::Uri>().unwrap_or_default().host().unwrap_or_default())
        }
    }
}

fn in_command<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    while let Some(word) = words.next() {
        if WITH_VALUE.contains(&word) {
            words.next();
        } else if word == "-c" {
            // A script's text may hold a secret.
            return None;
        } else if !word.starts_with('-') && !word.contains('=') {
            let mut stems = word.rsplit('/').filter_map(|part| part.split(['.', '@', ':']).next());
            let stem = stems.find(|stem| !stem.is_empty() && !COMMON.contains(stem))?;
            if !LAUNCHERS.contains(&stem) && !stem.starts_with("python") {
                return Some(stem);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_name_is_the_server_and_not_its_launcher() {
        for (command, name) in [
            ("npx -y @modelcontextprotocol/server-filesystem@1.2 /home", Some("server-filesystem")),
            ("/usr/bin/node /opt/notes/dist/index.js", Some("notes")),
            ("env TOKEN=1 python3.11 -m shop", Some("shop")),
            ("docker run -i --rm -e TOKEN ghcr.io/acme/wiki:2", Some("wiki")),
            ("./target/release/post --fast", Some("post")),
            ("sh -c secret", None),
        ] {
            assert_eq!(super::in_command(command.split(' ')), name);
        }
    }
}
