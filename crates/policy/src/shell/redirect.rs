//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::cursor::Parser;
use super::{Part, Redirect, Word};

/// Longer ones come before their prefixes.
const OPERATORS: &[&str] = &["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

/// A here-document whose text starts on the next line.
pub(super) struct PendingDocument {
    delimiter: String,
    /// With a quoted delimiter, nothing in the text is expanded.
    literal: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Takes a redirection, if one is next.
    pub fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        let digits = self.rest().iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        let (stream, rest) = self.rest().split_at(digits);
        if !matches!(rest, [b'<' | b'>' | b'&', ..]) || matches!(rest, [b'<' | b'>', b'(', ..]) {
            return false;
        }
        let Some(&operator) = OPERATORS.iter().find(|operator| rest.starts_with(operator.as_bytes())) else {
            return false;
        };
        self.at += digits + operator.len();
        self.skip_blanks();
        let start = self.at;
        let target = self.word();
        let spelling = &self.text[start..self.at];
        match operator {
            _ if spelling.is_empty() => self.fail("a redirection has no target"),
            "<<" | "<<-" => redirects.push(self.await_document(spelling, operator == "<<-")),
            "<<<" => redirects.push(Redirect::Text(Rc::new(target.into()))),
            "<&" | ">&" if spelling.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            "<" | "<&" => redirects.push(Redirect::Input(target)),
            _ if matches!(stream, b"" | b"1") => redirects.push(Redirect::Output(target)),
            _ => redirects.push(Redirect::Errors(target)),
        }
        true
    }

    /// Reads the text of the documents that the last line announced.
    pub fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.documents) {
            let (start, mut end) = (self.at, self.text.len());
            for line in self.text[start..].split_inclusive('\n') {
                let content = line.trim_end_matches(['\n', '\r']);
                let content = if document.strips_tabs { content.trim_start_matches('\t') } else { content };
                if let Some(after @ ("" | ")" | ")\"")) = content.strip_prefix(&document.delimiter) {
                    end = self.at;
                    // Bash lets the `)` of a substitution follow the delimiter on its line.
                    self.at += if after.is_empty() { line.len() } else { line.rfind(')').unwrap_or_default() };
                    break;
                }
                self.at += line.len();
            }
            let text = &self.text[start..end];
            let word = match document.literal {
                true => vec![Part::Quoted(text.to_owned())],
                false => self.within(text, |parser| parser.interpolated(None)),
            };
            document.text.get_or_init(|| word);
        }
    }

    fn await_document(&mut self, spelling: &str, strips_tabs: bool) -> Redirect {
        let delimiter = spelling.replace(['\'', '"', '\\'], "");
        let (literal, text) = (delimiter.len() != spelling.len(), Rc::new(OnceCell::new()));
        self.documents.push(PendingDocument { delimiter, literal, strips_tabs, text: Rc::clone(&text) });
        Redirect::Text(text)
    }
}
