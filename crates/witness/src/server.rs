//! The witness over HTTP.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use sealtrail_evidence::note::witness::{PATH, Refusal};

use crate::{Witness, WitnessError};

const MAX_REQUEST_BYTES: usize = 64 << 10;

/// Serves until the process ends. `complain` hears what the witness's operator should know.
pub fn serve(witness: Witness, listener: TcpListener, complain: fn(String)) -> io::Result<()> {
    let witness = Arc::new(witness);
    let add = async move |body: Bytes| {
        let answer = tokio::task::spawn_blocking(move || respond(witness.add_checkpoint(&body), complain)).await;
        answer.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    let router = Router::new().route(PATH, post(add)).layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
    runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}

fn respond(outcome: Result<String, WitnessError>, complain: fn(String)) -> Response {
    let refusal = match outcome {
        Ok(cosignature) => return cosignature.into_response(),
        Err(WitnessError::Refused(refusal)) => refusal,
        Err(error) => {
            complain(error.to_string());
            return (StatusCode::INTERNAL_SERVER_ERROR, "the witness cannot use its state\n").into_response();
        }
    };
    if refusal == Refusal::Inconsistent {
        complain(format!("refused a signed checkpoint: {refusal}"));
    }
    let content_type = if matches!(refusal, Refusal::OtherSize(_)) { "text/x.tlog.size" } else { "text/plain" };
    let status = StatusCode::from_u16(refusal.http_status()).unwrap_or(StatusCode::BAD_REQUEST);
    (status, [(header::CONTENT_TYPE, content_type)], format!("{refusal}\n")).into_response()
}
