//! What becomes of the server's messages. All reach the client, but for the responses to our own requests.

use std::borrow::Cow;

use super::{Session, Watch};
use crate::mcp::proxy::catalog::Catalog;
use crate::mcp::wire::{self, Frame, Message, splice};

impl Session {
    /// The bytes for the client, if any. Returns once a call's result is on record.
    pub fn take_from_server<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let Some(frame) = Frame::parse(&text) else { return Some(bytes.into()) };
        let mut companions = Vec::new();
        let mut relayed: Vec<_> =
            frame.messages.iter().filter_map(|message| self.relay(message, &mut companions)).collect();
        let is_whole = relayed.len() == frame.messages.len() && companions.is_empty();
        if is_whole && relayed.iter().all(|text| matches!(text, Cow::Borrowed(_))) {
            return Some(bytes.into());
        }
        let text = match frame.is_batch || !companions.is_empty() {
            true => wire::batch(&relayed.into_iter().chain(companions.into_iter().map(Cow::Owned)).collect::<Vec<_>>()),
            false => relayed.pop()?.into_owned(),
        };
        Some(text.into_bytes().into())
    }

    fn relay<'a>(&self, message: &Message<'a>, companions: &mut Vec<String>) -> Option<Cow<'a, str>> {
        let pending = message.answers().and_then(|id| self.pending.lock().remove(&id));
        let changed = match pending {
            Some(pending) => {
                companions.extend(pending.companions);
                if let Watch::OwnListing(asker) = pending.watch {
                    let _ = asker.send(message.text().to_owned());
                    return None;
                }
                self.read_response(pending.watch, message)
            }
            None => self.read_notification(message),
        };
        Some(changed.map_or(message.text().into(), Cow::Owned))
    }

    /// Returns another response to send in its place.
    fn read_response(&self, watch: Watch, response: &Message) -> Option<String> {
        let (proxy, result) = (&self.proxy, || response.object.object("result"));
        match watch {
            Watch::Plain | Watch::Subscription | Watch::OwnListing(_) => None,
            Watch::Call(running) => running.answered(proxy, response),
            Watch::TaskState => proxy.hear_of_task(response.text(), &result()?),
            Watch::TaskResult(task) => proxy.hear_task_result(&task, response),
            Watch::Greeting => {
                let result = result()?;
                Some(splice(response.text(), result.text(), &proxy.with_capability(&result)?))
            }
            Watch::Listing { is_first_page } => proxy.relay_listing(&response.object, is_first_page),
        }
    }

    fn read_notification(&self, message: &Message) -> Option<String> {
        match message.method.as_deref()? {
            "notifications/tasks" | "notifications/tasks/status" => {
                self.proxy.hear_of_task(message.text(), &message.params)
            }
            "notifications/tools/list_changed" => {
                *self.proxy.catalog.lock() = Catalog::default();
                None
            }
            _ => None,
        }
    }
}
