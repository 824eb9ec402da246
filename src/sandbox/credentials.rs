//! Throwaway certificates and tokens.

use std::io;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};

use super::{Error, failed_to};

/// A certificate and the authority that signed it. The authority's key is gone, so it signs
/// nothing else.
pub(super) struct Identity {
    pub(super) authority: rcgen::Certificate,
    pub(super) certificate: rcgen::Certificate,
    pub(super) key: KeyPair,
}

impl Identity {
    pub(super) fn new(hosts: &[&str]) -> Result<Self, Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        (authority.distinguished_name).push(DnType::CommonName, "scalecheck sandbox authority");
        let issuer = CertifiedIssuer::self_signed(authority, key()?)?;

        let mut own =
            CertificateParams::new(Vec::from_iter(hosts.iter().map(|&host| host.to_owned())))?;
        own.distinguished_name
            .push(DnType::CommonName, "scalecheck sandbox");
        // The API server shows the same certificate to etcd, as its client.
        own.extended_key_usages = vec![
            ExtendedKeyUsagePurpose::ServerAuth,
            ExtendedKeyUsagePurpose::ClientAuth,
        ];
        let key = key()?;
        Ok(Self {
            certificate: own.signed_by(&key, &issuer)?,
            authority: AsRef::<rcgen::Certificate>::as_ref(&issuer).clone(),
            key,
        })
    }
}

/// The API server opens a connection to etcd for each type. On a larger curve, etcd's handshakes
/// take longer than all the rest of a start.
fn key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

pub(super) fn random() -> Result<u64, Error> {
    getrandom::u64()
        .map_err(|error| io::Error::other(error.to_string()))
        .map_err(failed_to("get random numbers"))
}

/// 128 random bits, in hexadecimal.
pub(crate) fn token() -> Result<String, Error> {
    Ok(format!("{:016x}{:016x}", random()?, random()?))
}
