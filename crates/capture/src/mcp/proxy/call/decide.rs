//! Asks the signer about a call, and turns each ruling into what the client or the server is to get.

use std::fmt::Display;
use std::time::Duration;

use sealtrail_evidence::event::{EffectState, EntryLink};
use sealtrail_protocol::messages::{LARGE_RESULT, Ruling, rules};
use sealtrail_protocol::{ClientError, Gated, Held, Permit, Refusal};
use serde_json::json;

use super::{Call, Ending, Running, ServedBy};
use crate::mcp::proxy::Proxy;
use crate::mcp::server::Tools;
use crate::mcp::wire::{self, Era, Object};

pub enum Verdict {
    Forward(Box<Running>),
    /// The response to send. The server sees nothing.
    Answer(String),
    Hold(Box<Call>, Box<Held>),
}

impl Call {
    pub fn decide(mut self, proxy: &Proxy) -> Verdict {
        match self.once(proxy) {
            Ok(once) => self.gate.once = once,
            Err(problem) => return self.undecided(problem),
        }
        let run = proxy.run.id();
        let tools = proxy.catalog.lock().unrecorded_digest(run.as_ref());
        self.gate.artifacts.extend(tools.map(|digest| ("tools".to_owned(), digest.to_string())));
        let gated = proxy.run.gate(&self.gate);
        let is_recorded =
            gated.as_ref().is_ok_and(|gated| !matches!(gated, Gated::Permitted(permit) if permit.decision().is_none()));
        if let Some(digest) = tools.filter(|_| is_recorded) {
            let run = proxy.run.id();
            proxy.catalog.lock().mark_recorded(digest, run);
        }
        self.follow(proxy, gated)
    }

    /// Decides a held call again, now that its approval is answered or has ended.
    pub fn resume(self, proxy: &Proxy, held: &Held) -> Verdict {
        let gated = proxy.run.wait(held, &self.gate, Duration::ZERO);
        self.follow(proxy, gated)
    }

    pub fn undecided(&self, cause: impl Display) -> Verdict {
        Verdict::Answer(self.caller.refusal(sealtrail_protocol::undecided(cause)))
    }

    fn follow(self, proxy: &Proxy, gated: Result<Gated, ClientError>) -> Verdict {
        match gated {
            Ok(Gated::Permitted(permit)) => self.begin(proxy, permit),
            Ok(Gated::Held(held)) => Verdict::Hold(Box::new(self), Box::new(held)),
            Ok(Gated::Refused(refusal)) => Verdict::Answer(self.refuse(proxy, &refusal)),
            Err(error) => self.undecided(error),
        }
    }

    fn begin(self, proxy: &Proxy, permit: Permit) -> Verdict {
        let acknowledged = permit.decision().and_then(|decision| self.log_answer(proxy, decision));
        let mut running = Running::new(self, permit, Vec::from_iter(acknowledged));
        if running.call.served_by != ServedBy::Proxy {
            return Verdict::Forward(Box::new(running));
        }
        let result = proxy.trail.call(&running.call.tool, running.call.gate.args.get()).unwrap_or_default();
        if running.call.tool == "mark_trail" {
            running
                .link(result["content"][0]["text"].as_str().and_then(|line| super::journal::link_to_line(proxy, line)));
        }
        let text = result.to_string();
        let response = running.call.caller.answer(result);
        running.end(proxy, &Ending::Result(Object::parse(&text).unwrap_or_default()));
        Verdict::Answer(response)
    }

    fn refuse(&self, proxy: &Proxy, refusal: &Refusal) -> String {
        let ruling = &refusal.ruling;
        let decision = (&refusal.run.run_id, ruling);
        let is_repeat = ruling.rule_ids.iter().any(|rule| rule == rules::EFFECT_DONE || rule == rules::EFFECT_UNKNOWN);
        let entry: Option<EntryLink> = match is_repeat {
            true => self.log_skipped(proxy, decision),
            false => self.log_answer(proxy, decision).or_else(|| self.log_guarded(proxy, decision)),
        };
        if let Some(entry) = entry {
            proxy.note("cannot sign a TRAIL entry", proxy.run.link(refusal, vec![entry]));
        }
        is_repeat.then(|| self.replay(ruling)).flatten().unwrap_or_else(|| self.caller.refusal(refusal))
    }

    /// The first call's result. The mark comes last, since programs read the first block of content.
    fn replay(&self, ruling: &Ruling) -> Option<String> {
        let earlier =
            ruling.earlier.as_ref().filter(|earlier| earlier.state == EffectState::Done && !self.caller.wants_task)?;
        let result = Object::parse(earlier.result.as_ref()?.get())
            .filter(|result| !result.has(LARGE_RESULT) && !result.is_true("isError"))?;
        let words = format!(
            "Sealtrail replay: this call was already done at {}, and did not run again. This is the first result.",
            earlier.at
        );
        let mark = json!({ "type": "text", "text": words }).to_string();
        let content: Vec<_> =
            wire::items(result.get("content")?)?.into_iter().map(|block| block.get()).chain([&*mark]).collect();

        let origin = json!({ "run_id": earlier.run_id, "at": earlier.at }).to_string();
        let meta = result.object("_meta").unwrap_or_default().with("sealtrail/replay", &origin);
        let mut marked = Object::parse(&result.with("content", &wire::batch(&content)))?.with("_meta", &meta);
        if self.caller.era == Era::Stateless {
            marked = Object::parse(&marked)?.with("resultType", r#""complete""#);
        }
        Some(wire::success(&self.caller.spelled_id, marked))
    }
}
