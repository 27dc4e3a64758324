//! The random document that a producer publishes, and what consumers check it with.

use std::path::Path;

use openssl::rsa::Rsa;
use rand::RngCore;
use secbed_runtime::files::{create_private, create_public, write_private};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::node::Folders;

pub const DOCUMENT: &str = "document";
pub const DOCUMENT_DIGEST: &str = "document.sha256";
pub const PRODUCER_KEY: &str = "producer.pem";

pub fn set_up(
    folders: &Folders,
    size: usize,
    key_file: Option<&Path>,
    cache: &Path,
) -> anyhow::Result<()> {
    let (mut document, files) = (vec![0; size], folders.state.join("files"));
    rand::thread_rng().fill_bytes(&mut document);
    std::fs::create_dir_all(&files)?;
    create_public(&files.join(DOCUMENT), &document)?;
    create_public(
        &folders.public.join(DOCUMENT_DIGEST),
        &Sha256::digest(document),
    )?;
    if let Some(key_file) = key_file {
        if !cache.exists() {
            write_private(
                cache,
                &Zeroizing::new(Rsa::generate(2048)?.private_key_to_pem()?),
            )?;
        }
        let pem = Zeroizing::new(std::fs::read(cache)?);
        let key = Rsa::private_key_from_pem(&pem)?;
        create_private(key_file, &pem)?;
        create_public(
            &folders.public.join(PRODUCER_KEY),
            &key.public_key_to_pem()?,
        )?;
    }
    Ok(())
}
