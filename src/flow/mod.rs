//! `ralphflow.yaml` as a validated [`Flow`].

mod model;

pub use model::*;
