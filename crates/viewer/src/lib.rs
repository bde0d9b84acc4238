//! The pages of `sealtrail view`. They are rendered here, from the same stories as the commands print.

mod access;
mod frame;
mod json;
mod kept;
mod links;
mod pager;
mod pages;
mod text;
mod visit;

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use http_body_util::BodyExt;
use sealtrail_capture::http::{Listener, runtime};
use tower_service::Service;

use crate::access::Access;
pub use crate::access::PublicUrl;
pub use crate::pages::bundle::Bundle;
pub use crate::visit::Records;

/// What the pages show.
pub enum Source {
    Records(Box<Records>),
    Bundle(Box<Bundle>),
}

pub struct Viewer {
    listener: Listener,
    access: Arc<Access>,
    pages: Router,
}

impl Viewer {
    pub fn new(source: Source, listener: Listener, public_url: Option<PublicUrl>) -> Self {
        let framed = |pages: Router| pages.fallback(pages::not_found).layer(from_fn(frame::wrap));
        let pages = match source {
            Source::Bundle(bundle) => framed(pages::bundle::routes(*bundle)),
            Source::Records(records) => visit::with_records(framed(pages::routes()), *records),
        };
        Self { access: Arc::new(Access::new(listener.address(), public_url)), listener, pages }
    }

    /// Signs in whoever opens it, for as long as this viewer runs.
    pub fn url(&self) -> String {
        self.access.sign_in_url()
    }

    pub fn serve(self) -> io::Result<()> {
        let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
        let router = self
            .pages
            .route("/style.css", asset("text/css; charset=utf-8", include_str!("../assets/style.css")))
            .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("../assets/live.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
            .layer(from_fn_with_state(self.access, access::guard));
        let runtime = runtime()?;
        let handle = runtime.handle().clone();
        runtime.block_on(self.listener.serve(move |request| {
            let (mut router, handle) = (router.clone(), handle.clone());
            async move {
                // Pages read files and ask the signer, so each request gets a thread that may block.
                let answer = tokio::task::spawn_blocking(move || handle.block_on(router.call(request))).await;
                let Ok(response) = answer.unwrap_or_else(|_| Ok(access::broke_down()));
                response.map(|body| body.map_err(io::Error::other).boxed_unsync())
            }
        }))
    }
}
