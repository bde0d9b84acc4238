//! What is removed, and what must be left alone.

use super::{redact, redact_json};

/// Put together here, so that no scanner takes this file for a leak.
fn key(prefix: &str, length: usize) -> String {
    prefix.chars().chain("Zx81Qw7Lm2".chars().cycle().take(length)).collect()
}

#[test]
fn known_tokens_are_removed_and_named() {
    let jwt = format!("{}.{}.{}", key("eyJ", 20), key("eyJ", 30), key("", 40));
    let pem = format!("-----BEGIN RSA {0}-----\nMIIB\n-----END RSA {0}-----", "PRIVATE KEY");
    for (secret, kind) in [
        (key("sk-proj-", 48), "openai-key"),
        (key("sk-ant-api03-", 80), "anthropic-key"),
        (key("ghp_", 36), "github-token"),
        (key("xoxb-1234-", 24), "slack-token"),
        (key("AKIA", 16).to_uppercase(), "aws-key"),
        (key("ya29.", 60), "google-token"),
        (key("7012345678:AA", 33), "bot-token"),
        (jwt, "jwt"),
        (pem, "private-key"),
    ] {
        let text = format!("ключ ({secret}) failed");
        let redacted = redact(&text);
        assert_eq!((&*redacted.text, redacted.kinds, redacted.count), ("ключ ([redacted]) failed", vec![kind], 1));
    }
}

#[test]
fn secrets_are_found_by_their_surroundings() {
    for (text, expected) in [
        (&*format!("https://t.example/{}/send", key("bot70123:", 35)), "https://t.example/bot[redacted]/send"),
        ("postgres://app:p@ss@db:5432/x", "postgres://app:[redacted]@db:5432/x"),
        ("curl -H 'Authorization: Basic YTpi' x", "curl -H 'Authorization: Basic [redacted]' x"),
        ("sent Bearer abc123def456 twice", "sent Bearer [redacted] twice"),
        ("GET /?a=1&access_token=abc&b=2", "GET /?a=1&access_token=[redacted]&b=2"),
        ("DB_PASSWORD=letmein ./run --token s3cr3t9", "DB_PASSWORD=[redacted] ./run --token [redacted]"),
        ("password: hunter22\nuser: bo", "password: [redacted]\nuser: bo"),
        (r#"{\"apiKey\": \"a\\\"b\", \"n\": 1}"#, r#"{\"apiKey\": \"[redacted]\", \"n\": 1}"#),
        ("password: letmein\n", "password: [redacted]\n"),
        ("Cookie: sid=1; theme=dark\nHost: x", "Cookie: [redacted]\nHost: x"),
    ] {
        assert_eq!(redact(text).text, expected);
        assert_eq!(redact(expected).count, 0, "{expected}");
    }
}

#[test]
fn ordinary_text_and_ids_are_left_alone() {
    for text in [
        "The bearer of this token: a friend. Reset your password: click below.",
        "news:article:sk-hynix-reports-record-profit-2026",
        "token:erc20:1 nft:token:12345678 telegram:1743861600123:1 1743861600:550e8400-e29b-41d4-a716-446655440000",
        "https://example.com:8443/story?id=7&page_token=abc123 git@example.com:a/b.git",
        "let token = lexer.next_token(); password: String, if secret == other {}",
        "API_KEY=$API_KEY TOKEN=\"${TOKEN}\" max_tokens=100",
        "-----BEGIN CERTIFICATE-----",
    ] {
        assert_eq!(redact(text).text, text);
    }
}

#[test]
fn json_keeps_every_other_byte() {
    let json = r#"{ "n": 9007199254740995123, "s": "ripe \ud83c", "pass\u0077ord" : "a\"b", "pin_secret": 1234,
        "token": "USDC", "tokens_in": 5, "secret": null, "env": [{"name": "API_KEY", "value": "x"}, {"value": "y"}] }"#;
    let expected = json.replace(r#"a\"b"#, "[redacted]").replace("1234", r#""[redacted]""#);
    assert_eq!(redact_json(json).text, expected.replace(r#""x""#, r#""[redacted]""#));
}

#[test]
fn escapes_hide_nothing() {
    let json = format!(r#"["é\u00e9\n\u0067{}\n", "https:\/\/a:b@c\/", "{{\"token\":\"t\"}}"]"#, key("hp_", 36));
    let expected = r#"["é\u00e9\n[redacted]\n", "https:\/\/a:[redacted]@c\/", "{\"token\":\"[redacted]\"}"]"#;
    assert_eq!(redact_json(&json).text, expected);
}

#[test]
fn mutated_text_redacts_alike_in_json_which_stays_valid() {
    let fragments = "password|token|Cookie|Authorization|Bearer|--secret|=|:| |\"|'|\\|\n|é|🍎|://|@|a1b2c3d4|%3A|.|eyJ\
        |bot12345|-----BEGIN PRIVATE KEY|-----END|[|$";
    let fragments: Vec<_> = fragments.split('|').collect();
    let mut state = 7u64;
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap()) {
        let mut pick = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            fragments[(state >> 33) as usize % fragments.len()]
        };
        let text: String = (0..10).map(|_| pick()).collect();
        let json = serde_json::to_string(&text).unwrap();
        assert_eq!(serde_json::from_str::<String>(&redact_json(&json).text).unwrap(), redact(&text).text);
    }
}
