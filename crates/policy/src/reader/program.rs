//! Reads one program's run from its row of the usage table.

use super::flow::{printed, unknown_output};
use super::text::Origin;
use super::usage::{Bound, Language, PROGRAMS, Role, Trait, Usage};
use super::{Reader, Text, cost};
use crate::actions::{Access, Command, Hazard, Place};
use crate::pattern::is_option;

const VERSIONED: &[&str] = &["python", "pypy", "pip", "php", "ruby", "perl", "node"];
/// The BSD versions of these take an option after an operand for a file's name.
const OPTIONS_FIRST: &[&str] = &["rm", "mv", "cp", "chmod", "chown", "ln", "dd"];
/// Patterns find this among a command's variables once the call has moved it to a temporary folder.
const IN_TEMPORARY_FOLDER: &str = "<temporary>";

impl Reader {
    /// Reads a program with its arguments, and gives what it prints.
    pub(super) fn run(&mut self, argv: &[Text], input: Option<&Text>) -> Text {
        let Some((path, args)) = argv.split_first() else { return Text::default() };
        if !self.afford(cost::COMMAND + argv.iter().map(|arg| cost::WORD / 2 + arg.text.len()).sum::<usize>()) {
            return Text::default();
        }
        let name = program_name(&path.text);
        if name.starts_with("${") {
            let origin = path.origin.clone();
            return self.run_text(
                Language::Code,
                &Text { text: path.text[path.text.rfind('$').unwrap_or(0)..].into(), origin },
                None,
            );
        }
        if let Some(output) = self.call_function(&path.text, args, input) {
            return output;
        }
        if path.text.contains('/')
            && let Some(output) = self.run_written(&path.text, None, args)
        {
            return output;
        }
        self.nested(|reader| reader.program(name, args, input))
    }

    /// Does what the roles say, and gives what the program or function prints.
    pub(super) fn perform(
        &mut self,
        usage: &Usage,
        command: &Command,
        bound: &Bound<'_>,
        input: Option<&Text>,
    ) -> Text {
        if let Some(folder) = bound.all(Role::Folder).last() {
            return self.in_subshell(|reader| {
                reader.enter(&folder.text);
                reader.perform_here(usage, command, bound, input)
            });
        }
        self.perform_here(usage, command, bound, input)
    }

    fn program(&mut self, name: String, args: &[Text], input: Option<&Text>) -> Text {
        let respelt = respelt(&name, args);
        let args = respelt.as_deref().unwrap_or(args);
        let mut command = Command::new(name, args.iter().map(|arg| arg.text.clone()).collect());
        command.environment.clone_from(&self.environment);
        command.familiar = PROGRAMS.describes(&command.program);
        let usage = PROGRAMS.find(&command.program, &command).filter(|usage| !usage.is_empty());
        let usage = usage.or_else(|| PROGRAMS.find("<any>", &command));
        let bound = usage.map(|usage| usage.bind(&command, args)).unwrap_or_default();
        let own = args.len() - bound.inner.map_or(0, |(_, inner)| inner.len());
        let runs_text = bound.values.iter().any(|(role, _)| matches!(role, Role::Runs(_)));
        if !runs_text && only_explains(&command.program, &command.folded[..own]) {
            return Text::unknown(["help"]);
        }
        if self.is_in_temporary_folder(&bound) {
            command.environment.push(IN_TEMPORARY_FOLDER.to_owned());
        }
        // The place is taken first, so that a wrapper is listed before what it runs.
        let place = self.actions.commands.len();
        self.actions.commands.push(Command::default());
        if !command.familiar {
            self.read_path_operands(args);
        }
        let output = match (self.builtin(&command, args, input), usage) {
            (Some(output), _) => output,
            (None, Some(usage)) => self.perform(usage, &command, &bound, input),
            (None, None) => unknown_output(&command),
        };
        self.actions.commands[place] = command;
        output
    }

