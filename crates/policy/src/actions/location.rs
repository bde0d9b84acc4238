//! Resolves a path against the caller's folders, by its text alone, and says what kind of place it is in.

use std::fmt;

use crate::Call;
use crate::pattern::wildcard;

const TEMPORARY: &[&str] =
    &["tmp", "var/tmp", "var/folders", "private/tmp", "private/var/tmp", "private/var/folders", "dev/shm", "run/user"];
/// Writing to these keeps nothing.
const STREAMS: &[&str] =
    &["null", "zero", "stdin", "stdout", "stderr", "tty", "fd", "pts", "random", "urandom", "full"];
/// The longest path that Linux opens. No name is longer than 255 bytes.
const MAX_PATH: usize = 4096;
const MAX_NAME: usize = 255;

/// A path with `.` and `..` resolved. A name that starts with `$` is known only when the call runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    text: String,
    /// In lower case.
    names: Vec<String>,
    /// How many of the names lead to a home folder, and to the project.
    home_depth: Option<usize>,
    project_depth: Option<usize>,
    pub place: Place,
    /// Whether it is in Sealtrail's home, or is a wildcard that takes that in.
    pub in_sealtrail_home: bool,
    pub has_wildcard: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Project,
    Temporary,
    Outside,
    /// Not temporary, where no project is known.
    Unplaced,
    /// The path starts with a value that is known only when the call runs.
    Unknown,
}

/// The caller's folders. Those that paths are compared with are lists of lower-case names.
#[derive(Clone, Default)]
pub(crate) struct Folders {
    pub cwd: Option<String>,
    /// What `$CLAUDE_PROJECT_DIR` and `$SEALTRAIL_HOME` hold.
    pub project: String,
    pub sealtrail_home: String,
    home: Option<String>,
    home_names: Option<Vec<String>>,
    projects: Vec<Vec<String>>,
    sealtrail: Option<Vec<String>>,
    /// Whether a path in none of the projects is known to be out of bounds.
    bounded: bool,
    /// Whether a relative path may start from any folder, as an MCP server's does.
    floating: bool,
}

impl Folders {
    pub fn new(call: &Call<'_>, projects: &[String], served: bool) -> Self {
        fn rooted(folder: Option<&str>) -> Option<&str> {
            folder.filter(|folder| is_rooted(folder))
        }
        let cwd = rooted(call.cwd).or(rooted(call.project));
        let home = rooted(call.home).or_else(|| usual_home(cwd?)).map(str::to_owned);
        let mut folders = Self { home, floating: served || cwd.is_none(), ..Self::default() };
        folders.cwd = cwd.map(|cwd| folders.resolve(cwd));
        folders.project = rooted(call.project).or(cwd).unwrap_or(".").to_owned();
        folders.sealtrail_home = call.sealtrail_home.unwrap_or("~/.local/share/sealtrail").to_owned();
        folders.home_names = folders.home.as_deref().map(|home| names(&folders.resolve(home)));
        folders.sealtrail = rooted(call.sealtrail_home).map(|home| names(&folders.resolve(home)));
        let named = rooted(call.project).or(cwd).into_iter().chain(projects.iter().map(String::as_str));
        // An agent started in `/` or `~` has no project: those hold everything.
        let is_project = |names: &Vec<_>| names.len() > folders.home_depth(names).unwrap_or(0);
        folders.projects = named.map(|project| names(&folders.resolve(project))).filter(is_project).collect();
        let is_named = call.project.is_some() || !projects.is_empty();
        folders.bounded = !folders.projects.is_empty() && (is_named || !served);
        folders
    }

    /// The folders of another machine or a container, where we know only that a command starts in a home.
    pub fn elsewhere() -> Self {
        Self::new(&Call { cwd: Some("~"), ..Call::default() }, &[], false)
    }

    pub fn locate(&self, path: &str) -> Location {
        let text = self.resolve(path);
        let names = names(&text);
        let (mut home_depth, mut project_depth) = (self.home_depth(&names), None);
        let place = if text.starts_with('$') {
            Place::Unknown
        } else if text.starts_with("..") {
            Place::Outside
        } else if is_rooted(&text) {
            project_depth = self.projects.iter().find(|project| names.starts_with(project)).map(Vec::len);
            self.place(&names, home_depth.is_some(), project_depth.is_some())
        } else {
            project_depth = Some(0);
            Place::Project
        };
        if self.floating && !is_rooted(path) {
            // The folder that it starts from may be the home, where settings and keys are hidden files.
            let own = self::names(path);
            let own = &own[own.iter().take_while(|name| *name == "..").count()..];
            if own.first().is_some_and(|name| name.starts_with('.')) && names.ends_with(own) {
                home_depth = Some(names.len() - own.len());
            }
        }
        let in_sealtrail_home = self.sealtrail.as_ref().is_some_and(|home| {
            let is_named = |(own, name): (&String, &String)| {
                own == name || (name != "*" && wildcard(name.as_bytes(), own.as_bytes()))
            };
            names.len() >= home.len() && home.iter().zip(&names).all(is_named)
        });
        let has_wildcard = text.contains(['*', '?', '[']);
        Location { text, names, home_depth, project_depth, place, in_sealtrail_home, has_wildcard }
    }

