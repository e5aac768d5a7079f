//! Task stores: plans that another tool keeps as records, with a status for each.

pub mod backlog;
pub mod json;
pub mod layout;
mod progress;
mod statuses;
#[cfg(test)]
mod tests;
