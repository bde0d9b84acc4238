//! Words: quoting, variables and substitutions.

use super::cursor::{Parser, ends_word, is_name_byte};
use super::{Form, Part, Word};

impl Parser<'_> {
    pub fn word(&mut self) -> Word {
        let mut word = Word::new();
        loop {
            match (self.rest(), word.last()) {
                ([b'<' | b'>', b'(', ..], _) => {
                    self.at += 2;
                    word.push(Part::Process(self.parenthesised()));
                }
                ([b'(', ..], Some(Part::Plain(before))) if before.ends_with('=') => {
                    self.at += 1;
                    word.push(Part::Array(self.nested(|parser| parser.words_until(")"))));
                }
                // `!(keep)` is nearly everything, and the other extended globs are some of it.
                ([b'(', next, ..], Some(Part::Plain(before)))
                    if before.ends_with(['!', '@', '+', '*', '?']) && *next != b')' =>
                {
                    let glob =
                        format!("{}{}", &before[..before.len() - 1], if before.ends_with('!') { "*" } else { "?*" });
                    word.pop();
                    word.push(Part::Plain(glob));
                    self.at += 1;
                    self.nested(|parser| parser.words_until(")"));
                }
                ([byte, ..], _) if !ends_word(*byte) => self.part(&mut word, ends_word),
                _ => return word,
            }
        }
    }

    /// Text as between double quotes, up to a closer or the end.
    pub fn interpolated(&mut self, closer: Option<u8>) -> Word {
        let (mut word, mut text) = (Word::new(), String::new());
        loop {
            text.push_str(self.take_until(|byte| matches!(byte, b'$' | b'`' | b'\\') || Some(byte) == closer));
            match self.rest() {
                [b'\\', b'\n', ..] => self.at += 2,
                [b'\\', byte, ..] if matches!(byte, b'$' | b'`' | b'\\') || Some(*byte) == closer => {
                    text.push(char::from(*byte));
                    self.at += 2;
                }
                [b'\\', ..] => text.push_str(self.take_char()),
                [b'$' | b'`', ..] => {
                    word.extend((!text.is_empty()).then(|| Part::Quoted(std::mem::take(&mut text))));
                    word.push(self.expansion(true));
                }
                _ => break,
            }
        }
        word.push(Part::Quoted(text));
        word
    }

    /// What follows `((`, through the `))`. It may be two subshells, so its commands must not go unread.
    pub fn arithmetic(&mut self) -> Word {
        let (start, mut open) = (self.at, 2);
        let length = self.rest().iter().position(|&byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        let Some(length) = length else {
            self.fail("a `((` is never closed");
            return Word::new();
        };
        self.at += length + 1;
        match self.text[start..start + length]
            .strip_suffix(')')
            .filter(|sum| !sum.contains(" /") || sum.contains(" / "))
        {
            Some(sum) => self.within(sum, |parser| parser.interpolated(None)),
            None => {
                let script = self.within(&self.text[start - 1..start + length], |parser| parser.whole_script());
                vec![Part::Substitution { script, quoted: true }]
            }
        }
    }

    /// Adds one quoted, expanded or plain piece to a word.
    fn part(&mut self, word: &mut Word, stops: fn(u8) -> bool) {
        self.count_piece();
        if self.eat("\\\n") || self.eat("\\\r\n") {
        } else if self.eat("\\") {
            word.push(Part::Quoted(self.take_char().to_owned()));
        } else if self.eat("'") {
            word.push(Part::Quoted(self.take_until(|byte| byte == b'\'').to_owned()));
            self.expect("'", "a `'` is never closed");
        } else if self.eat("$'") {
            word.push(Part::Quoted(self.escaped()));
        } else if self.eat("\"") || self.eat("$\"") {
            word.extend(self.interpolated(Some(b'"')));
            self.expect("\"", "a `\"` is never closed");
        } else if matches!(self.rest(), [b'$' | b'`', ..]) {
            word.push(self.expansion(false));
        } else {
            let text = self.take_until(|byte| stops(byte) || matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`'));
            word.push(Part::Plain(text.to_owned()));
        }
    }

    fn expansion(&mut self, quoted: bool) -> Part {
        self.count_piece();
        if self.eat("`") {
            let text = self.backquoted();
            return Part::Substitution { script: self.within(&text, |parser| parser.whole_script()), quoted };
        }
        if self.eat("$((") {
            return Part::Variable { name: "sum".to_owned(), form: Form::Computed(self.arithmetic()), quoted };
        }
        if self.eat("$(") {
            return Part::Substitution { script: self.parenthesised(), quoted };
        }
        let braced = self.eat("${");
        if !braced {
            self.eat("$");
        }
        let name = match self.rest() {
            [b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'0'..=b'9', ..] => self.take_char(),
            _ => self.take_until(|byte| !is_name_byte(byte)),
        };
        let is_list = name == "@" || (braced && self.eat("[@]"));
        let form = match if braced { self.operator() } else { Form::Value } {
            Form::Value if name.is_empty() => return Part::Quoted("$".to_owned()),
            Form::Value if is_list => Form::List,
            form => form,
        };
        Part::Variable { name: name.to_owned(), form, quoted }
    }

    /// What follows the name in `${…}`, through the `}`.
    fn operator(&mut self) -> Form {
        let is_fallback = [":-", ":=", "-", "="].iter().any(|operator| self.eat(operator));
        let start = self.at;
        let word = self.nested(|parser| {
            let mut word = Word::new();
            while !matches!(parser.rest(), [] | [b'}', ..]) {
                parser.part(&mut word, |byte| byte == b'}');
            }
            word
        });
        let operator = &self.text.as_bytes()[start..self.at];
        self.expect("}", "a `${` is never closed");
        match operator {
            _ if is_fallback => Form::Fallback(word),
            _ if word.iter().any(|part| !matches!(part, Part::Plain(_) | Part::Quoted(_))) => Form::Computed(word),
            // A check, or a trimmed extension or slash, leaves a path where it was.
            [] | [b':', b'?', ..] | [b'?', ..] | [b'%', b'.', ..] | [b'%', b'%', b'.', ..] | b"%/" | b"[*]" => {
                Form::Value
            }
            _ => Form::Computed(word),
        }
    }

    fn backquoted(&mut self) -> String {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|byte| matches!(byte, b'`' | b'\\')));
            match self.rest() {
                [b'\\', b'`' | b'\\' | b'$', ..] => self.at += 1,
                [b'\\', ..] => {}
                _ => break,
            }
            text.push_str(self.take_char());
        }
        self.expect("`", "a backquote is never closed");
        text
    }

    /// The text of `$'…'`.
    fn escaped(&mut self) -> String {
        let start = self.at;
        loop {
            self.take_until(|byte| matches!(byte, b'\'' | b'\\'));
            if !self.eat("\\") {
                break;
            }
            self.take_char();
        }
        let text = unescape(&self.text[start..self.at]);
        self.expect("'", "a `'` is never closed");
        text
    }
}

/// Decodes the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub(crate) fn unescape(mut text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    while let Some((before, escape)) = text.split_once('\\') {
        decoded.push_str(before);
        let number = |skip: usize, radix, most| {
            let digits = escape[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let code = u32::from_str_radix(&escape[skip..skip + digits], radix).ok();
            (code.and_then(char::from_u32), skip + digits)
        };
        let (character, length) = match escape.chars().next() {
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('0'..='7') => number(0, 8, 3),
            Some('n') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            other => (other, other.map_or(0, char::len_utf8)),
        };
        decoded.extend(character);
        text = &escape[length..];
    }
    decoded + text
}
