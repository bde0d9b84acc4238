//! Lists the server's tools for ourselves, when a client calls one that it has not listed through us.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Route, Session, Watch};
use crate::mcp::proxy::listing::Page;
use crate::mcp::wire::{Era, Id, Message, Object, meta};

/// For all pages. After that the call goes on as one of an unknown tool.
const PATIENCE: Duration = Duration::from_secs(10);

impl Session {
    pub(super) fn list_tools(&self, call: &Message, route: &Route) {
        let deadline = Instant::now() + PATIENCE;
        let mut cursor = None;
        loop {
            let (id, (asker, answer)) = (Id::fresh(), mpsc::channel());
            let request = listing_request(&id, call, cursor.as_deref());
            self.expect(id, Watch::OwnListing(asker));
            (route.send)(&request);
            let response = match answer.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(response) if Instant::now() < deadline => response,
                Err(RecvTimeoutError::Disconnected) => return,
                _ => return self.proxy.catalog.lock().stop_asking(),
            };
            let result = Object::parse(&response).and_then(|response| response.object("result")).unwrap_or_default();
            let Some(page) = Page::read(&result) else { return };
            self.proxy.learn(&mut self.proxy.catalog.lock(), &page, cursor.is_none());
            let Some(next) = page.next_cursor() else { return };
            cursor = Some(next.to_owned());
        }
    }
}

/// In the stateless era it says of the client what the call says.
fn listing_request(id: &Id, call: &Message, cursor: Option<&str>) -> String {
    let mut params = Vec::from_iter(cursor.map(|cursor| format!(r#""cursor":{cursor}"#)));
    if call.era() == Era::Stateless {
        let copy = |name: &str| Some(format!(r#""{name}":{}"#, call.meta.get(name)?));
        let members: Vec<_> =
            [meta::VERSION, meta::CLIENT_CAPABILITIES, meta::CLIENT_INFO].into_iter().filter_map(copy).collect();
        params.push(format!(r#""_meta":{{{}}}"#, members.join(",")));
    }
    format!(r#"{{"jsonrpc":"2.0","id":{},"method":"tools/list","params":{{{}}}}}"#, id.json(), params.join(","))
}
