//! Ids that nobody can guess.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::diagnostic::{Diagnostic, Result};

/// A version 4 UUID, fit to be a secret.
pub fn random_id() -> Result<String> {
    let (source, mut bytes) = (Path::new("/dev/urandom"), [0; 16]);
    let read = File::open(source).and_then(|mut file| file.read_exact(&mut bytes));
    read.map_err(|error| Diagnostic::io("read", source, &error))?;
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}
