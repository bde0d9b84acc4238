//! The range and the canonical spelling of a number token.

use super::{JsonError, Mode};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

pub(super) fn is_integer(token: &str) -> bool {
    !token.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Refuses a token, found at byte `at`, that languages would read differently.
pub(super) fn check_range(token: &str, at: usize) -> Result<(), JsonError> {
    if is_integer(token) {
        let is_safe = token.trim_start_matches('-').parse().is_ok_and(|size: u64| size <= MAX_SAFE_INTEGER);
        return if is_safe { Ok(()) } else { Err(JsonError::IntRange(at)) };
    }
    if token.parse().is_ok_and(f64::is_finite) { Ok(()) } else { Err(JsonError::NonFinite(at)) }
}

pub(super) fn write(token: &str, mode: Mode, out: &mut Vec<u8>) {
    if is_integer(token) {
        return out.extend_from_slice(if token == "-0" { b"0" } else { token.as_bytes() });
    }
    let mut buffer = ryu_js::Buffer::new();
    let shortest = token.parse().ok().filter(|value: &f64| value.is_finite()).map(|value| buffer.format_finite(value));
    let spelling = shortest.filter(|&short| mode == Mode::Strict || short == token || decimal(short) == decimal(token));
    out.extend_from_slice(spelling.unwrap_or(token).as_bytes());
}

/// A number's exact size: its significant digits and the power of ten of the last.
fn decimal(token: &str) -> Option<(String, i64)> {
    let (mantissa, exponent) = token.split_once(['e', 'E']).unwrap_or((token, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = [whole, fraction].concat();
    let padded = padded.trim_start_matches(['-', '0']);
    let digits = padded.trim_end_matches('0');
    if digits.is_empty() {
        return Some((String::new(), 0));
    }
    let shift = (padded.len() - digits.len()) as i64 - fraction.len() as i64;
    Some((digits.to_owned(), exponent.parse::<i64>().ok()?.checked_add(shift)?))
}
