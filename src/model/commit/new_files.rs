//! New files that nobody wants in a history: secrets, and very large ones.

use std::sync::LazyLock;

use regex::Regex;

pub const MAX_BYTES: u64 = 10 << 20;
/// A larger file is judged by its name alone.
pub const MAX_BYTES_READ: u64 = 64 << 10;

const SECRET_NAMES: [&str; 10] = [
    ".git-credentials",
    ".netrc",
    ".pgpass",
    ".pypirc",
    "credentials.json",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "terraform.tfstate",
];
const SECRET_ENDINGS: [&str; 5] = [".jks", ".keystore", ".p12", ".pfx", ".aws/credentials"];
/// `.env.example` and its like show which values are needed, and hold none.
const SAMPLES: [&str; 6] = ["defaults", "dist", "example", "sample", "schema", "template"];

/// Why a new file should not land, to follow its name. `text` is empty if it was not read.
pub fn objection(path: &str, bytes: u64, text: &str) -> Option<String> {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let private_key = r"-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\n)+([\w-]+: .*\s+)*[A-Za-z0-9+/]{40}";
        Regex::new(&format!(r"{private_key}|:_authToken=[\w-]{{16}}")).expect("the pattern is valid")
    });
    if bytes > MAX_BYTES {
        return Some(format!("is {} MB", bytes.div_ceil(1 << 20)));
    }
    let is_secret = bytes > 0 && has_a_secrets_name(&path.to_lowercase()) || SECRET.is_match(text);
    is_secret.then(|| "looks like a secret".into())
}

fn has_a_secrets_name(path: &str) -> bool {
    let name = file_name(path);
    let is_environment = name == ".env" || name.starts_with(".env.");
    is_environment && !name.split('.').any(|part| SAMPLES.contains(&part))
        || SECRET_NAMES.contains(&name)
        || SECRET_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `text` names the file, and not merely one whose name holds this one's.
pub fn is_named_in(path: &str, text: &str) -> bool {
    let name = file_name(path);
    let is_of_a_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    text.match_indices(name).any(|(at, _)| {
        // A full stop may end the sentence.
        let after = text[at + name.len()..].trim_start_matches('.');
        !text[..at].ends_with(is_of_a_name) && !after.starts_with(is_of_a_name)
    })
}
