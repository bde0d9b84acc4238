//! The tokens of strict JSON. serde_json cannot serve here: it rounds numbers and refuses lone surrogates.

use super::{JsonError, MAX_DEPTH, Mode};

pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    pub mode: Mode,
}

/// How a value starts.
pub(super) enum Token<'a> {
    Object,
    Array,
    String(Quoted<'a>),
    Number(&'a str),
    /// `true`, `false` or `null`.
    Word(&'a str),
}

/// A checked string as it was written, without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    pub raw: &'a str,
    pub has_escapes: bool,
}

/// A stretch of a string, or what one escape stands for.
pub(super) enum Piece<'a> {
    Plain(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], mode: Mode) -> Result<Self, JsonError> {
        let text = str::from_utf8(text).map_err(|error| JsonError::InvalidUtf8(error.valid_up_to()))?;
        Ok(Self { text, at: 0, mode })
    }

    /// The start of a value that lies inside `depth` arrays and objects.
    #[inline]
    pub fn token(&mut self, depth: usize) -> Result<Token<'a>, JsonError> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(JsonError::Depth),
            Some(open @ (b'{' | b'[')) => {
                self.at += 1;
                Ok(if open == b'{' { Token::Object } else { Token::Array })
            }
            _ => self.word().map(Token::Word),
        }
    }

    /// Whether another member or element comes before `close`. Takes the comma or the bracket.
    #[inline]
    pub fn has_next(&mut self, close: u8, first: bool) -> Result<bool, JsonError> {
        match self.peek() {
            Some(byte) if byte == close => {
                self.at += 1;
                Ok(false)
            }
            _ if first => Ok(true),
            _ => self.expect(b',').map(|()| true),
        }
    }

    /// A member's name and its colon.
    #[inline]
    pub fn key(&mut self) -> Result<Quoted<'a>, JsonError> {
        let key = self.string()?;
        self.expect(b':').map(|()| key)
    }

    pub fn end(&mut self) -> Result<(), JsonError> {
        self.peek().map_or(Ok(()), |_| Err(JsonError::Syntax(self.at)))
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while matches!(self.byte(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.byte()
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Result<(), JsonError> {
        if self.peek() != Some(byte) {
            return Err(JsonError::Syntax(self.at));
        }
        self.at += 1;
        Ok(())
    }

    fn take(&mut self, any_of: &[u8]) -> bool {
        let found = self.byte().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn word(&mut self) -> Result<&'a str, JsonError> {
        let rest = &self.text[self.at..];
        let word = ["true", "false", "null"].into_iter().find(|word| rest.starts_with(word));
        let word = word.ok_or(JsonError::Syntax(self.at))?;
        self.at += word.len();
        Ok(&rest[..word.len()])
    }

    fn number(&mut self) -> Result<&'a str, JsonError> {
        let start = self.at;
        self.take(b"-");
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            self.digits()?;
        }
        if self.take(b"eE") {
            self.take(b"+-");
            self.digits()?;
        }
        let token = &self.text[start..self.at];
        match self.mode {
            Mode::Strict => super::number::check_range(token, start).map(|()| token),
            Mode::Lossless => Ok(token),
        }
    }

    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(JsonError::Syntax(self.at)) } else { Ok(()) }
    }

    #[inline]
    fn string(&mut self) -> Result<Quoted<'a>, JsonError> {
        self.expect(b'"')?;
        let (start, mut has_escapes) = (self.at, false);
        loop {
            self.at += plain_len(&self.text.as_bytes()[self.at..]);
            match self.byte() {
                Some(b'"') => break,
                Some(b'\\') => self.skip_escape()?,
                _ => return Err(JsonError::Syntax(self.at)),
            }
            has_escapes = true;
        }
        self.at += 1;
        Ok(Quoted { raw: &self.text[start..self.at - 1], has_escapes })
    }

    fn skip_escape(&mut self) -> Result<(), JsonError> {
        let (piece, len) = escape(&self.text.as_bytes()[self.at..]).ok_or(JsonError::Syntax(self.at))?;
        if matches!(piece, Piece::LoneSurrogate(_)) && self.mode == Mode::Strict {
            return Err(JsonError::LoneSurrogate(self.at));
        }
        self.at += len;
        Ok(())
    }
}

impl<'a> Quoted<'a> {
    pub fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        let mut rest = self.raw;
        std::iter::from_fn(move || {
            let (piece, len) = match plain_len(rest.as_bytes()) {
                0 => escape(rest.as_bytes())?,
                len => (Piece::Plain(&rest[..len]), len),
            };
            rest = &rest[len..];
            Some(piece)
        })
    }
}

/// How many bytes come before the first quote, backslash or control character. Looks at eight at a time.
#[inline]
pub(super) fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, 0..b' ' | b'"' | b'\\')).count()
}

/// The escape that `bytes` starts with, and its length.
#[inline]
fn escape(bytes: &[u8]) -> Option<(Piece<'static>, usize)> {
    let character = match bytes.get(1)? {
        b'u' => return unicode_escape(bytes),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        _ => return None,
    };
    Some((Piece::Escaped(character), 2))
}

fn unicode_escape(bytes: &[u8]) -> Option<(Piece<'static>, usize)> {
    let unit = |at: usize| {
        let mut unit = [0; 2];
        hex::decode_to_slice(bytes.get(at..at + 6)?.strip_prefix(br"\u")?, &mut unit).ok()?;
        Some(u16::from_be_bytes(unit))
    };
    let units = [unit(0)?].into_iter().chain(std::iter::once(6).filter_map(unit));
    Some(match char::decode_utf16(units).next()? {
        Ok(character) => (Piece::Escaped(character), 6 * character.len_utf16()),
        Err(error) => (Piece::LoneSurrogate(error.unpaired_surrogate()), 6),
    })
}
