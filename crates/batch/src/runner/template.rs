//! The command to run for an item. The item is always data: no shell or interpreter reads it as code.

use std::process::Command;

use sealtrail_platform::process;

use crate::Error;

const PLACEHOLDER: &str = "{}";

#[derive(Clone, Debug)]
pub struct Template {
    /// Each word, and whether the item goes into it.
    words: Vec<(String, bool)>,
}

impl Template {
    /// `{}` stands for the item, alone or in a plain word such as `out/{}.json`. With none, the item comes last.
    pub fn new(command: &[String]) -> Result<Self, Error> {
        let before = [""].into_iter().chain(command.iter().map(String::as_str));
        let mut words: Vec<_> =
            command.iter().zip(before).map(|(word, before)| (word.clone(), takes_item(word, before))).collect();
        if !words.iter().any(|(_, takes_item)| *takes_item) {
            if command.iter().any(|word| word.contains(PLACEHOLDER)) {
                return Err(Error::ItemInScript);
            }
            words.push((PLACEHOLDER.to_owned(), true));
        }
        Ok(Self { words })
    }

    pub(super) fn command(&self, item: &str) -> Command {
        let mut words = self.words.iter().map(|(word, takes_item)| match takes_item {
            true => word.replace(PLACEHOLDER, item),
            false => word.clone(),
        });
        let mut command = process::command(words.next().unwrap_or_default());
        command.args(words);
        command
    }

    /// The same for the same words, however they were quoted.
    pub(super) fn digest(&self) -> sealtrail_evidence::Hash {
        let parts: Vec<_> = self.words.iter().flat_map(|(word, _)| [word.as_bytes(), b"\0"]).collect();
        sealtrail_evidence::Hash::of_parts(&parts)
    }
}

fn takes_item(word: &str, before: &str) -> bool {
    let is_code = word.contains(|character: char| character.is_whitespace() || "\"'`$();|<>".contains(character));
    word == PLACEHOLDER || (word.contains(PLACEHOLDER) && !is_code && before != "-c")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(command: &[&str]) -> Result<Vec<String>, Error> {
        let command = Template::new(&crate::seal::owned(command))?.command("a b; {}");
        Ok(command.get_args().map(|word| word.to_string_lossy().into_owned()).collect())
    }

    #[test]
    fn the_item_is_one_argument_and_never_part_of_a_script() {
        assert_eq!(arguments(&["cp", "{}", "out/{}.bak"]).unwrap(), ["a b; {}", "out/a b; {}.bak"]);
        assert_eq!(arguments(&["wc", "-l"]).unwrap(), ["-l", "a b; {}"]);
        assert_eq!(arguments(&["python3", "-c", "seen = {}", "{}"]).unwrap(), ["-c", "seen = {}", "a b; {}"]);
        assert!(matches!(arguments(&["sh", "-c", "echo {}"]), Err(Error::ItemInScript)));
    }
}
