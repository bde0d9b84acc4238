//! Names that announce a secret, such as `password`, `apiKey` or `X-Auth-Token`.

use super::MASK;

/// The kind of secret that a member, header, variable or parameter of this name holds.
pub fn announced_by(name: &[u8]) -> Option<&'static str> {
    let mut letters = [0; 24];
    let mut start = letters.len();
    for byte in name.iter().rev().take(32).filter(|byte| byte.is_ascii_alphanumeric()).take(letters.len()) {
        start -= 1;
        letters[start] = byte.to_ascii_lowercase();
    }
    let name = &letters[start..];
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending.as_bytes()));
    match name.last()? {
        b'd' if ends_with_any(&["password", "passwd", "dbpwd", "mysqlpwd"]) => Some("password"),
        b'e' if ends_with_any(&["passphrase"]) => Some("password"),
        b'e' if name == b"cookie" || name == b"setcookie" => Some("cookie"),
        b'e' if name == b"xamzsignature" || name == b"xgoogsignature" => Some("secret"),
        b't' if ends_with_any(&["secret"]) => Some("secret"),
        b's' if ends_with_any(&["credentials", "secrets", "passwords", "apikeys", "dbpass", "smtppass"]) => {
            Some("secret")
        }
        b'y' if ends_with_any(SECRET_KEYS) => Some("api-key"),
        b'n' if name == b"authorization" || ends_with_any(&["proxyauthorization", "httpauthorization"]) => {
            Some("authorization")
        }
        b'n' if ends_with_any(&["token"]) && !ends_with_any(PUBLIC_TOKENS) => Some("token"),
        _ => None,
    }
}

/// Whether a value gives nothing away despite its name: a reference to a secret, a mask, or a currency.
pub fn is_harmless(kind: &str, value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    match value {
        [b'$', b'{', .., b'}'] | [b'$', b'(', ..] | [b'{', b'{', .., b'}'] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] if is_variable(name) => true,
        _ if value.iter().all(|byte| *byte == b'*') || value == MASK.as_bytes() => true,
        // Agents that move money name a coin by its ticker or its contract's address.
        [b'0', b'x', address @ ..] => kind == "token" && address.len() == 40,
        _ => kind == "token" && value.len() <= 5 && value.iter().all(u8::is_ascii_uppercase),
    }
}

const SECRET_KEYS: &[&str] = &[
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "accountkey",
    "subscriptionkey",
    "authkey",
];

/// Cursors, and the tokens of language models.
const PUBLIC_TOKENS: &[&str] = &[
    "pagetoken",
    "nexttoken",
    "paginationtoken",
    "continuationtoken",
    "synctoken",
    "progresstoken",
    "cancellationtoken",
    "idempotencytoken",
    "firsttoken",
    "pertoken",
    "maxtoken",
    "stoptoken",
    "eostoken",
    "bostoken",
    "padtoken",
];
