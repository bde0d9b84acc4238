//! Secrets that their shape gives away. Each finder looks at one word of the text and what follows it.

use std::ops::Range;

use memchr::memmem;

use super::{Secret, is_word, run_end};

/// A prefix, the least number of characters after it, and the kind. The first match wins.
const PREFIXES: &[(&str, usize, &str)] = &[
    ("sk-ant-", 16, "anthropic-key"),
    ("sk-", 20, "openai-key"),
    ("sk_live_", 10, "stripe-key"),
    ("sk_test_", 10, "stripe-key"),
    ("rk_live_", 10, "stripe-key"),
    ("rk_test_", 10, "stripe-key"),
    ("whsec_", 20, "stripe-key"),
    ("ghp_", 20, "github-token"),
    ("gho_", 20, "github-token"),
    ("ghu_", 20, "github-token"),
    ("ghs_", 20, "github-token"),
    ("ghr_", 20, "github-token"),
    ("github_pat_", 20, "github-token"),
    ("glpat-", 20, "gitlab-token"),
    ("xoxb-", 10, "slack-token"),
    ("xoxp-", 10, "slack-token"),
    ("xoxa-", 10, "slack-token"),
    ("xoxr-", 10, "slack-token"),
    ("xoxs-", 10, "slack-token"),
    ("xapp-", 20, "slack-token"),
    ("AIza", 30, "google-key"),
    ("GOCSPX-", 20, "google-key"),
    ("hf_", 30, "huggingface-token"),
    ("npm_", 36, "npm-token"),
    ("pypi-AgE", 30, "pypi-token"),
    ("gsk_", 40, "groq-key"),
    ("xai-", 40, "xai-key"),
    ("r8_", 36, "replicate-token"),
    ("dop_v1_", 40, "digitalocean-token"),
    ("shpat_", 32, "shopify-token"),
    ("lin_api_", 30, "linear-key"),
    ("ntn_", 40, "notion-token"),
    ("AGE-SECRET-KEY-1", 40, "private-key"),
];

/// Tokens with dots in them: a prefix, the least whole length, and the kind.
const DOTTED: &[(&str, usize, &str)] = &[
    ("ya29.", 30, "google-token"),
    ("SG.", 60, "sendgrid-key"),
    ("vk1.a.", 40, "vk-token"),
    ("hvs.", 28, "vault-token"),
];

/// URLs whose path is the credential.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"];

pub fn prefixed(text: &[u8], word: Range<usize>) -> Option<Secret> {
    let token = &text[word.clone()];
    if let [b'A', b'K' | b'S', b'I', b'A', rest @ ..] = token
        && rest.len() == 16
        && rest.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    {
        return Some(Secret { span: word, kind: "aws-key" });
    }
    let (prefix, least, kind) = PREFIXES.iter().find(|(prefix, ..)| starts_with(token, prefix))?;
    let body = &token[prefix.len()..];
    // A slug such as `sk-hynix-results-2026` is short words in lower case. Slack's tokens can look like one.
    let is_slug = !body.iter().any(u8::is_ascii_uppercase)
        && body.split(|byte| matches!(byte, b'-' | b'_')).all(|part| part.len() < 16)
        && prefix.len() <= 4;
    (body.len() >= *least && !is_slug).then_some(Secret { span: word, kind })
}

pub fn dotted(text: &[u8], word: Range<usize>) -> Option<Secret> {
    let rest = &text[word.start..];
    if starts_with(rest, "eyJ") {
        let claims_end = run_end(text, word.end + 1, is_word);
        let is_jwt = word.len() >= 10 && claims_end > word.end + 3 && text.get(claims_end) == Some(&b'.');
        return is_jwt.then(|| Secret { span: word.start..run_end(text, claims_end + 1, is_word), kind: "jwt" });
    }
    let (_, least, kind) = DOTTED.iter().find(|(prefix, ..)| starts_with(rest, prefix))?;
    let end = run_end(text, word.start, |byte| is_word(byte) || byte == b'.');
    (end - word.start >= *least).then_some(Secret { span: word.start..end, kind })
}

/// Telegram's `123456789:AA…`, alone or after `bot` in a URL.
pub fn bot_token(text: &[u8], word: Range<usize>) -> Option<Secret> {
    let number = text[word.clone()].strip_prefix(b"bot").unwrap_or(&text[word.clone()]);
    if number.len() < 5 || !number.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let colon = [":", "%3A", "%3a"].into_iter().find(|colon| starts_with(&text[word.end..], colon))?;
    let start = word.end + colon.len();
    let key = &text[start..run_end(text, start, is_word)];
    let is_token = match number.len() < word.len() {
        true => key.len() >= 16,
        false => (30..=50).contains(&key.len()) && (key.starts_with(b"AA") || key.len() == 35 && is_mixed_case(key)),
    };
    is_token.then_some(Secret { span: word.end - number.len()..start + key.len(), kind: "bot-token" })
}

/// The password in `scheme://user:password@host`, or the path of a webhook.
pub fn in_url(text: &[u8], scheme: Range<usize>) -> Option<Secret> {
    let rest = text[scheme.end..].strip_prefix(b"://")?;
    let start = scheme.end + 3;
    if let Some(webhook) = WEBHOOKS.iter().find(|webhook| starts_with(rest, webhook)) {
        let path = start + webhook.len();
        let end = run_end(text, path, |byte| is_word(byte) || byte == b'/');
        return (end - path >= 20).then_some(Secret { span: path..end, kind: "webhook-url" });
    }
    let authority = &text[start..run_end(text, start, |byte| byte > b' ' && !b"/?\"<>\\".contains(&byte))];
    let user = &authority[..memchr::memrchr(b'@', authority)?];
    let colon = memchr::memchr(b':', user)?;
    let is_secret = !super::names::is_harmless("password", &user[colon + 1..]);
    is_secret.then_some(Secret { span: start + colon + 1..start + user.len(), kind: "url-password" })
}

/// A PEM block, to its end line or, if that was cut off, to the end of the text.
pub fn private_key(text: &[u8], word: Range<usize>) -> Option<Secret> {
    text[word.clone()].ends_with(b"-----BEGIN").then_some(())?;
    let label_end = run_end(text, word.end, |byte| byte.is_ascii_uppercase() || byte == b' ' || byte.is_ascii_digit());
    memmem::find(&text[word.end..label_end], b"PRIVATE KEY")?;
    let end = memmem::find(&text[label_end..], b"-----END").map_or(text.len(), |at| {
        let label = label_end + at + "-----END".len();
        let dashes = run_end(text, label, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
        run_end(text, dashes, |byte| byte == b'-')
    });
    Some(Secret { span: word.end - "-----BEGIN".len()..end, kind: "private-key" })
}

/// `Bearer …` outside a header, where it could also be prose.
pub fn bearer(text: &[u8], word: Range<usize>) -> Option<Secret> {
    text[word.clone()].eq_ignore_ascii_case(b"bearer").then_some(())?;
    let span = word.end + 1..run_end(text, word.end + 1, |byte| is_word(byte) || b".~+/=".contains(&byte));
    let token = &text[span.clone()];
    let is_token = token.len() >= 8 && token.iter().any(u8::is_ascii_digit) || token.len() >= 20;
    is_token.then_some(Secret { span, kind: "authorization" })
}

fn is_mixed_case(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_uppercase) && text.iter().any(u8::is_ascii_lowercase)
}

/// The first byte settles most comparisons without a call.
fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.first() == prefix.as_bytes().first() && text.starts_with(prefix.as_bytes())
}
