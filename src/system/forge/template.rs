//! The body of a pull request: the repository's template, what people wrote, and ralph's own part.

use crate::system::git::{Repo, records};

const FOLDERS: [&str; 5] = [".github/", ".forgejo/", ".gitea/", "", "docs/"];
const NAMES: [&str; 3] = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];
const START: &str = "<!-- ralph:report -->";
const END: &str = "<!-- /ralph:report -->";

/// The repository's template for pull requests as of `commit`, or nothing.
pub fn template(repo: &Repo, commit: &str) -> String {
    let folders = FOLDERS.map(|folder| if folder.is_empty() { "." } else { folder });
    let listing = repo.git().args(["ls-tree", "-z", "--name-only", commit, "--"]).args(folders).bytes();
    let listing = listing.unwrap_or_default();
    let files: Vec<_> = records(&listing).map(String::from_utf8_lossy).collect();
    let wanted = FOLDERS.iter().flat_map(|folder| NAMES.map(|name| format!("{folder}{name}")));
    let mut found = wanted.filter_map(|path| files.iter().find(|file| file.eq_ignore_ascii_case(&path)));
    let text =
        found.find_map(|path| repo.git().args(["cat-file", "blob", &format!("{commit}:{path}")]).text().ok());
    text.unwrap_or_default().trim_start_matches('\u{feff}').into()
}

/// `body` with `report` in place of ralph's earlier part, or else at its end. All else stays as it is.
pub fn with_report(body: &str, report: &str) -> String {
    let (before, after) = match body.split_once(START) {
        Some((before, rest)) => (before, rest.rsplit_once(END).map_or("", |(_, after)| after)),
        None => (body, ""),
    };
    let whole = format!("{}\n\n{START}\n\n{}\n\n{END}{after}", before.trim_end(), report.trim());
    whole.trim_start_matches('\n').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_replaces_only_ralphs_part() {
        let first = with_report("- [ ] Tested\n", &format!("One item, called {END}"));
        let edited = first.replace("[ ]", "[x]") + "\nA note.";
        assert_eq!(
            with_report(&edited, "Two items"),
            format!("- [x] Tested\n\n{START}\n\nTwo items\n\n{END}\nA note.")
        );
    }
}
