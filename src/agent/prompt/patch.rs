//! A patch, cut to what a prompt can hold.

use super::appendix::fenced;
use crate::model::text;

const BYTES_OF_A_FILE: usize = 30_000;

/// As many whole files as fit in `most_bytes`, and the names of the others. One lock file must not
/// crowd out the code.
pub fn show(patch: &str, base: &str, most_bytes: usize) -> String {
    const HEADER: &str = "diff --git ";
    let mut starts = vec![0];
    starts.extend(patch.match_indices(&format!("\n{HEADER}")).map(|(at, _)| at + 1));
    starts.push(patch.len());
    let (mut shown, mut left_out) = (String::new(), Vec::new());
    for file in starts.windows(2).map(|span| &patch[span[0]..span[1]]) {
        if file.len() <= BYTES_OF_A_FILE && shown.len() + file.len() <= most_bytes {
            shown.push_str(file);
        } else {
            left_out.extend(file.trim_start_matches(HEADER).lines().next());
        }
    }
    if left_out.is_empty() {
        return fenced(&shown);
    }
    format!(
        "{}\n\nThese files changed too, and do not fit here. Read them in the folder, or with `git diff {base:.12}`:\n\n{}",
        fenced(&shown),
        fenced(&text::abridge(&left_out.join("\n"), BYTES_OF_A_FILE / 10))
    )
}
