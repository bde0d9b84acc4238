//! Walks free text word by word, and finds secrets by their shape or by the name in front of them.

use std::ops::Range;

use super::{MASK, Secret, is_word, names, run_end, tokens};

/// The secrets in order. Their edges are at ASCII bytes or the text's end, so they never split a character.
pub fn secrets(text: &[u8]) -> impl Iterator<Item = Secret> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = run_end(text, at, |byte| !is_word(byte));
            at = run_end(text, start, is_word);
            if start == at {
                return None;
            }
            if let Some(secret) = at_word(text, after_escape(text, start..at)) {
                at = secret.span.end;
                return Some(secret);
            }
        }
    })
}

/// In `\nsk-…` and `%20sk-…` the word begins after the escape.
fn after_escape(text: &[u8], word: Range<usize>) -> Range<usize> {
    match &text[word.start.saturating_sub(1)..word.end] {
        [b'\\', b'n' | b'r' | b't', _, ..] => word.start + 1..word.end,
        [b'%', b'0'..=b'7', low, _, ..] if low.is_ascii_hexdigit() => word.start + 2..word.end,
        _ => word,
    }
}

fn at_word(text: &[u8], word: Range<usize>) -> Option<Secret> {
    if word.len() >= 15
        && let Some(secret) = tokens::prefixed(text, word.clone())
    {
        return Some(secret);
    }
    match text.get(word.end)? {
        b'.' => tokens::dotted(text, word),
        b'%' => tokens::bot_token(text, word),
        b':' => tokens::in_url(text, word.clone())
            .or_else(|| tokens::bot_token(text, word.clone()))
            .or_else(|| named(text, word)),
        b'=' | b'"' | b'\'' | b'\\' => named(text, word),
        b' ' if word.len() >= 5 => tokens::bearer(text, word.clone())
            .or_else(|| tokens::private_key(text, word.clone()))
            .or_else(|| named(text, word)),
        _ => None,
    }
}

/// The value in `name=value`, `name: value`, `"name": "value"` or `--name value`.
fn named(text: &[u8], name: Range<usize>) -> Option<Secret> {
    let closed = run_end(text, name.end, |byte| matches!(byte, b'"' | b'\'' | b'\\'));
    let sign = run_end(text, closed, |byte| byte == b' ');
    let (start, is_tight) = match text.get(sign..)? {
        [b'=', b'=' | b'>', ..] | [b':', b':', ..] => return None,
        [sign_byte @ (b'=' | b':'), ..] => {
            let start = run_end(text, sign + 1, |byte| matches!(byte, b' ' | b'\t'));
            (start, *sign_byte == b'=' && start == name.end + 1)
        }
        [next, ..] if text[name.start..].starts_with(b"--") && *next != b'-' => (sign, false),
        _ => return None,
    };
    let kind = names::announced_by(&text[name.clone()])?;
    let span = match quoted(text, start) {
        Some(span) => span,
        None if start == name.end + 1 && is_in_id(text, &name) => return None,
        None => bare(text, start, kind, is_tight)?,
    };
    (!names::is_harmless(kind, &text[span.clone()])).then_some(Secret { span, kind })
}

/// `nft:token:123` and `token:erc20:123` are ids.
fn is_in_id(text: &[u8], name: &Range<usize>) -> bool {
    text[name.end] == b':'
        && (text[..name.start].ends_with(b":") || text.get(run_end(text, name.end + 1, is_word)) == Some(&b':'))
}

/// What stands between the quotes at `start`, which are themselves escaped in JSON within JSON.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let opening = run_end(text, start, |byte| byte == b'\\');
    let quote = *text.get(opening).filter(|byte| matches!(byte, b'"' | b'\''))?;
    let (depth, mut backslashes) = (opening - start, 0);
    // Each depth may search to the end once, so there must be few.
    (depth < 8).then_some(())?;
    for (at, &byte) in text.iter().enumerate().skip(opening + 1) {
        if byte == b'\n' {
            return Some(opening + 1..at);
        }
        if byte == quote && backslashes % (2 * depth + 2) == depth {
            return Some(opening + 1..at - depth);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(opening + 1..text.len())
}

/// An unquoted value. After `name=` anything counts; elsewhere, prose and program code must survive.
fn bare(text: &[u8], start: usize, kind: &str, is_tight: bool) -> Option<Range<usize>> {
    let in_value = |byte: u8| byte > b' ' && !b"\"'`\\&,;".contains(&byte);
    // Judging by a bounded window keeps the scan linear when many values are turned down.
    let window = &text[..text.len().min(start + 128)];
    let value = &window[start..run_end(window, start, in_value)];
    let is_scheme = ["bearer", "basic", "token", "bot"].iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()));
    if kind == "authorization" && is_scheme {
        let credential = run_end(text, start + value.len(), |byte| byte == b' ');
        return Some(credential..run_end(text, credential, in_value));
    }
    if kind == "cookie" {
        let in_header = |byte: u8| byte >= b' ' && !b"\"'\\".contains(&byte);
        return value.contains(&b'=').then(|| start..run_end(text, start, in_header));
    }
    let is_code = value.starts_with(MASK.as_bytes())
        || value.first().is_some_and(|byte| b"[{".contains(byte))
        || value.iter().find(|&&byte| !is_word(byte) && byte != b'.').is_some_and(|byte| b"([<".contains(byte))
        || !value.iter().any(u8::is_ascii_digit) && names::announced_by(value).is_some() && value.contains(&b'.');
    let is_random = value.len() >= 6 && value.iter().any(u8::is_ascii_digit) || value.len() >= 16;
    // `password: letmein` ends its line, as a sentence does not, and is no type's name.
    let is_setting = kind == "password"
        && matches!(text.get(start + value.len()), None | Some(b'\n' | b'\r'))
        && value.len() >= 6
        && !matches!(value, b"string" | b"String" | b"required" | [.., b'.']);
    let is_secret = !is_code && (is_tight || is_random || is_setting) && !names::is_harmless(kind, value);
    is_secret.then(|| start..run_end(text, start, in_value))
}
