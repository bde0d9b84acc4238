//! What canonical JSON keeps, changes and refuses.

use super::*;

fn canonical(text: &str, mode: Mode) -> Result<String, &'static str> {
    canonicalize(text.as_bytes(), mode).map(|bytes| String::from_utf8(bytes).unwrap()).map_err(|error| error.code())
}

#[test]
fn both_modes_agree_on_what_a_double_holds() {
    let text =
        r#" {"\uff41":[1.0,-0,-0.0,1e21,12.50E-1,0e99], "😀":"\u00e9\/\u001F\n\ud83d\ude00", "a":{"z":null,"":[]}} "#;
    let expected = r#"{"a":{"":[],"z":null},"😀":"é/\u001f\n😀","ａ":[1,0,0,1e+21,1.25,0]}"#;
    assert_eq!(canonical(text, Mode::Strict).unwrap(), expected);
    assert_eq!(canonical(text, Mode::Lossless).unwrap(), expected);
}

#[test]
fn lossless_keeps_what_strict_refuses_or_rounds() {
    for (text, strict) in [
        ("9007199254740992", Err("int_range")),
        ("-1e400", Err("non_finite")),
        (r#""\ud83c!""#, Err("lone_surrogate")),
        ("9007199254740993.0", Ok("9007199254740992".to_owned())),
        ("1e-400", Ok("0".to_owned())),
    ] {
        assert_eq!(canonical(text, Mode::Strict), strict);
        assert_eq!(canonical(text, Mode::Lossless).unwrap(), text);
    }
}

#[test]
fn both_modes_refuse_ambiguous_or_broken_text() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for mode in [Mode::Strict, Mode::Lossless] {
        assert_eq!(canonical(r#"{"a":1,"b":2,"\u0061":3}"#, mode), Err("duplicate_key"));
        assert_eq!(canonical(&nested(129), mode), Err("depth"));
        assert_eq!(canonical(&nested(128), mode), Ok(nested(128)));
        for text in ["", "[1,]", "[,1]", "{,}", "01", "1.", "-", "1 1", "NaN", "\"\n\"", r#""\x""#, r#""\u+123""#, "é"]
        {
            assert_eq!(canonical(text, mode), Err("syntax"), "{text}");
        }
    }
}
