//! Commits as git bundles, for machines that share no disk and no git host.
//!
//! A bundle holds the last few commits, less what the receiver has, so its size never depends on
//! the length of the history. `git bundle create` cannot cut history short; its format can.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{Git, Repo};
use crate::model::diagnostic::{Diagnostic, Result};

/// Enough for an agent's `git log`.
const DEPTH: &str = "--max-count=20";
/// As in a fetch, fewer objects than this are unpacked, so that small packs do not pile up.
const UNPACK_LIMIT: u32 = 100;
const LONGEST_HEADER: u64 = 1 << 20;
/// The bundle's references under this name the commits that come without their parents.
const ROOT: &str = " refs/roots/";
const SHA_256_DIGITS: usize = 64;

/// What a bundle is to hold.
#[derive(Debug, Default, PartialEq)]
struct Cut {
    /// The receiver's commits that it builds on.
    prerequisites: Vec<String>,
    /// The commits that go without their parents.
    roots: Vec<String>,
}

/// Writes a bundle of `commit` for a receiver that has these commits, each perhaps without its parents.
pub fn write(repo: &Repo, commit: &str, has: &[String], to: &Path) -> Result<()> {
    let known = among_ours(repo, has)?;
    let listing =
        repo.git().args(["rev-list", DEPTH, "--parents", "--end-of-options", commit, "--"]).text()?;
    let cut = cut(commit, &listing, &known);

    let lines =
        |mark: &str, commits: &[String]| commits.iter().map(|it| format!("{mark}{it}\n")).collect::<Vec<_>>();
    let format = if object_format(commit) == "sha1" {
        "v2 git bundle"
    } else {
        "v3 git bundle\n@object-format=sha256"
    };
    let roots: String = cut.roots.iter().flat_map(|root| [root, ROOT, root, "\n"]).collect();
    let header = format!("# {format}\n{}{commit} HEAD\n{roots}\n", lines("-", &cut.prerequisites).concat());
    let unwritable = |error| Diagnostic::io("write", to, &error);
    let mut file = File::create(to).map_err(unwritable)?;
    file.write_all(header.as_bytes()).map_err(unwritable)?;

    let revisions = [
        lines("--shallow ", &cut.roots),
        lines("--shallow ", &known),
        vec![format!("{commit}\n")],
        lines("^", &known),
    ];
    let pack = ["pack-objects", "-q", "--stdout", "--revs", "--thin", "--shallow", "--delta-base-offset"];
    repo.git().args(pack).input(revisions.concat().concat()).writing(file).run()
}

/// Takes in a worker's bundle, which must make `head` one whole commit on top of `base`.
pub fn take_work(repo: &Repo, bundle: &Path, base: &str, head: &str) -> Result<()> {
    unbundle(repo.git(), bundle)?;
    let ask = ["rev-list", "--objects", "--parents", "--max-count=1", "--end-of-options"];
    let listing = repo.git().args(ask).args([head, &format!("^{base}"), "--"]).text()?;
    if listing.lines().next() != Some(&format!("{head} {base}")) {
        return Err(Diagnostic::error(format!("{head} is not one commit on top of {base}")));
    }
    Ok(())
}

fn among_ours(repo: &Repo, commits: &[String]) -> Result<Vec<String>> {
    let asked: String = commits.iter().flat_map(|commit| [commit, "\n"]).collect();
    let found =
        repo.git().args(["cat-file", "--batch-check=%(objecttype) %(objectname)"]).input(asked).text()?;
    Ok(found.lines().filter_map(|line| line.strip_prefix("commit ")).map(String::from).collect())
}

/// Walks back from `tip` through a `rev-list --parents` listing, as far as it or the known commits.
fn cut(tip: &str, listing: &str, known: &[String]) -> Cut {
    let parents: HashMap<&str, Vec<&str>> = listing
        .lines()
        .filter_map(|line| {
            let mut commits = line.split(' ');
            Some((commits.next()?, commits.collect()))
        })
        .collect();
    let is_known = |commit: &str| known.iter().any(|known| known == commit);
    let (mut cut, mut seen, mut next) = (Cut::default(), HashSet::new(), vec![tip]);
    while let Some(commit) = next.pop() {
        let own = parents.get(commit).map_or(&[][..], Vec::as_slice);
        if !seen.insert(commit) {
            continue;
        }
        // A commit that shows no parents may be where a shallow clone ends.
        if is_known(commit) {
            cut.prerequisites.push(commit.into());
        } else if !own.is_empty() && own.iter().all(|parent| is_known(parent) || parents.contains_key(parent))
        {
            next.extend(own);
        } else {
            cut.roots.push(commit.into());
        }
    }
    cut
}

pub(super) fn object_format(commit: &str) -> &'static str {
    if commit.len() == SHA_256_DIGITS { "sha256" } else { "sha1" }
}

/// Stores a bundle's objects, and moves no reference. Gives its roots.
pub(super) fn unbundle(git: Git, bundle: &Path) -> Result<Vec<String>> {
    let mut header = String::new();
    let mut open_at_pack = || -> std::io::Result<(File, u32)> {
        let mut file = File::open(bundle)?;
        let mut reader = BufReader::new((&file).take(LONGEST_HEADER));
        while reader.read_line(&mut header)? > 1 {}
        // A pack begins with its signature, its version and the number of its objects.
        let mut words = [[0; 4]; 3];
        reader.read_exact(words.as_flattened_mut())?;
        file.seek(SeekFrom::Start(header.len() as u64))?;
        Ok((file, u32::from_be_bytes(words[2])))
    };
    let (file, objects) =
        open_at_pack().map_err(|error| Diagnostic::io("read the bundle", bundle, &error))?;
    if objects < UNPACK_LIMIT {
        git.args(["unpack-objects", "-q"]).reading(file).run()?
    } else {
        git.args(["index-pack", "--stdin", "--fix-thin"]).reading(file).run()?
    }
    Ok(header.lines().filter_map(|line| Some(line.split_once(ROOT)?.0.to_owned())).collect())
}
