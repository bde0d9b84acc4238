//! Rewrites JSON as RFC 8785 in one pass. It builds no tree: members move only where they are out of order.

use std::cmp::Ordering;
use std::ops::Range;

use super::scanner::{Piece, Quoted, Scanner, Token, plain_len};
use super::{JsonError, number};

pub(super) fn rewrite(scanner: Scanner<'_>) -> Result<Vec<u8>, JsonError> {
    let out = Vec::with_capacity(scanner.text.len());
    let mut writer = Writer { scanner, out, members: Vec::with_capacity(32), unsorted: Vec::new() };
    writer.value(0)?;
    writer.scanner.end()?;
    Ok(writer.out)
}

/// Appends `text` as a canonical JSON string.
pub(crate) fn write_string(mut text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_len(text.as_bytes()));
        out.extend_from_slice(plain.as_bytes());
        let mut rest = rest.chars();
        let Some(special) = rest.next() else { return out.push(b'"') };
        write_character(special, out);
        text = rest.as_str();
    }
}

struct Writer<'a> {
    scanner: Scanner<'a>,
    out: Vec<u8>,
    /// The members of each object that is still open, with where `"key":value` lies in `out`.
    members: Vec<(Quoted<'a>, Range<usize>)>,
    unsorted: Vec<u8>,
}

impl Writer<'_> {
    fn value(&mut self, depth: usize) -> Result<(), JsonError> {
        match self.scanner.token(depth)? {
            Token::Object => self.object(depth + 1)?,
            Token::Array => self.array(depth + 1)?,
            Token::String(string) => self.string(string),
            Token::Number(token) => number::write(token, self.scanner.mode, &mut self.out),
            Token::Word(word) => self.out.extend_from_slice(word.as_bytes()),
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Result<(), JsonError> {
        self.out.push(b'[');
        let start = self.out.len();
        while self.has_next(b']', start)? {
            self.value(depth)?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<(), JsonError> {
        self.out.push(b'{');
        let (start, first_member) = (self.out.len(), self.members.len());
        while self.has_next(b'}', start)? {
            let (key, from) = (self.scanner.key()?, self.out.len());
            self.string(key);
            self.out.push(b':');
            self.value(depth)?;
            self.members.push((key, from..self.out.len()));
        }
        if !self.members[first_member..].is_sorted_by(|a, b| key_order(a.0, b.0).is_lt()) {
            self.sort(start, first_member)?;
        }
        self.members.truncate(first_member);
        self.out.push(b'}');
        Ok(())
    }

    fn has_next(&mut self, close: u8, start: usize) -> Result<bool, JsonError> {
        let first = self.out.len() == start;
        let more = self.scanner.has_next(close, first)?;
        if more && !first {
            self.out.push(b',');
        }
        Ok(more)
    }

    fn sort(&mut self, start: usize, first_member: usize) -> Result<(), JsonError> {
        let members = &mut self.members[first_member..];
        members.sort_unstable_by(|a, b| key_order(a.0, b.0));
        if let Some(pair) = members.windows(2).find(|pair| key_order(pair[0].0, pair[1].0).is_eq()) {
            return Err(JsonError::duplicate_key(pair[0].0.raw));
        }
        self.unsorted.clear();
        self.unsorted.extend_from_slice(&self.out[start..]);
        self.out.truncate(start);
        for (_, place) in members {
            self.out.extend_from_slice(&self.unsorted[place.start - start..place.end - start]);
            self.out.push(b',');
        }
        self.out.pop();
        Ok(())
    }

    fn string(&mut self, string: Quoted<'_>) {
        self.out.push(b'"');
        match string.has_escapes {
            false => self.out.extend_from_slice(string.raw.as_bytes()),
            true => string.pieces().for_each(|piece| match piece {
                Piece::Plain(text) => self.out.extend_from_slice(text.as_bytes()),
                Piece::Escaped(character) => write_character(character, &mut self.out),
                Piece::LoneSurrogate(unit) => write_unit(unit, &mut self.out),
            }),
        }
        self.out.push(b'"');
    }
}

/// Keys sort by UTF-16 code unit, which is byte order until two differ beyond ASCII.
#[inline]
fn key_order(a: Quoted<'_>, b: Quoted<'_>) -> Ordering {
    if a.has_escapes || b.has_escapes {
        return code_units(a).cmp(code_units(b));
    }
    match a.raw.bytes().zip(b.raw.bytes()).find(|(a, b)| a != b) {
        None => a.raw.len().cmp(&b.raw.len()),
        Some((a, b)) if a.is_ascii() || b.is_ascii() => a.cmp(&b),
        Some(_) => a.raw.encode_utf16().cmp(b.raw.encode_utf16()),
    }
}

fn code_units(string: Quoted<'_>) -> impl Iterator<Item = u16> {
    string.pieces().flat_map(|piece| {
        let mut units = [0; 2];
        let (text, count) = match piece {
            Piece::Plain(text) => (text, 0),
            Piece::Escaped(character) => ("", character.encode_utf16(&mut units).len()),
            Piece::LoneSurrogate(unit) => {
                units[0] = unit;
                ("", 1)
            }
        };
        text.encode_utf16().chain(units.into_iter().take(count))
    })
}

#[inline]
fn write_character(character: char, out: &mut Vec<u8>) {
    let letter = match character {
        '\n' => b'n',
        '\t' => b't',
        '\r' => b'r',
        '\u{8}' => b'b',
        '\u{c}' => b'f',
        '"' | '\\' => character as u8,
        '\0'..' ' => return write_unit(character as u16, out),
        _ => return out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    };
    out.extend_from_slice(&[b'\\', letter]);
}

fn write_unit(unit: u16, out: &mut Vec<u8>) {
    out.extend_from_slice(format!("\\u{unit:04x}").as_bytes());
}
