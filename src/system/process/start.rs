//! Turns a [`Spec`] into the message that starts it.

use std::io;

use super::forge_login;
use super::secrets::secret_variables;
use super::spec::Spec;
use super::wire::Start;
use crate::system::sandbox::{self, Keys};

/// Linux refuses to start a program with a longer variable or argument.
const LONGEST_STRING: usize = 100_000;

/// An item's title travels in the environment, and must not keep the command from starting.
pub fn start(spec: &Spec) -> io::Result<Start> {
    let fit = |value: &str| value[..value.floor_char_boundary(LONGEST_STRING)].replace('\0', "");
    let mut env = spec.env.iter().map(|(name, value)| (name.clone(), fit(value))).collect();
    let mut argv = spec.argv.clone();
    let sandbox = sandbox::lay_out(&spec.sandbox, &mut argv, &mut env)?;
    let mut withheld = Vec::new();
    if let Some(Keys::Only(kept)) = spec.sandbox.strict.as_ref().map(|strict| &strict.keys) {
        withheld = secret_variables();
        withheld.retain(|name| !kept.contains(name));
    }
    forge_login::apply(&mut withheld, &mut env);
    // The guard's own working directory is not ours.
    let cwd = std::path::absolute(&spec.cwd).unwrap_or_default().into();
    let watches_ports = spec.on_listen.is_some() && cfg!(target_os = "linux");
    Ok(Start { argv: in_pieces(&argv), cwd, env, withheld, sandbox, watches_ports })
}

/// A shell line that is too long for one argument goes in several, which the shell joins.
fn in_pieces(argv: &[String]) -> Vec<String> {
    let mut rest = match argv {
        [shell, flag, line] if shell == "sh" && flag == "-c" && line.len() > LONGEST_STRING => line.as_str(),
        _ => return argv.to_vec(),
    };
    let mut joined = String::new();
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let (piece, later) = rest.split_at(rest.floor_char_boundary(LONGEST_STRING));
        pieces.push(piece.to_owned());
        joined += &format!("${{{}}}", pieces.len());
        rest = later;
    }
    let shell = ["sh", "-c", &format!("eval \"set --; {joined}\""), "sh"].map(String::from);
    shell.into_iter().chain(pieces).collect()
}
