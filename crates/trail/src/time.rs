//! Times as people give them, and as logs hold them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

/// Nanoseconds since 1970, by which entries are compared.
pub(crate) type Nanos = i64;

/// The time of an entry that has no readable one. It sorts as the oldest, and matches no time filter.
pub(crate) const UNKNOWN: Nanos = Nanos::MIN;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// Text that names no time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a time; give one like `2026-04-05T14:07:00Z`, `2026-04-05T17:07:00+03:00`, `2026-04-05` or `24h`"
)]
pub struct NotATime(String);

/// Reads RFC 3339 with any offset, a date, or how long ago (`90m`, `24h`, `7d`). With no offset, it is UTC.
pub fn parse(text: &str) -> Result<Timestamp, NotATime> {
    parse_at(text, Timestamp::now())
}

/// As [`parse`], counting back from `now`.
pub fn parse_at(text: &str, now: Timestamp) -> Result<Timestamp, NotATime> {
    let ago = || {
        let span = text.trim().parse::<Span>().ok()?.abs();
        Some(now.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_sub(span).ok()?.timestamp())
    };
    absolute(text.trim()).or_else(ago).ok_or_else(|| NotATime(text.to_owned()))
}

/// The specification's form: UTC with milliseconds.
pub fn format(time: Timestamp) -> String {
    format!("{time:.3}")
}

pub(crate) fn nanos(time: Timestamp) -> Nanos {
    time.as_nanosecond().clamp(i128::from(UNKNOWN) + 1, i128::from(Nanos::MAX)) as Nanos
}

pub(crate) fn from_nanos(time: Nanos) -> Option<Timestamp> {
    Timestamp::from_nanosecond(time.into()).ok().filter(|_| time != UNKNOWN)
}

/// The time of an entry whose `timestamp` is this text.
pub(crate) fn of_entry(text: &str) -> Nanos {
    usual(text.as_bytes()).or_else(|| absolute(text).map(nanos)).unwrap_or(UNKNOWN)
}

fn absolute(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// `2026-04-05T14:07:00.123Z`, which nearly every line has, several times faster than the general parser.
fn usual(text: &[u8]) -> Option<Nanos> {
    let text: &[u8; 24] = text.try_into().ok()?;
    let fits = |(byte, form): (&u8, &u8)| if *form == b'0' { byte.is_ascii_digit() } else { byte == form };
    text.iter().zip(b"0000-00-00T00:00:00.000Z").fold(true, |all, pair| all & fits(pair)).then_some(())?;
    let two = |at: usize| ((text[at] - b'0') * 10 + text[at + 1] - b'0') as i8;
    let year = i16::from(two(0)) * 100 + i16::from(two(2));
    let civil = DateTime::new(year, two(5), two(8), two(11), two(14), two(17), 0).ok()?;
    let millis = i64::from(two(20)) * 10 + i64::from(text[22] - b'0');
    Offset::UTC.to_timestamp(civil).ok()?.as_second().checked_mul(NANOS_PER_SECOND)?.checked_add(millis * 1_000_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_instant_is_that_instant() {
        let now = "2026-04-06T00:00:00Z".parse().unwrap();
        for text in ["2026-04-05T00:00:00.000Z", "2026-04-05T03:00:00+03:00", "2026-04-05 00:00:00", "2026-04-05"] {
            assert_eq!(format(parse_at(text, now).unwrap()), "2026-04-05T00:00:00.000Z");
            assert_eq!(of_entry(text), 1_775_347_200 * NANOS_PER_SECOND);
        }
        assert_eq!(parse_at("24h", now), parse_at("2026-04-05", now));
        assert_eq!(parse_at("1d", now), parse_at("2026-04-05", now));
        assert_eq!(of_entry("2026-04-05T14:07:09.123Z"), of_entry("2026-04-05T14:07:09.123000+00:00"));
    }

    #[test]
    fn what_is_no_time_is_named() {
        for text in ["yesterday-ish", "", "2026-02-30T00:00:00.000Z", "01/02/2026"] {
            assert!(parse(text).unwrap_err().to_string().starts_with(&format!("`{text}` is not a time")));
            assert_eq!(of_entry(text), UNKNOWN);
        }
    }
}