    fn is_in_temporary_folder(&mut self, bound: &Bound<'_>) -> bool {
        let named = bound.all(Role::Folder).last().map(|folder| folder.text.as_str());
        let Some(folder) = named.or((!self.earlier_folders.is_empty()).then_some(".")) else { return false };
        let location = self.folders.locate(folder);
        self.afford(cost::WORD * location.names().len()) && location.place == Place::Temporary
    }

    /// An unknown program presumably reads the files that it is given. An option's value is rather a setting.
    fn read_path_operands(&mut self, args: &[Text]) {
        for (index, Text { text, .. }) in args.iter().enumerate() {
            let is_setting = is_option(text) || (index > 0 && is_option(&args[index - 1].text));
            if !is_setting && text.contains('/') && !text.contains([' ', '=', ':']) {
                self.touch(Access::Read, text);
            }
        }
    }

    fn perform_here(&mut self, usage: &Usage, command: &Command, bound: &Bound<'_>, input: Option<&Text>) -> Text {
        let content = self.gather(bound, input);
        let is_outbound = bound.all(Role::Host).filter(|host| self.contact(&host.text)).count() > 0;
        if is_outbound || (usage.has(Trait::Network) && bound.all(Role::Host).next().is_none()) {
            let sent = self.outgoing(bound, input);
            self.send(&sent);
            // Copying a dump to a host or a bucket is a backup. Posting it is not.
            if sent.origin.dump && usage.has(Trait::Network) {
                self.hazard(Hazard::UploadsSecrets, || "sends a database's dump to another machine".to_owned());
            }
        }
        let ran = match usage.has(Trait::Elsewhere) {
            true => self.elsewhere(|reader| reader.run_parts(usage, bound, input)),
            false => self.run_parts(usage, bound, input),
        };
        let mut output = ran.unwrap_or_else(|| printed(usage, command, bound, &content));
        output.origin.downloaded |= is_outbound && usage.has(Trait::Network);
        self.change_files(usage, bound, content, &output);
        output
    }

    /// Reads the commands, scripts and SQL that a program is given to run, if any, and gives what they print.
    fn run_parts(&mut self, usage: &Usage, bound: &Bound<'_>, input: Option<&Text>) -> Option<Text> {
        let mut output: Option<Text> = None;
        for (role, source) in &bound.values {
            if let Role::Runs(language) = role {
                // In `sh -c SCRIPT NAME ARGS…`, the script's arguments start after its name.
                if let Some((Role::Script, [_, args @ ..])) = bound.inner {
                    self.set_parameters(args);
                }
                let printed = self.in_subshell(|reader| reader.run_text(*language, source, input));
                output.get_or_insert_default().push("\n", &printed);
            }
        }
        match bound.inner {
            _ if output.is_some() => output,
            Some((Role::Script, [file, args @ ..])) if !matches!(&*file.text, "-" | "/dev/stdin") => {
                Some(self.run_script_file(file, args, usage.input, input))
            }
            Some((Role::Command, argv)) => Some(self.run_wrapped(usage, bound, argv, input)),
            // SQL from another program is a dump, which is no more ours to read than a file is.
            _ if usage.input == Some(Language::Sql) && input?.is_unknown() => None,
            _ => Some(self.run_text(usage.input?, input?, None)),
        }
    }

    fn run_wrapped(&mut self, usage: &Usage, bound: &Bound<'_>, argv: &[Text], input: Option<&Text>) -> Text {
        if usage.has(Trait::Feeds) {
            let placeholder = bound.all(Role::Placeholder).last().map_or("{}", |placeholder| &placeholder.text);
            return self.feed(argv, placeholder, usage.has(Trait::Joins), input);
        }
        if usage.has(Trait::Joins) {
            let language = usage.input.unwrap_or(Language::Shell);
            return self.run_text(language, &Text::joined(" ", argv), input);
        }
        let count = argv
            .iter()
            .take_while(|arg| arg.text == "-" || (arg.text.contains('=') && !arg.text.starts_with(['/', '.'])))
            .count();
        let exported = self.environment.len();
        for assignment in &argv[..count] {
            self.assign(assignment);
            self.export(assignment);
        }
        let output = self.run(&argv[count..], input);
        self.environment.truncate(exported);
        output
    }

