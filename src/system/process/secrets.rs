//! Keeps the environment's secrets out of logs, replies and feedback.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;

const MASK: &[u8] = b"[masked]";
/// Shorter values are too likely to be ordinary words.
const SHORTEST: usize = 8;

static OURS: LazyLock<Secrets> = LazyLock::new(|| {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    Secrets(Arc::new([])).and(&std::env::vars_os().filter_map(text).collect::<Vec<_>>())
});

/// Replaces the secrets of our own environment.
pub fn mask(text: &str) -> String {
    OURS.mask(text)
}

#[derive(Clone, Debug)]
pub struct Secrets(Arc<[Finder<'static>]>);

impl Secrets {
    /// Those of our own environment, and of the variables that a child gets besides.
    pub fn with(env: &[(String, String)]) -> Self {
        OURS.and(env)
    }

    fn and(&self, env: &[(String, String)]) -> Self {
        let found = env.iter().filter_map(|(name, value)| secret_in(name, value));
        let mut added = found.flat_map(spellings).map(|text| Finder::new(&text).into_owned()).peekable();
        if added.peek().is_none() {
            return self.clone();
        }
        Self(self.0.iter().cloned().chain(added).collect())
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.replace(text.as_bytes(), text.len()).0).into_owned()
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { secrets: self.clone(), held: Vec::new() }
    }

    /// Masks `bytes` up to `end`, or up to the start of a secret that lies across `end`.
    /// Returns the result and how much of the input it stands for.
    fn replace(&self, bytes: &[u8], mut end: usize) -> (Vec<u8>, usize) {
        let mut spans: Vec<(usize, usize)> = Vec::new();
        for secret in self.0.iter() {
            spans.extend(secret.find_iter(bytes).map(|at| (at, at + secret.needle().len())));
        }
        spans.sort_unstable();
        if let Some(&(start, _)) = spans.iter().find(|&&(start, stop)| start < end && end < stop) {
            end = start;
        }
        let (mut masked, mut done) = (Vec::with_capacity(end), 0);
        for (start, stop) in spans.into_iter().take_while(|&(start, _)| start < end) {
            if start >= done {
                masked.extend_from_slice(&bytes[done..start]);
                masked.extend_from_slice(MASK);
            }
            done = done.max(stop);
        }
        masked.extend_from_slice(&bytes[done.min(end)..end]);
        (masked, end.max(done))
    }

    /// Where the end of `bytes` starts to look like the beginning of a secret.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let start = |secret: &[u8]| {
            let earliest = bytes.len().saturating_sub(secret.len() - 1);
            (earliest..bytes.len()).find(|&at| secret.starts_with(&bytes[at..]))
        };
        self.0.iter().filter_map(|secret| start(secret.needle())).min().unwrap_or(bytes.len())
    }
}

/// Masks output that arrives in pieces, holding back only what may be the start of a secret.
#[derive(Debug)]
pub struct MaskedStream {
    secrets: Secrets,
    held: Vec<u8>,
}

impl MaskedStream {
    pub fn push<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.secrets.0.is_empty() {
            return bytes.into();
        }
        self.held.extend_from_slice(bytes);
        let (masked, used) = self.secrets.replace(&self.held, self.secrets.unfinished(&self.held));
        self.held.drain(..used);
        masked.into()
    }

    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        self.secrets.replace(&held, held.len()).0
    }
}

/// The variables of our own environment that are named like secrets.
pub(super) fn secret_variables() -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| is_named_like_a_secret(name)).collect()
}

fn is_named_like_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 8] =
        ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"];
    let name = name.to_ascii_uppercase();
    let is_named = name.split('_').any(|word| {
        matches!(word, "PASS" | "PAT" | "AUTH") || ENDINGS.iter().any(|ending| word.ends_with(ending))
    });
    is_named && !name.starts_with("GIT_CONFIG_KEY")
}

/// The whole value of a variable that is named like a secret, or else the password in a URL.
fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    // SSH_AUTH_SOCK and the like say where a secret is kept.
    let is_place = value.starts_with('/') && std::path::Path::new(value).exists();
    let secret = if is_named_like_a_secret(name) && !is_place {
        value.trim()
    } else {
        let authority = value.split_once("://")?.1.split(['/', ' ']).next()?;
        authority.rsplit_once('@')?.0.split_once(':')?.1
    };
    if secret.len() >= SHORTEST { Some(secret) } else { None }
}

/// A CLI's event stream holds a secret as JSON spells it, and a private key may be shown line by line.
fn spellings(secret: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let mut spellings = vec![secret.to_owned(), quoted[1..quoted.len() - 1].to_owned()];
    spellings.extend(secret.lines().filter(|line| line.len() >= 2 * SHORTEST).map(String::from));
    spellings.sort();
    spellings.dedup();
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(env: &[(&str, &str)]) -> Secrets {
        let env: Vec<_> = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Secrets(Arc::new([])).and(&env)
    }

    #[test]
    fn only_secrets_are_masked() {
        let secrets = secrets(&[
            ("OPENAI_API_KEY", "sk-0123456789"),
            ("PGPASSWORD", "quote\"and\\slash"),
            ("DATABASE_URL", "postgres://app:hunter2hunter2@db/app"),
            ("GIT_AUTHOR_NAME", "Some Person"),
            ("MAX_THINKING_TOKENS", "10000000"),
            ("SHORT_TOKEN", "true"),
        ]);
        let text = r#"sk-0123456789 "quote\"and\\slash" app:hunter2hunter2@db Some Person 10000000 true"#;
        assert_eq!(secrets.mask(text), r#"[masked] "[masked]" app:[masked]@db Some Person 10000000 true"#);
    }

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let secrets =
            secrets(&[("A_KEY", "abcdabcd"), ("B_KEY", "abcdabcd-longer"), ("C_KEY", "cd-lo-and-on")]);
        let text = "x abcdabcd y abcdabcd-longer z abcdabcd-lo-and-on abcdabc";
        for size in 1..text.len() {
            let mut stream = secrets.stream();
            let mut seen: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|c| stream.push(c).to_vec()).collect();
            seen.extend(stream.finish());
            assert_eq!(
                String::from_utf8(seen).unwrap(),
                "x [masked] y [masked] z [masked] abcdabc",
                "{size}"
            );
        }
    }

    #[test]
    fn a_partial_line_is_not_held_back() {
        let mut stream = secrets(&[("A_KEY", "sk-0123456789")]).stream();
        assert_eq!(&*stream.push(b"Allow? [y/N]"), b"Allow? [y/N]");
    }
}
