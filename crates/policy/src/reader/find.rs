//! Programs that run a command for each file or line: `find`, `fd`, `xargs` and `parallel`.

use super::text::FOUND;
use super::usage::Language;
use super::{Reader, Text, cost};
use crate::actions::Access;
use crate::pattern::is_option;

/// Tests that pick out some of the files, without saying which.
const NARROWING: &[&str] = &[
    "-mtime",
    "-mmin",
    "-atime",
    "-amin",
    "-ctime",
    "-cmin",
    "-anewer",
    "-cnewer",
    "-used",
    "-uid",
    "-gid",
    "-nogroup",
    "-size",
    "-empty",
    "-user",
    "-group",
    "-perm",
    "-inum",
    "-regex",
    "-iregex",
    "-xtype",
    "-lname",
    "-nouser",
    "-links",
    "-samefile",
];

impl Reader {
    /// Gives paths that stand for what is found: `src/${found}/*.py`, or `src/*` for everything.
    pub(super) fn find(&mut self, args: &[Text]) -> Text {
        let args = &args[args.iter().take_while(|arg| ["-H", "-L", "-P", "-E", "-x"].contains(&&*arg.text)).count()..];
        let count = args.iter().take_while(|arg| !is_option(&arg.text) && !["(", "!"].contains(&&*arg.text)).count();
        let (roots, mut rest) = args.split_at(count);
        let (mut names, mut narrowed, mut negated, mut output) = (Vec::new(), false, false, None::<Text>);
        while let Some((test, after)) = rest.split_first() {
            rest = after;
            let value = after.first().map_or("", |value| &value.text);
            match test.text.as_str() {
                "-name" | "-iname" | "-path" | "-ipath" | "-wholename" if !negated && value != "*" => {
                    names.push(value.trim_start_matches("./").trim_start_matches("*/"));
                }
                // What is pruned is what the actions do not get, unless they follow at once.
                "-prune" if matches!(value, "-o" | "-or") => names.clear(),
                "(" if negated => rest = &rest[rest.iter().position(|arg| arg.text == ")").unwrap_or(0)..],
                "-type" if value == "l" => narrowed = true,
                "-delete" => {
                    self.found(roots, &names, narrowed).text.lines().for_each(|it| self.touch(Access::Delete, it))
                }
                "-fprint" | "-fprintf" | "-fls" => self.touch(Access::Write, value),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let end = rest.iter().position(|arg| arg.text == ";" || arg.text == "+").unwrap_or(rest.len());
                    let found = self.found(roots, &names, narrowed);
                    output.get_or_insert_default().push("\n", &self.for_each(&rest[..end], "{}", false, &found));
                    rest = &rest[end..];
                }
                test => narrowed |= NARROWING.contains(&test) || test.starts_with("-newer"),
            }
            negated = matches!(test.text.as_str(), "!" | "-not");
        }
        output.unwrap_or_else(|| self.found(roots, &names, narrowed))
    }

    pub(super) fn fd(&mut self, args: &[Text]) -> Text {
        let runs = args.iter().position(|arg| ["-x", "-X", "--exec", "--exec-batch"].contains(&&*arg.text));
        let (search, command) = args.split_at(runs.unwrap_or(args.len()));
        let roots: Vec<_> =
            search.iter().filter(|arg| arg.text.starts_with(['/', '~']) || arg.text == "..").cloned().collect();
        let found = self.found(&roots, &[], search.iter().any(|arg| !is_option(&arg.text) && arg.text != "."));
        if command.is_empty() { found } else { self.feed(&command[1..], "{}", false, Some(&found)) }
    }

    /// Reads a command that gets the lines of its input in place of `placeholder`, or else as further arguments.
    pub(super) fn feed(&mut self, argv: &[Text], placeholder: &str, joins: bool, input: Option<&Text>) -> Text {
        let listed = argv.iter().position(|arg| arg.text == ":::");
        let (argv, items) = match listed {
            Some(at) => (&argv[..at], Text::joined("\n", &argv[at + 1..])),
            None => (argv, input.cloned().unwrap_or_else(|| Text::unknown(["input"]))),
        };
        if !placeholder.is_empty() && argv.iter().any(|arg| arg.text.contains(placeholder)) {
            return self.for_each(argv, placeholder, joins, &items);
        }
        let words = items.text.split_whitespace().take_while(|_| self.afford(cost::WORD)).map(|word| items.with(word));
        let argv: Vec<_> = argv.iter().cloned().chain(words).collect();
        self.run_fed(&argv, joins)
    }

    fn for_each(&mut self, argv: &[Text], placeholder: &str, joins: bool, items: &Text) -> Text {
        let mut output = Text::default();
        let size = |arg: &Text| (cost::WORD + arg.text.len(), arg.text.matches(placeholder).count());
        let (fixed, uses) = argv.iter().map(size).fold((cost::WORD, 0), |sum, arg| (sum.0 + arg.0, sum.1 + arg.1));
        for item in items.text.lines() {
            if !self.afford(fixed + uses.saturating_mul(item.len())) {
                break;
            }
            let fill = |arg: &Text| match arg.text.contains(placeholder) {
                true => items.with(arg.text.replace(placeholder, item)),
                false => arg.clone(),
            };
            output.push("\n", &self.run_fed(&argv.iter().map(fill).collect::<Vec<_>>(), joins));
        }
        output
    }

    fn run_fed(&mut self, argv: &[Text], joins: bool) -> Text {
        if joins { self.run_text(Language::Shell, &Text::joined(" ", argv), None) } else { self.run(argv, None) }
    }

    fn found(&mut self, roots: &[Text], names: &[&str], narrowed: bool) -> Text {
        let (here, mut found) = ([Text::from(".")], Text::default());
        for root in if roots.is_empty() { &here } else { roots } {
            if names.is_empty() && self.afford(cost::WORD + root.text.len()) {
                found.push("\n", &format!("{}/{}", root.text, if narrowed { FOUND } else { "*" }).into());
            }
            for name in names.iter().take_while(|name| self.afford(cost::WORD + root.text.len() + name.len())) {
                found.push("\n", &format!("{}/{FOUND}/{name}", root.text).into());
            }
        }
        found
    }
}