    /// A script that the call did not write itself is known only by its name: `python manage.py flush`.
    fn run_script_file(
        &mut self,
        file: &Text,
        args: &[Text],
        language: Option<Language>,
        input: Option<&Text>,
    ) -> Text {
        if file.text.starts_with("https://") || file.text.starts_with("http://") {
            let origin = Origin { downloaded: true, ..Origin::default() };
            return self.run_text(Language::Code, &Text { text: "${download}".to_owned(), origin }, None);
        }
        self.run_written(&file.text, language, args).unwrap_or_else(|| {
            let name = program_name(&file.text);
            self.nested(|reader| reader.program(name, args, input))
        })
    }

    fn run_written(&mut self, path: &str, language: Option<Language>, args: &[Text]) -> Option<Text> {
        if self.written.is_empty() {
            return None;
        }
        let path = self.folders.resolve(path);
        let script = self.written.get(&path)?.clone();
        // A compiler's output is a program like any other.
        if script.is_unknown() && !script.origin.downloaded && (script.origin.stored || language.is_none()) {
            return None;
        }
        let interpreter = script.text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let is_code = interpreter.is_some_and(|line| VERSIONED.iter().any(|name| line.contains(name)));
        self.set_parameters(args);
        Some(self.run_text(language.unwrap_or(if is_code { Language::Code } else { Language::Shell }), &script, None))
    }
}

/// `/usr/bin/Python3.12.exe` is `python`, `prisma@latest` is `prisma`, and `@railway/cli` is `railway`.
fn program_name(path: &str) -> String {
    let path = path.strip_prefix('@').and_then(|package| Some(package.split_once("/cli")?.0)).unwrap_or(path);
    let name = crate::actions::folded(path.rsplit(['/', '\\']).next().unwrap_or(path));
    let name = name.split('@').next().unwrap_or_default().trim_end_matches(".exe");
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    if VERSIONED.contains(&stem) { stem } else { name }.to_owned()
}

/// `tar xf` means `tar -xf`, and `python -mpip` means `python -m pip`.
fn respelt(program: &str, args: &[Text]) -> Option<Vec<Text>> {
    let (first, rest) = args.split_first()?;
    let spelling = match program {
        "tar" if !is_option(&first.text) => format!("-{}", first.text),
        "python" => first.text.strip_prefix("-m").filter(|module| !module.is_empty())?.to_owned(),
        _ => return None,
    };
    Some([first.with(spelling)].into_iter().chain(rest.iter().cloned()).collect())
}

/// Whether the program is asked only for help, or for what it would do.
fn only_explains(program: &str, args: &[String]) -> bool {
    let takes_files = OPTIONS_FIRST.contains(&program);
    let is_own =
        |arg: &&String| if takes_files { is_option(arg) && *arg != "--" } else { program != "git" || *arg != "--" };
    let asks = |(index, arg): (usize, &String)| match arg.split_once('=') {
        _ if index > 0 && matches!(args[index - 1].as_str(), "-o" | "-m" | "-e") => false,
        Some((name, value)) => name == "--dry-run" && !matches!(value, "false" | "none" | "0"),
        None => matches!(
            arg.as_str(),
            "--help" | "-help" | "--dry-run" | "--dry_run" | "--dryrun" | "--what-if" | "-whatif"
        ),
    };
    match args {
        _ if matches!(program, "echo" | "printf" | "find") => false,
        [only] if only == "--version" => true,
        [subcommand, last] if last == "-h" && !takes_files && !is_option(subcommand) && program != "shutdown" => true,
        [.., last] if last == "help" && program == "aws" => true,
        _ => args.iter().take_while(is_own).enumerate().any(asks),
    }
}
