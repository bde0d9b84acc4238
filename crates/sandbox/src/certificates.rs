//! A throwaway certificate authority.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

use crate::Sandbox;

impl Sandbox {
    /// Writes `ca.pem`, and `NAME.pem` and `NAME.key` for `server` (on loopback) and `client` (`agent.test`), in the project.
    pub fn write_certificates(&self) {
        self.issue_all().expect("certificates can be made");
    }

    fn issue_all(&self) -> Result<(), rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        self.write("project/ca.pem", authority.pem());
        for (file, name, usage) in [
            ("server", "127.0.0.1", ExtendedKeyUsagePurpose::ServerAuth),
            ("client", "agent.test", ExtendedKeyUsagePurpose::ClientAuth),
        ] {
            let (mut subject, key) = (CertificateParams::new([name.to_owned()])?, KeyPair::generate()?);
            subject.extended_key_usages = vec![usage];
            subject.use_authority_key_identifier_extension = true;
            self.write(format!("project/{file}.pem"), subject.signed_by(&key, &authority)?.pem());
            self.write(format!("project/{file}.key"), key.serialize_pem());
        }
        Ok(())
    }
}
