//! `sealtrail trail used`

use anyhow::ensure;
use sealtrail_text::printable;
use sealtrail_trail::{Entry, Paging};
use serde::Serialize;

use super::columns::Columns;
use super::{Paths, warn_if_empty, warn_if_skipped};
use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Args)]
pub struct Used {
    /// A whole id, such as civitai:image:12345
    content_id: String,
    #[command(flatten)]
    paths: Paths,
    /// Count only this workflow's or person's posts
    #[arg(long)]
    requester: Option<String>,
}

#[derive(Serialize)]
struct Answer<'a> {
    content_id: &'a str,
    used: bool,
    posts: u64,
    last_post: Option<&'a Entry>,
}

impl Used {
    pub fn run(self, output: Output) -> Outcome {
        // An unset variable in a script must not read as "go ahead and post".
        ensure!(!self.content_id.is_empty(), "the content id is empty; give one like `civitai:image:12345`");
        let reader = self.paths.reader()?;
        let page = reader.posts(&self.content_id, self.requester.as_deref(), Paging::newest(1))?;
        warn_if_empty(&reader, page.total)?;
        if page.total == 0 && self.content_id.ends_with(':') {
            warn("the id ends in a colon, and is matched whole; `sealtrail trail get --content-id` takes a prefix");
        }
        warn_if_skipped(page.skipped_lines);
        let (posts, last_post) = (page.total, page.entries.first());
        output.print(&Answer { content_id: &self.content_id, used: posts > 0, posts, last_post }, |out| {
            match (last_post.map(|post| Columns::default().row(post)), posts) {
                (None, _) => writeln!(out, "{} was not posted.", printable(&self.content_id)),
                (Some(row), 1) => writeln!(out, "Posted once:\n{row}"),
                (Some(row), _) => writeln!(out, "Posted {posts} times, last:\n{row}"),
            }
        })?;
        answer(posts > 0)
    }
}
