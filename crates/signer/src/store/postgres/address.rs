//! A `postgres://` URL, and the TLS that it asks for.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::{Result, StoreError};
use crate::transport::tls::certificates;

#[derive(Clone)]
pub struct Address {
    /// The URL without its password, which is fit to show and to keep.
    pub public: String,
    pub(super) schema: String,
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// The password may also be in `$PGPASSWORD`.
    pub fn parse(url: &str) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| StoreError(format!("cannot use the store's URL: {cause}"));
        let (scheme, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| ["postgres", "postgresql"].contains(scheme))
            .ok_or_else(|| unusable(&"write it as `postgres://USER@HOST/DATABASE`"))?;
        let (user, rest) = rest.split_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let parameters: Vec<_> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let given = |wanted: &str| parameters.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
        let spell = |user: Option<&str>, left_out: &[&str]| {
            let kept = parameters.iter().filter(|(name, _)| !left_out.contains(name));
            let query: Vec<_> = kept.map(|(name, value)| format!("{name}={value}")).collect();
            let user = user.map(|user| format!("{user}@")).unwrap_or_default();
            format!("{scheme}://{user}{place}?{}", query.join("&")).trim_end_matches('?').to_owned()
        };

        let theirs = spell(user, &["schema", "sslmode", "sslrootcert"]);
        let mut config: Config = theirs.parse().map_err(|error| unusable(&super::connection::cause_of(&error)))?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let mode = match given("sslmode") {
            None if config.get_hosts().iter().all(is_this_machine) => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(unusable(&"`sslmode` is `verify-full` or `disable`")),
        };
        config.ssl_mode(mode).application_name("sealtrail");
        let schema = given("schema").unwrap_or("sealtrail").to_owned();
        if !(1..=63).contains(&schema.len())
            || !schema.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        {
            return Err(unusable(&"`schema` is up to 63 small letters, digits and `_`"));
        }
        let tls = tls(mode, given("sslrootcert")).map_err(|cause| unusable(&cause))?;
        Ok(Self { public: spell(user.and_then(|user| user.split(':').next()), &["password"]), schema, config, tls })
    }
}

fn is_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// The server's certificate and name are always checked.
fn tls(mode: SslMode, authority: Option<&str>) -> std::result::Result<MakeRustlsConnect, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authority {
        Some(file) => certificates(file.as_ref()).map_err(|error| error.to_string())?,
        None if mode == SslMode::Disable => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(MakeRustlsConnect::new(config.with_root_certificates(Arc::new(roots)).with_no_client_auth()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_url_has_no_password() {
        let address = Address::parse("postgres://me:dummy@localhost/db?schema=one&password=dummy").unwrap();
        assert_eq!((&*address.public, &*address.schema), ("postgres://me@localhost/db?schema=one", "one"));
    }

    #[test]
    fn only_this_machine_is_reached_in_clear_by_default() {
        let mode = |url| Address::parse(url).unwrap().config.get_ssl_mode();
        assert_eq!(mode("postgres://127.0.0.1/db"), SslMode::Disable);
        assert_eq!(mode("postgres://db.example/db"), SslMode::Require);
        assert!(Address::parse("postgres://db.example/db?sslmode=prefer").is_err());
    }
}
