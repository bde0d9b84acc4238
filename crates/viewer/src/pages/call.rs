//! One call, with its arguments and result uncut.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use sealtrail_narrative::words::{duration, name, version};
use sealtrail_narrative::{Call, Telling};
use sealtrail_protocol::messages::IdKind;
use sealtrail_story::explain::Excerpt;

use crate::frame::{Problem, Served, page};
use crate::text::{self, Time};
use crate::visit::Visiting;
use crate::{json, links};

#[derive(Template)]
#[template(path = "call.html")]
struct Whole<'a> {
    call: &'a Call,
    run_id: &'a str,
    telling: Telling,
}

impl Whole<'_> {
    fn contents(&self) -> [(&str, Option<&str>); 2] {
        [("Arguments", self.call.args.as_deref()), ("Result", self.call.result.as_deref())]
    }
}

pub async fn show(Extension(visit): Visiting, Path(decision): Path<String>) -> Served {
    let missing = || Problem::not_found(format_args!("no call has the decision id `{decision}`"));
    if !visit.signer.may_have_records() {
        return Err(missing());
    }
    let excerpt = Excerpt::read(&visit.signer, &IdKind::Decision.of(&decision), 0)?;
    let (call, run) = excerpt.call().zip(excerpt.0.runs.first()).ok_or_else(missing)?;
    page(&call.tool, &Whole { call, run_id: &run.run_id, telling: Telling::of(&excerpt.0) })
}
