//! The signer's certificate and its clients' authority, read again when their files change.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::config::Tls;
use crate::notify::complain;

pub struct Certificates {
    acceptor: TlsAcceptor,
    read_at: [Option<SystemTime>; 3],
}

impl Certificates {
    pub fn read(tls: &Tls) -> io::Result<Self> {
        let read_at = changed_at(tls);
        Ok(Self { acceptor: Arc::new(server_config(tls)?).into(), read_at })
    }

    /// While the files do not fit together, as in the middle of a renewal, the earlier ones serve.
    pub fn current(&mut self, tls: &Tls) -> TlsAcceptor {
        let now = changed_at(tls);
        if std::mem::replace(&mut self.read_at, now) != now {
            Self::read(tls).map_or_else(complain, |renewed| *self = renewed);
        }
        self.acceptor.clone()
    }
}

fn changed_at(tls: &Tls) -> [Option<SystemTime>; 3] {
    [Some(&tls.cert), Some(&tls.key), tls.client_ca.as_ref()].map(|file| file?.metadata().ok()?.modified().ok())
}

fn server_config(tls: &Tls) -> io::Result<ServerConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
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

pub(crate) fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unusable(file, error))
}

fn unusable(file: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("`{}`: {cause}", file.display()))
}
