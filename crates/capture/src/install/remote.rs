//! Turns a remote server's entry into one for `wrap --url`, where the host is not needed to reach it.
//!
//! Headers travel in the entry's variables, since any user can read a command line.

use hyper::Uri;
use sealtrail_text::redact;
use serde_json::{Value, json};

use super::Host;
use super::members::{self, Members, is_empty, keep_names, take_from, text};

const HEADER_VARIABLE: &str = "SEALTRAIL_HEADER_";
/// Codex's member that names the variable with a token.
const BEARER: &str = "bearer_token_env_var";
/// Members with which the host itself signs in or makes headers.
const HOSTS_OWN: [&str; 8] = [
    "auth",
    "authProviderType",
    "env_http_headers",
    "headersHelper",
    "http_headers_helper",
    "oauth",
    "oauth_resource",
    "scopes",
];

/// Removes what is remote about the entry, and gives the arguments for `wrap` that stand for it.
pub(super) fn wrap(host: Host, entry: &mut Members, without_credentials: bool) -> Result<Vec<String>, String> {
    let original = entry.clone();
    let url = ["url", "httpUrl"].iter().find_map(|name| text(&original, name)).ok_or("it has no `command` or `url`")?;
    let headers = original.get(headers_key(host)).and_then(Value::as_object).into_iter().flatten();
    let bearer = text(&original, BEARER);
    let names_credential = |name: &str| ["auth", "key", "token"].iter().any(|word| name.to_lowercase().contains(word));
    let has_credentials = bearer.is_some() || headers.clone().any(|(name, _)| names_credential(name));
    if let Some(name) = HOSTS_OWN.iter().find(|name| original.contains_key(**name)) {
        return Err(format!("only {} can act on its `{name}`", host.title()));
    } else if redact(url).count > 0 {
        return Err("its URL holds a secret, which other users could read on a command line".into());
    }

    entry.retain(|name, _| !["url", "httpUrl", BEARER, headers_key(host)].contains(&name.as_str()));
    entry.get_mut("type").into_iter().for_each(|kind| *kind = "stdio".into());
    let mut arguments = vec!["--url".to_owned(), url.to_owned()];
    for (index, (name, value)) in headers.enumerate() {
        let variable = format!("{HEADER_VARIABLE}{}", index + 1);
        arguments.extend(["--header-from".into(), format!("{name}={variable}")]);
        members::object(entry, "env")?.insert(variable, value.clone());
    }
    if let Some(variable) = bearer {
        arguments.extend(["--header".into(), format!("Authorization: Bearer ${{{variable}}}")]);
        members::list(entry, "env_vars")?.push(variable.into());
    }

    // Whatever would not come back the same is another transport, or something that we do not know.
    let mut back = entry.clone();
    unwrap(host, &mut back, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let is_same = original.iter().all(|(name, value)| is_empty(value) || back.get(name) == Some(value));
    if !is_same || url.trim_end_matches('/').ends_with("/sse") {
        Err("its entry does not say streamable HTTP, the one remote transport of `wrap`".into())
    } else if !(without_credentials || has_credentials || is_loopback(url)) {
        Err(format!("{} may sign in to it, which `wrap` cannot; if it needs no sign-in, add `--remote`", host.title()))
    } else {
        Ok(arguments)
    }
}

pub(super) fn unwrap(host: Host, entry: &mut Members, arguments: &[&str]) {
    let after = |option| arguments.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1]);
    // To Gemini CLI a `url` with no `type` may also be the older SSE transport.
    let url_key = if host == Host::Gemini && !entry.contains_key("type") { "httpUrl" } else { "url" };
    entry.insert(url_key.into(), json!(after("--url").next()));
    entry.get_mut("type").into_iter().for_each(|kind| *kind = "http".into());

    let header = |(name, variable): (&str, &str)| Some((name.to_owned(), entry.get("env")?.get(variable)?.clone()));
    let headers: Members = after("--header-from").filter_map(|pair| header(pair.split_once('=')?)).collect();
    if !headers.is_empty() {
        entry.insert(headers_key(host).into(), headers.into());
    }
    take_from(entry, "env", |variables| keep_names(variables, |name| !name.starts_with(HEADER_VARIABLE)));

    let mut bearers = after("--header").filter(|_| host == Host::Codex);
    if let Some(variable) = bearers.find_map(|line| line.strip_prefix("Authorization: Bearer ${")?.strip_suffix('}')) {
        entry.insert(BEARER.into(), variable.into());
        take_from(entry, "env_vars", |names| {
            names.as_array_mut().into_iter().for_each(|names| names.retain(|name| name != variable));
        });
    }
}

fn headers_key(host: Host) -> &'static str {
    if host == Host::Codex { "http_headers" } else { "headers" }
}

fn is_loopback(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}
