//! Work that comes from a forge and goes to one: real Gitea, and the real `gh` against a stub.

mod gitea;
mod github;
mod per_item;
mod plan;
mod schema;
mod source;
mod team;
