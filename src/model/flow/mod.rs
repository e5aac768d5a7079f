//! `ralphflow.yaml` as a validated [`Flow`].
//!
//! Text becomes a tree with positions (`yaml`), which `shape` holds against the schema of the
//! types in `keys`; `build` then fills in defaults and applies flags, and `checks` follows
//! references. To add a key, add a documented field in `keys`, read it in `build` or `loops`,
//! and refresh the schema with `ralph schema > ralphflow.schema.json`.

mod agents;
mod build;
mod checks;
mod commit;
mod duration;
mod edit;
mod guide;
mod guide_keys;
mod guiding;
mod keys;
mod lookup;
mod loops;
mod model;
mod policy;
mod presets;
mod reader;
mod sandbox;
mod scalars;
mod scope;
pub mod script;
mod shape;
mod shipping;
mod shipping_keys;
mod yaml;

pub use build::{Origin, checklist, parse};
pub use duration::parse_duration;
pub use edit::{set, set_model};
pub use guide::{Act, CONVERSATIONS, Call, Guide, OUTPUTS, Output, STEP_RESULTS, Step};
pub use keys::schema;
pub use lookup::suggest;
pub use model::*;
pub use policy::{Placement, Policy};
pub use presets::{Preset, Reports};
pub use shipping_keys::{ForgeKind, ForgeSettings, IssueSource, PullRequests, is_repository_name};
pub use yaml::{MAX_BYTES, to_json, to_yaml};

#[cfg(test)]
mod tests;
