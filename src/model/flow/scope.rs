//! What the building of a loop may look at.

use super::keys::File;
use super::model::Overrides;
use super::reader::Reader;

/// All that lies outside one loop and bears on it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub reader: &'a Reader<'a>,
    pub file: &'a File,
    pub version: u32,
    pub flags: &'a Overrides,
}