    /// The path from the root, if its start is known.
    pub fn resolve(&self, path: &str) -> String {
        let path = path.strip_prefix("file://").unwrap_or(path);
        let (base, path) = match path.as_bytes() {
            [b'~'] | [b'~', b'/' | b'\\', ..] => (self.home.as_deref().unwrap_or("~"), &path[1..]),
            [b'~', letter, ..] if letter.is_ascii_alphabetic() => ("/home", &path[1..]),
            [b'$', ..] => ("", path),
            _ if is_rooted(path) => ("", path),
            _ => (self.cwd.as_deref().unwrap_or_default(), path),
        };
        let mut text = String::with_capacity(base.len() + path.len() + 1);
        let from_root = (if base.is_empty() { path } else { base }).starts_with(['/', '\\']);
        for name in base.split(['/', '\\']).chain(path.split(['/', '\\'])) {
            let last = text.rfind('/').map_or(0, |slash| slash + 1);
            match (name, &text[last..]) {
                ("" | ".", _) => {}
                ("..", "") if from_root => {}
                ("..", "~") if last == 0 => text.replace_range(.., "/home"),
                ("..", parent) if !matches!(parent, "" | "..") && !parent.starts_with('$') => {
                    text.truncate(last.saturating_sub(1));
                }
                _ if text.len() > MAX_PATH => {}
                _ => {
                    text.extend((from_root || !text.is_empty()).then_some('/'));
                    text.push_str(&name[..name.floor_char_boundary(MAX_NAME)]);
                }
            }
        }
        if text.is_empty() { if from_root { "/" } else { "." }.to_owned() } else { text }
    }

    fn place(&self, names: &[String], in_home: bool, in_project: bool) -> Place {
        let starts =
            |folder: &&str| folder.split('/').enumerate().all(|(at, name)| names.get(at).is_some_and(|n| n == name));
        let is_stream = matches!(names, [dev, name, ..] if dev == "dev" && STREAMS.contains(&name.as_str()));
        let windows_temp = names.windows(3).any(|names| names == ["appdata", "local", "temp"]);
        // A temporary folder that holds the project or the home is no more disposable than they are.
        let holds_more = self.projects.iter().chain(&self.home_names).any(|inner| inner.starts_with(names));
        if in_project {
            Place::Project
        } else if is_stream
            || windows_temp
            || (TEMPORARY.iter().any(starts) && !in_home && (!holds_more || names.len() == 1))
        {
            Place::Temporary
        } else if self.bounded {
            Place::Outside
        } else {
            Place::Unplaced
        }
    }

    /// Any user's home counts, not only the caller's.
    fn home_depth(&self, names: &[String]) -> Option<usize> {
        // Containers often set the home to `/` or `/tmp`, which must stay what they are.
        let own =
            self.home_names.as_ref().filter(|home| !home.is_empty() && *home != &["tmp"] && names.starts_with(home));
        own.map(Vec::len).or(match names {
            [first, ..] if first == "~" || first == "root" => Some(1),
            [first, _, ..] if first == "home" || first == "users" => Some(2),
            [drive, users, _, ..] if drive.ends_with(':') && users == "users" => Some(3),
            _ => None,
        })
    }
}

impl Location {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn below_root(&self) -> Option<&[String]> {
        // macOS keeps `/etc` and `/var` under `/private`.
        let private = self.names.len() > 1 && self.names[0] == "private";
        (is_rooted(&self.text) && !self.text.starts_with('~')).then(|| &self.names[usize::from(private)..])
    }

    pub fn below_home(&self) -> Option<&[String]> {
        self.names.get(self.home_depth?..)
    }

    pub fn below_project(&self) -> Option<&[String]> {
        self.names.get(self.project_depth?..)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Place {
    const NAMES: [(&str, Self); 5] = [
        ("@project", Self::Project),
        ("@temporary", Self::Temporary),
        ("@outside", Self::Outside),
        ("@unplaced", Self::Unplaced),
        ("@unknown", Self::Unknown),
    ];

    pub fn named(name: &str) -> Result<Self, String> {
        super::choose(&Self::NAMES, "place", name)
    }
}

pub(crate) fn is_rooted(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\' | b'~', ..] | [_, b':'] | [_, b':', b'/' | b'\\', ..])
}

/// The home that a folder is in, on systems that keep homes in the usual place.
pub fn usual_home(folder: &str) -> Option<&str> {
    let rest = folder.strip_prefix("/home/").or_else(|| folder.strip_prefix("/Users/"))?;
    Some(&folder[..folder.len() - rest.len() + rest.find('/').unwrap_or(rest.len())])
}

fn names(path: &str) -> Vec<String> {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_lowercase).collect()
}
