//! `cargo bench [-- ROW...]` runs each row against its baseline and prints a markdown table.
//!
//! A row is a function in `rows/`, listed in `rows::ALL`. `docs/performance.md` has the method.

mod harness;
mod rows;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "../tests/live/tools.rs"]
pub mod tools;

use std::process::ExitCode;

use clap::Parser;

use harness::{Bench, Line, machine, table};

/// Measures ralph against baselines. Exits with 1 if a target is missed.
#[derive(Parser)]
#[command(bin_name = "cargo bench --", after_help = "Example:\n  cargo bench -- instant gated --no-peer")]
struct Arguments {
    /// The rows to run; without any, all of them
    #[arg(value_name = "ROW", value_parser = rows::ALL.iter().map(|row| row.0).collect::<Vec<_>>())]
    rows: Vec<String>,
    /// How often to repeat each measurement, in place of the row's own number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// Leave out ralphy, which is installed from npm
    #[arg(long)]
    no_peer: bool,
    /// Cargo passes this, except when it runs every target as a test.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    rows::scale::parse_if_asked();
    let arguments = Arguments::parse();
    if !arguments.bench {
        return ExitCode::SUCCESS;
    }
    let bench = Bench { rounds: arguments.rounds.map(usize::from), with_peer: !arguments.no_peer };
    let is_chosen = |name: &str| arguments.rows.is_empty() || arguments.rows.iter().any(|row| row == name);
    let machine = machine::describe();
    let mut lines = Vec::new();
    for rows::Row(name, measure) in rows::ALL.iter().filter(|row| is_chosen(row.0)) {
        eprintln!("measuring {name}");
        // A row that lacks a tool, or whose checks fail, has said why, and must not cost the other rows.
        let measured = std::panic::catch_unwind(|| measure(&bench)).unwrap_or_else(|_| vec![Line::failed()]);
        lines.extend(measured.into_iter().map(|line| (*name, line)));
    }
    println!("{}\n{machine}", table::render(&lines));
    ExitCode::from(u8::from(lines.iter().any(|(_, line)| line.is_missed())))
}
