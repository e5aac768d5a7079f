//! What a dependency folder holds, package by package, without the caches that tools keep there.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::model::hash;

/// The hidden folders that hold packages or launchers. Others, such as `.cache` and `.vite`, are caches.
const HIDDEN_PACKAGES: [&str; 5] = [".bin", ".pnpm", ".store", ".bun", ".deno"];
const PYTHON_FOLDERS: [&str; 4] = ["bin", "lib", "lib64", "site-packages"];

/// A digest for each package or launcher, by its path in the folder. A link in place of the folder has an empty path.
pub type Listing = BTreeMap<String, u64>;

pub fn of(folder: &Path) -> Listing {
    let mut listing = Listing::new();
    match folder.symlink_metadata() {
        Ok(found) if found.is_dir() => add_parts(folder, "", &mut listing),
        Ok(found) => _ = listing.insert(String::new(), digest_of_file("", &found)),
        Err(_) => {}
    }
    listing
}

/// As a manifest would name the package at this path of a listing, without its scope.
pub fn package_name(part: &str) -> &str {
    let name = part.rsplit('/').next().unwrap_or(part);
    if name.ends_with(".dist-info") { name.split('-').next().unwrap_or(name) } else { name }
}

fn add_parts(folder: &Path, prefix: &str, listing: &mut Listing) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_cache(&name, true) {
            continue;
        }
        let lists_packages = name.starts_with(['@', '.'])
            || PYTHON_FOLDERS.contains(&name.as_str())
            || prefix.starts_with("lib") && name.starts_with("python3.");
        if lists_packages && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_parts(&entry.path(), &format!("{prefix}{name}/"), listing);
        } else if let Some(digest) = digest(&entry) {
            listing.insert(format!("{prefix}{name}"), digest);
        }
    }
}

/// `None` for a folder with nothing but caches, which is what they leave in a copy-on-write folder.
fn digest(entry: &DirEntry) -> Option<u64> {
    let name = entry.file_name().to_string_lossy().into_owned();
    if !entry.file_type().ok()?.is_dir() {
        return Some(digest_of_file(&name, &entry.metadata().ok()?));
    }
    let inside: Vec<DirEntry> = fs::read_dir(entry.path()).into_iter().flatten().flatten().collect();
    let counts = |inner: &&DirEntry| !is_cache(&inner.file_name().to_string_lossy(), name == "node_modules");
    let sum = inside.iter().filter(counts).filter_map(digest).reduce(u64::wrapping_add);
    if sum.is_some() || inside.is_empty() {
        Some(hash::digest(format!("{name} {sum:?}").as_bytes()))
    } else {
        None
    }
}

/// Not by the time of the last status change, which moves when pnpm or uv link the same file elsewhere.
fn digest_of_file(name: &str, file: &Metadata) -> u64 {
    let facts = (file.ino(), file.mode(), file.len(), file.mtime(), file.mtime_nsec());
    hash::digest(format!("{name} {facts:?}").as_bytes())
}

fn is_cache(name: &str, is_among_packages: bool) -> bool {
    name == "__pycache__" || is_among_packages && name.starts_with('.') && !HIDDEN_PACKAGES.contains(&name)
}
