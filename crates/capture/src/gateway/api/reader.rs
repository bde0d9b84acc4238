//! Reads an answer from the chunks that pass, however they are cut and compressed.

use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use hyper::http::response::Parts;
use sealtrail_evidence::Hash;
use sealtrail_text::mend_surrogates;
use sha2::{Digest, Sha256};

use super::{Answer, Api, chat, messages, responses};
use crate::gateway::encoding::{Decoder, Encoding};
use crate::http::sse::{self, Event, Splitter};

/// A full batch of embeddings takes about half of this. A longer answer is relayed, but not read.
const LARGEST_ANSWER: usize = 256 << 20;

pub struct Reader {
    status: StatusCode,
    digest: Sha256,
    decoder: Decoder,
    form: Form,
    answer: Answer,
}

enum Form {
    Stream(Api, Splitter),
    Whole(Api, Vec<u8>),
    Unread,
}

impl Reader {
    pub fn new(api: Option<Api>, head: &Parts, stream_was_asked: bool) -> Self {
        // Not every server names the type of its stream.
        let is_json =
            head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
        let is_stream = sse::is_stream(&head.headers) || (stream_was_asked && head.status.is_success() && !is_json);
        let form = match api {
            Some(api) if is_stream => Form::Stream(api, Splitter::default()),
            Some(api) => Form::Whole(api, Vec::new()),
            None => Form::Unread,
        };
        let decoder = Decoder::new(Encoding::of(&head.headers), LARGEST_ANSWER);
        Self { status: head.status, digest: Sha256::new(), decoder, form, answer: Answer::default() }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.form, Form::Stream(..))
    }

    /// Clients stop reading at a stream's last event, and need not wait for the end of the body.
    pub fn has_seen_the_end(&self) -> bool {
        self.answer.has_last_event
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if matches!(self.form, Form::Unread) {
            return self.digest.update(chunk);
        }
        match (self.decoder.decode(chunk), &mut self.form) {
            (Ok(content), Form::Stream(api, splitter)) => {
                splitter.push(&content);
                while let Some(event) = splitter.next_event() {
                    take_event(*api, &mut self.answer, &mut self.digest, &event);
                }
            }
            (Ok(content), Form::Whole(_, json)) => {
                self.digest.update(&content);
                json.extend(content);
            }
            (Ok(_), Form::Unread) => {}
            (Err(cause), form) => {
                self.answer.complain(format!("the answer could not be read: {cause}"));
                *form = Form::Unread;
            }
        }
    }

    pub fn finish(self) -> Answer {
        let Self { mut answer, mut digest, .. } = self;
        match self.form {
            // Some servers leave out the last blank line.
            Form::Stream(api, splitter) => {
                take_event(api, &mut answer, &mut digest, &Event(splitter.rest()));
                end_stream(&mut answer);
            }
            Form::Whole(api, json) => take_whole(api, &mut answer, &json),
            Form::Unread => {}
        }
        if !self.status.is_success() {
            let detail = answer.problem.map(|problem| format!(": {problem}")).unwrap_or_default();
            answer.problem = Some(format!("HTTP {}{detail}", self.status.as_u16()));
        }
        Answer { digest: Some(Hash(digest.finalize().into())), ..answer }
    }
}

/// What follows the last event is left out even where it came in the same chunk, so that cuts change no record.
fn take_event(api: Api, answer: &mut Answer, digest: &mut Sha256, event: &Event) {
    let data = event.data();
    let data = data.trim_ascii();
    if data.is_empty() || answer.has_last_event {
        return;
    }
    [data, b"\n"].into_iter().for_each(|part| digest.update(part));
    let taken = match (api, &*mend_surrogates(data)) {
        (_, b"[DONE]") => return answer.has_last_event = true,
        (Api::Chat | Api::Embeddings, json) => chat::take_event(answer, json),
        (Api::Responses, json) => responses::take_event(answer, json),
        (Api::Messages, json) => messages::take_event(answer, json),
    };
    if taken.is_err() {
        answer.complain("an event of the stream could not be read, so this record may lack part of it".to_owned());
    }
}

/// Some servers leave out the last event, and others the stop reason.
fn end_stream(answer: &mut Answer) {
    let ended_well = answer.has_last_event && answer.model.is_some() && answer.problem.is_none();
    answer.is_cut_short = answer.stop_reason.is_none() && !ended_well;
    if answer.is_cut_short {
        answer.complain("the stream ended before the answer was complete".to_owned());
    }
}

fn take_whole(api: Api, answer: &mut Answer, json: &[u8]) {
    let json = mend_surrogates(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
    let taken = match api {
        Api::Chat | Api::Embeddings => chat::take_whole(answer, &json),
        Api::Responses => responses::take_whole(answer, &json),
        Api::Messages => messages::take_whole(answer, &json),
    };
    let says_nothing = answer.model.is_none() && answer.stop_reason.is_none() && answer.usage.is_none();
    if taken.is_err() || (says_nothing && answer.calls.is_empty() && answer.text.is_empty()) {
        answer.complain("the answer could not be read: it is not this API's JSON".to_owned());
    }
}
