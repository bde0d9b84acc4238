//! The viewer's own URLs. Ids are anyone's text, so each is encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
/// A longer id would make a list heavy, and may not fit in a request.
const LONGEST_ID: usize = 1024;

pub fn story(id: &str) -> String {
    match id {
        // A browser resolves these in a path, however they are encoded.
        "." | ".." => with_query("/explain", &[("id", id)]),
        _ if id.len() > LONGEST_ID => "/explain".to_owned(),
        _ => under("/explain", id),
    }
}

pub fn under(path: &str, id: &str) -> String {
    format!("{path}/{}", utf8_percent_encode(id, RESERVED))
}

pub fn bundle(run: &str, tenant: &str) -> String {
    with_query(&under("/bundles", &format!("{run}.tkb")), &[("tenant", tenant)])
}

/// Empty values are left out.
pub fn with_query(url: &str, pairs: &[(&str, &str)]) -> String {
    pairs.iter().filter(|(_, value)| !value.is_empty()).fold(url.to_owned(), |url, (name, value)| {
        format!("{url}{}{name}={}", if url.contains('?') { '&' } else { '?' }, utf8_percent_encode(value, RESERVED))
    })
}
