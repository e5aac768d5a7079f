//! Reading each test's result from what runners print.
//!
//! Tests print too. So a result counts only once its runner's own closing line has come, and a
//! run that was cut short gives none.

mod cargo;
mod go;
mod jest;
mod nextest;
mod node;
mod pytest;
mod reading;
mod tap;
#[cfg(test)]
mod tests;
mod unittest;
mod vitest;

pub use self::reading::Line;
use self::reading::Runner;
use crate::model::roll::Roll;

/// Reads one stream, in which any runners may follow one another.
#[derive(Default)]
pub struct Runners {
    pytest: pytest::Pytest,
    unittest: unittest::Unittest,
    node: node::NodeTest,
    vitest: vitest::Vitest,
    jest: jest::Jest,
    cargo: cargo::CargoTest,
    nextest: nextest::Nextest,
    go: go::GoTest,
    tap: tap::Tap,
}

impl Runners {
    /// `line` has no colours and no line end.
    pub fn read(&mut self, line: &str, roll: &mut Roll) -> Line {
        let mut verdict = Line::Keep;
        let Self { pytest, unittest, node, vitest, jest, cargo, nextest, go, tap } = self;
        let runners: [&mut dyn Runner; 9] = [pytest, unittest, node, vitest, jest, cargo, nextest, go, tap];
        for runner in runners {
            if runner.read(line, roll) == Line::Noise {
                verdict = Line::Noise;
            }
        }
        verdict
    }
}
