//! How a host is to start Sealtrail: the program, and the settings that the host would not pass on.

use std::env;
use std::env::consts::EXE_EXTENSION;
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use sealtrail_platform::canonicalize;
use sealtrail_protocol::Home;

const NAME: &str = "sealtrail";

/// Hosts give servers few variables, and a desktop program never sees those of a shell. None of these is a secret.
pub(super) const VARIABLES: [&str; 8] = [
    "SEALTRAIL_HOME",
    "SEALTRAIL_SIGNER",
    "SEALTRAIL_SIGNER_TOKEN_FILE",
    "SEALTRAIL_SIGNER_CA",
    "SEALTRAIL_SIGNER_CERT",
    "SEALTRAIL_SIGNER_KEY",
    "SEALTRAIL_TENANT",
    "SEALTRAIL_PRINCIPAL",
];

pub(super) struct Launcher {
    pub program: String,
    pub variables: Vec<(&'static str, String)>,
}

impl Launcher {
    /// A link on `PATH` outlasts an upgrade. A project's files are shared, so there the bare name is best.
    pub fn find(home: &Home, project: bool) -> io::Result<Self> {
        let own = canonicalize(env::current_exe()?)?;
        let search = env::var_os("PATH").unwrap_or_default();
        let first = env::split_paths(&search)
            .map(|folder| folder.join(NAME).with_extension(EXE_EXTENSION))
            .find(|path| path.is_file());
        let program = match first.filter(|path| path.is_absolute() && canonicalize(path).is_ok_and(|to| to == own)) {
            Some(_) if project => NAME.into(),
            linked => linked.unwrap_or(own),
        };
        let mut variables = Vec::new();
        for name in VARIABLES {
            let value = match (name, variable(name)) {
                ("SEALTRAIL_HOME", None) if variable("XDG_DATA_HOME").is_some() => text(home.root().into())?,
                (_, None) => continue,
                ("SEALTRAIL_TENANT" | "SEALTRAIL_PRINCIPAL", Some(value)) => value,
                (_, Some(url)) if url.contains("://") => url,
                (_, Some(path)) => text(std::path::absolute(path)?)?,
            };
            variables.push((name, value));
        }
        Ok(Self { program: text(program)?.replace(MAIN_SEPARATOR, "/"), variables })
    }

    /// For a shell.
    pub fn command_line(&self, arguments: &[&str]) -> String {
        let settings: Vec<_> = self.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let prefix = settings.first().map(|_| "env").into_iter().chain(settings.iter().map(String::as_str));
        command_line(prefix.chain([&*self.program]).chain(arguments.iter().copied()))
    }

    /// On Windows a host may use any of three shells, and a hook that its shell cannot start decides nothing.
    pub fn check_fits_any_shell(&self) -> Result<(), String> {
        let remedy = match self.variables.first() {
            _ if cfg!(unix) || self.command_line(&[]) == self.program => return Ok(()),
            Some((name, _)) => format!("install without {name}, and set it in your account's environment variables"),
            None => format!("move `{}` to a path of plain letters, digits and dashes", self.program),
        };
        Err(format!("a hook's command must need no quoting on Windows; {remedy}"))
    }

    pub fn note(&self) -> Option<String> {
        variable("SEALTRAIL_SIGNER_TOKEN").map(|_| {
            "SEALTRAIL_SIGNER_TOKEN is a secret, so it was not copied. \
             Put it in a file, set SEALTRAIL_SIGNER_TOKEN_FILE and install again."
                .to_owned()
        })
    }
}

pub(super) fn is_sealtrail(program: &str) -> bool {
    let Some(name) = Path::new(program).file_name() else { return false };
    name == NAME || name == "sealtrail.exe" || env::current_exe().is_ok_and(|own| own.ends_with(name))
}

pub(super) fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn text(path: PathBuf) -> io::Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        io::Error::other(format!("the path `{}` is not UTF-8, so no settings file can hold it", path.display()))
    })
}
