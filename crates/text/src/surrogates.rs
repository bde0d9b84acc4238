//! Half an emoji: JavaScript writes `"\ud83c"` when it cuts a string, and serde_json refuses it.

use std::borrow::Cow;

/// The JSON text with each unpaired surrogate escape replaced by `\ufffd`. Its length is unchanged,
/// so offsets into the mended copy hold for the original.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (escaped_unit(json, at), escaped_unit(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut()[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::mend_surrogates;

    #[test]
    fn only_unpaired_escapes_change() {
        let mended = mend_surrogates(br#"["\ud83c\udf4e \ud83c", "\\ud83c", "\udf4e\ud83c"]"#);
        assert_eq!(&*mended, br#"["\ud83c\udf4e \ufffd", "\\ud83c", "\ufffd\ufffd"]"#);
    }
}
