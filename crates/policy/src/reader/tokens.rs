//! Splits Python, JavaScript, Ruby, Perl or PHP into the tokens that they have in common.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// What is between the quotes.
    String(&'a str),
    /// Punctuation, or the end of a line.
    Mark(u8),
}

pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let (bytes, mut tokens, mut at) = (code.as_bytes(), Vec::new(), 0);
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..);
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        let starts_line = matches!(tokens.last(), None | Some(Token::Mark(b'\n' | b';' | b'{')));
        if *first == b'#' || (starts_line && rest.starts_with(b"//")) {
            at += rest.iter().take_while(|&&byte| byte != b'\n').count();
        } else if matches!(first, b'\'' | b'"' | b'`') {
            let quote = if rest.starts_with(&[*first; 3]) { &rest[..3] } else { &rest[..1] };
            let length = string_length(&rest[quote.len()..], quote);
            // The prefix of `f"…"` or `r"…"` is no name.
            tokens.pop_if(|last| matches!(last, Token::Name("f" | "r" | "b" | "rb")) && is_name(&&bytes[at - 1]));
            tokens.push(Token::String(&code[at + quote.len()..at + quote.len() + length]));
            let closed = rest[quote.len() + length..].starts_with(quote);
            at += length + quote.len() * (1 + usize::from(closed));
        } else if is_name(&first) {
            let length = rest.iter().take_while(is_name).count();
            tokens.push(Token::Name(&code[at..at + length]));
            at += length;
        } else {
            tokens.extend((!matches!(first, b' ' | b'\t' | b'\r')).then_some(Token::Mark(*first)));
            at += 1;
        }
    }
    tokens
}

/// A stray quote, as in a regular expression, hides no more than the rest of its line.
fn string_length(text: &[u8], quote: &[u8]) -> usize {
    let (spans_lines, mut at) = (quote.len() == 3 || quote == b"`", 0);
    while at < text.len()
        && !(text[at] == quote[0] && text[at..].starts_with(quote))
        && (spans_lines || text[at] != b'\n')
    {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}
