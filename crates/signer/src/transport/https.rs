//! `POST /v2/rpc` over TLS, with a bearer token or a client certificate.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use sealtrail_protocol::ErrorCode;
use sealtrail_protocol::frame::{MAX_FRAME_BYTES, too_large};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::AcceptLoop;
use super::lines::{MOST_CONNECTIONS, Seat, TRANSFER_TIME, too_slow};
use crate::access::Caller;
use crate::config::Tls;
use crate::methods::{answer, refusal};
use crate::{Result, Signer};

pub fn bind(signer: &Signer, host: &str) -> io::Result<TcpListener> {
    if tls_of(signer)?.client_ca.is_none() && Caller::with_tokens(&signer.config).next().is_none() {
        return Err(io::Error::other(
            "nobody could sign in; give a `token_file` of at least 16 characters, or a `client_ca`",
        ));
    }
    TcpListener::bind(host)
}

pub fn prepare(signer: &Signer, listener: TcpListener) -> io::Result<AcceptLoop> {
    let acceptor = TlsAcceptor::from(Arc::new(server_config(tls_of(signer)?)?));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(MOST_CONNECTIONS).build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    Ok(Box::new(move |signer| {
        runtime.block_on(async {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(serve(Arc::clone(&signer), acceptor.clone(), stream))),
                    Err(_) => sleep(std::time::Duration::from_millis(10)).await,
                }
            }
        })
    }))
}

fn tls_of(signer: &Signer) -> io::Result<&Tls> {
    signer.config.tls.as_ref().ok_or_else(|| io::Error::other("it needs `[signer.tls]` with a `cert` and a `key`"))
}

fn server_config(tls: &Tls) -> io::Result<ServerConfig> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would double the build time")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?;
    let builder = match &tls.client_ca {
        None => builder.with_no_client_auth(),
        Some(file) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(file)?);
            // A client without a certificate may still have a token.
            let verifier =
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider).allow_unauthenticated().build();
            builder.with_client_cert_verifier(verifier.map_err(|error| unusable(file, error))?)
        }
    };
    let key = PrivateKeyDer::from_pem_file(&tls.key).map_err(|error| unusable(&tls.key, error))?;
    builder.with_single_cert(certificates(&tls.cert)?, key).map_err(|error| unusable(&tls.cert, error))
}

fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unusable(file, error))
}

fn unusable(file: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("`{}`: {cause}", file.display()))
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
    let (status, body) = match (request.method(), request.uri().path()) {
        // A refusal is a 200 too: the frame says what went wrong.
        (&Method::POST, "/v2/rpc") => {
            (StatusCode::OK, call(signer, names, request).await.unwrap_or_else(|error| refusal(&error)))
        }
        _ => (StatusCode::NOT_FOUND, refusal(&ErrorCode::InvalidRequest.because("the signer serves `POST /v2/rpc`"))),
    };
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(response)
}

async fn call(signer: &Arc<Signer>, names: Option<&[String]>, request: Request<Incoming>) -> Result<Vec<u8>> {
    let bearer = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let caller = match (bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")), names) {
        (Some((_, token)), _) => Caller::from_token(&signer.config, token.trim())?,
        (None, Some(names)) => Caller::from_certificate(&signer.config, names)?,
        (None, None) => return Err(ErrorCode::Unauthenticated.because("send a bearer token or a client certificate")),
    };
    let body = timeout(TRANSFER_TIME, Limited::new(request.into_body(), MAX_FRAME_BYTES).collect())
        .await
        .map_err(|_| too_slow())?;
    let (signer, body) = (Arc::clone(signer), body.map_err(|_| too_large())?.to_bytes());
    tokio::task::spawn_blocking(move || answer(&signer, &caller, &body))
        .await
        .map_err(|error| ErrorCode::Unavailable.because(error))
}
