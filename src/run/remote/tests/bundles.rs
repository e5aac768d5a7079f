use std::path::PathBuf;

use crate::system::git::scratch::{Scratch, sh};
use crate::system::git::{Mirror, Repo, bundle};

/// A project and a worker's mirror of it.
struct Pair {
    project: Scratch,
    top: PathBuf,
}

impl Pair {
    fn with_history(commits: usize) -> Self {
        let project = Scratch::with(&[("kept.txt", "always here\n")]);
        let pair = Self { top: project.top.with_file_name("mirror"), project };
        pair.grow(commits);
        pair
    }

    /// Each commit replaces a file with 2 kB that no compression helps.
    fn grow(&self, commits: usize) {
        let mut random = fastrand::Rng::with_seed(commits as u64);
        let mut stream = Vec::new();
        for number in 0..commits {
            let from = if number == 0 { "from refs/heads/main^0\n" } else { "" };
            let header = "commit refs/heads/main\ncommitter T <t@example.com> 1700000000 +0000\ndata 1\n.\n";
            stream.extend(format!("{header}{from}M 644 inline churn\ndata 2048\n").bytes());
            stream.extend(std::iter::repeat_with(|| random.u8(..)).take(2048));
        }
        self.project.repo().git().args(["fast-import", "--quiet"]).input(stream).run().unwrap();
    }

    /// Gives the size of the bundle.
    fn send(&self, commit: &str) -> u64 {
        let (mirror, bundle) = (Mirror::at(self.top.clone()), self.top.with_file_name("code.bundle"));
        let has = mirror.commits().unwrap();
        bundle::write(&self.project.repo(), commit, &has, &bundle).unwrap();
        mirror.take(&bundle, commit, &has).unwrap();
        sh(
            &self.top,
            &format!("git fsck --no-dangling && git log --stat {commit} && git archive {commit} | wc"),
        );
        bundle.metadata().unwrap().len()
    }
}

#[test]
fn neither_the_first_bundle_nor_the_next_grows_with_history() {
    let [short, long] = [30, 600].map(|commits| {
        let pair = Pair::with_history(commits);
        let first = pair.send(&pair.project.tip());
        pair.grow(1);
        let next = pair.send(&pair.project.tip());
        assert_eq!(sh(&pair.top, "git rev-list --count HEAD"), "21");
        (first, next)
    });
    assert!(long.0 < short.0 + 500 && long.1 < short.1 + 50, "{short:?} {long:?}");
    assert!(long.1 < 3000, "one commit took {} bytes", long.1);
}

#[test]
fn a_mirror_takes_commits_in_any_order() {
    let pair = Pair::with_history(100);
    let commit = |name: &str| pair.project.git(&["rev-parse", name]);
    for name in ["main~30", "main", "main~31", "main~99", "main~5", "main~100"] {
        pair.send(&commit(name));
    }
    let side =
        pair.project.work("git merge -q --no-ff -s ours $(git commit-tree -p main~60 -m Side main^{tree})");
    pair.send(&side);
    for back in 0..20 {
        pair.send(&commit(&format!("main~{}", 40 + back)));
    }
    assert_eq!(Mirror::at(pair.top.clone()).commits().unwrap().len(), 16);
}

#[test]
fn shallow_clones_and_sha_256_repositories_travel_too() {
    let clone = "git clone -q --depth 2 file://$PWD ../clone && rm -rf .git && mv ../clone/.git .";
    let sha_256 =
        "rm -rf .git && git init -q -b main --object-format=sha256 && git add . && git commit -qm One";
    for change in [clone, sha_256] {
        let pair = Pair::with_history(5);
        pair.project.sh(change);
        pair.send(&pair.project.tip());
    }
}

#[test]
fn work_comes_back_as_a_real_bundle_and_only_on_top_of_its_base() {
    let pair = Pair::with_history(40);
    let (base, bundle) = (pair.project.tip(), pair.top.with_file_name("work.bundle"));
    pair.send(&base);
    let head = sh(
        &pair.top,
        "git reset -q --hard && echo new > new.txt && git add . && git commit -qm Work && git rev-parse HEAD",
    );
    bundle::write(&Repo::discover(&pair.top).unwrap(), &head, std::slice::from_ref(&base), &bundle).unwrap();
    pair.project.sh("git bundle verify -q ../work.bundle");

    let (repo, whole) = (pair.project.repo(), std::fs::read(&bundle).unwrap());
    for kept in [0, 20, whole.len() - 40] {
        std::fs::write(&bundle, &whole[..kept]).unwrap();
        assert!(bundle::take_work(&repo, &bundle, &base, &head).is_err(), "{kept}");
    }
    std::fs::write(&bundle, whole).unwrap();
    let older = pair.project.git(&["rev-parse", "main~"]);
    assert!(
        bundle::take_work(&repo, &bundle, &older, &head)
            .unwrap_err()
            .message
            .contains("not one commit on top")
    );
    assert!(bundle::take_work(&repo, &bundle, &base, "--all").is_err());
    bundle::take_work(&repo, &bundle, &base, &head).unwrap();
    assert_eq!(pair.project.files(&head), ["churn", "kept.txt", "new.txt"]);
    assert_eq!(pair.project.tip(), base);
}
