//! One `POST /v2/rpc` a request, with a bearer token or a client certificate.

use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};

use super::{HttpsEndpoint, Token, time_left};
use crate::{ClientError, ConfigError};

pub(super) struct HttpsLink {
    agent: ureq::Agent,
    url: String,
    token: Option<Token>,
}

impl HttpsLink {
    pub fn new(endpoint: &HttpsEndpoint) -> Result<Self, ClientError> {
        let mut tls = TlsConfig::builder();
        if let Some(ca) = &endpoint.ca {
            tls = tls.root_certs(RootCerts::new_with_certs(&read_pem(ca, certificates)?));
        }
        if let Some(cert) = &endpoint.cert {
            let key = read_pem(endpoint.key.as_ref().unwrap_or(cert), |pem| PrivateKey::from_pem(pem))?;
            tls = tls.client_cert(Some(ClientCert::new_with_certs(&read_pem(cert, certificates)?, key)));
        }
        let config = ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false).max_redirects(0);
        Ok(Self {
            agent: config.build().into(),
            url: format!("{}/v2/rpc", endpoint.url),
            token: endpoint.token.clone(),
        })
    }

    pub fn exchange(&self, line: &[u8], deadline: Instant) -> io::Result<Vec<u8>> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(token) = &self.token {
            let token = token.read().map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.config().timeout_global(Some(time_left(deadline))).build();
        let mut response = request.send(line).map_err(to_io)?;
        if response.status().is_server_error() {
            return Err(io::Error::other(format!("it answered {}", response.status())));
        }
        response.body_mut().with_config().read_to_vec().map_err(to_io)
    }
}

fn to_io(error: ureq::Error) -> io::Error {
    match error {
        ureq::Error::Timeout(_) => io::ErrorKind::TimedOut.into(),
        other => other.into_io(),
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<Certificate<'static>>, ureq::Error> {
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(Ok(certificate)),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    };
    ureq::tls::parse_pem(pem).filter_map(certificate).collect()
}

fn read_pem<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, ureq::Error>) -> Result<T, ConfigError> {
    let pem = fs::read(path).map_err(|error| ConfigError::new(path, error))?;
    parse(&pem).map_err(|error| ConfigError::new(path, error))
}
