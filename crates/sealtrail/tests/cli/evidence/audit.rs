//! TRAIL lines against the digests that were signed.

use std::fs;

use sealtrail_evidence::Hash;
use sealtrail_story::audit::audit;
use sealtrail_trail::{Logs, Reader};

use super::*;
use crate::sandbox;

const LOG: &str = "sealtrail/servers/shop/data/trail.jsonl";

/// Signs an entry of `server`, and gives its line.
fn signed_line(run: &Run, server: &str, id: &str) -> String {
    let entry =
        json!({"version": 2, "content_id": "shop:order:7", "action": "posted", "server": server, "entry_id": id});
    let link = EntryLink {
        entry_id: id.to_owned(),
        digest: Hash::of(entry.to_string().as_bytes()),
        server: server.to_owned(),
    };
    call(run, id, &json!({}), vec![link]);
    format!("{entry}\n")
}

#[test]
fn an_edited_or_removed_line_is_named_and_no_other() {
    let sandbox = sandbox();
    let run = begin(&sandbox);
    let [first, second, third] = ["e1", "e2", "e3"].map(|id| signed_line(&run, "shop", id));
    signed_line(&begin(&sandbox), "a-server-whose-log-is-not-checked", "e4");
    let problems = |content: String| {
        let log = fs::canonicalize(sandbox.write(LOG, content)).unwrap();
        let problems = audit(run.client(), &Reader::new(Logs::file(log))).unwrap().into_iter();
        problems
            .map(|problem| format!("{} {} {}", problem.kind, problem.line, &problem.message[7..9]))
            .collect::<Vec<_>>()
    };
    assert!(problems(format!("\u{feff}{first}\n{second}{third}").replace('\n', "\r\n")).is_empty());
    assert_eq!(problems(format!("{first}{}{third}", second.replace("posted", "failed"))), ["edited-line 2 e2"]);
    assert_eq!(problems(format!("{first}{third}")), ["removed-line 0 e2"]);
    assert_eq!(problems(String::new()).len(), 3);
}
