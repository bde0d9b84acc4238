//! `POST /v2/rpc` over TLS, with a bearer token or a client certificate, and the endpoints for monitoring.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::CertificateDer;
use sealtrail_protocol::ErrorCode;
use sealtrail_protocol::frame::{MAX_FRAME_BYTES, too_large};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::AcceptLoop;
use super::lines::{MOST_CONNECTIONS, Seat, TRANSFER_TIME, too_slow};
use super::tls::Certificates;
use crate::access::{Caller, Role};
use crate::config::Tls;
use crate::methods::{answer, refusal};
use crate::{Result, Signer, monitor};

pub fn bind(signer: &Signer, host: &str) -> io::Result<TcpListener> {
    if tls_of(signer)?.client_ca.is_none() && Caller::with_tokens(&signer.config).next().is_none() {
        return Err(io::Error::other(
            "nobody could sign in; give a `token_file` of at least 16 characters, or a `client_ca`",
        ));
    }
    TcpListener::bind(host)
}

pub fn prepare(signer: &Signer, listener: TcpListener) -> io::Result<AcceptLoop> {
    let mut certificates = Certificates::read(tls_of(signer)?)?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(MOST_CONNECTIONS).build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    Ok(Box::new(move |signer| {
        runtime.block_on(async {
            while let Some(tls) = &signer.config.tls {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        drop(tokio::spawn(serve(Arc::clone(&signer), certificates.current(tls), stream)))
                    }
                    Err(_) => sleep(std::time::Duration::from_millis(10)).await,
                }
            }
        })
    }))
}

fn tls_of(signer: &Signer) -> io::Result<&Tls> {
    signer.config.tls.as_ref().ok_or_else(|| io::Error::other("it needs `[signer.tls]` with a `cert` and a `key`"))
}

async fn serve(signer: Arc<Signer>, acceptor: TlsAcceptor, stream: TcpStream) -> io::Result<()> {
    let _seat = Seat::take().map_err(io::Error::other)?;
    stream.set_nodelay(true)?;
    let stream = timeout(TRANSFER_TIME, acceptor.accept(stream)).await??;
    let names = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).map(names_in);
    let service = service_fn(|request| respond(&signer, names.as_deref(), request));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(TRANSFER_TIME * 6);
    http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

fn names_in(certificate: &CertificateDer<'_>) -> Vec<String> {
    let parsed = webpki::EndEntityCert::try_from(certificate);
    parsed
        .iter()
        .flat_map(|parsed| parsed.valid_dns_names().chain(parsed.valid_uri_names()))
        .map(str::to_owned)
        .collect()
}

async fn respond(
    signer: &Arc<Signer>,
    names: Option<&[String]>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    const JSON: &str = "application/json";
    let text = |status, text: String| (status, "text/plain; version=0.0.4", text.into_bytes());
    let may_monitor = |caller: Caller| caller.has_any(&[Role::Auditor, Role::Operator]);
    let (status, kind, body) = match (request.method(), request.uri().path()) {
        // A refusal is a 200 too: the frame says what went wrong.
        (&Method::POST, "/v2/rpc") => {
            (StatusCode::OK, JSON, call(signer, names, request).await.unwrap_or_else(|error| refusal(&error)))
        }
        (&Method::GET, "/healthz") => text(StatusCode::OK, "ok\n".to_owned()),
        (&Method::GET, "/readyz") => match monitor::readiness(signer) {
            Ok(()) => text(StatusCode::OK, "ready\n".to_owned()),
            Err(why) => text(StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
        },
        (&Method::GET, "/metrics") => match caller_of(signer, names, &request).is_ok_and(may_monitor) {
            true => text(StatusCode::OK, monitor::metrics(signer)),
            false => text(StatusCode::FORBIDDEN, "sign in as an auditor or an operator\n".to_owned()),
        },
        _ => (
            StatusCode::NOT_FOUND,
            JSON,
            refusal(&ErrorCode::InvalidRequest.because("the signer serves `POST /v2/rpc`")),
        ),
    };
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    Ok(response)
}

fn caller_of(signer: &Signer, names: Option<&[String]>, request: &Request<Incoming>) -> Result<Caller> {
    let bearer = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match (bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")), names) {
        (Some((_, token)), _) => Caller::from_token(&signer.config, token.trim()),
        (None, Some(names)) => Caller::from_certificate(&signer.config, names),
        (None, None) => Err(ErrorCode::Unauthenticated.because("send a bearer token or a client certificate")),
    }
}

async fn call(signer: &Arc<Signer>, names: Option<&[String]>, request: Request<Incoming>) -> Result<Vec<u8>> {
    let caller = caller_of(signer, names, &request)?;
    let body = timeout(TRANSFER_TIME, Limited::new(request.into_body(), MAX_FRAME_BYTES).collect())
        .await
        .map_err(|_| too_slow())?;
    let (signer, body) = (Arc::clone(signer), body.map_err(|_| too_large())?.to_bytes());
    tokio::task::spawn_blocking(move || answer(&signer, &caller, &body))
        .await
        .map_err(|error| ErrorCode::Unavailable.because(error))
}
