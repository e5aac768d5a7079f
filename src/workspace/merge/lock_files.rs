//! A lock file that conflicts is made again by its tool, from the merged manifests.

use std::path::Path;

/// A lock file, the manifest that it is made from, and the line that adds what the lock file lacks
/// without upgrading the rest.
const TOOLS: [(&str, &str, &str); 6] = [
    ("Cargo.lock", "Cargo.toml", "cargo update --workspace"),
    (
        "package-lock.json",
        "package.json",
        "npm install --package-lock-only --ignore-scripts --no-audit --no-fund",
    ),
    ("pnpm-lock.yaml", "package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    ("uv.lock", "pyproject.toml", "uv lock"),
    // Poetry 2 upgrades nothing by default, and has dropped the flag.
    ("poetry.lock", "pyproject.toml", "{ poetry lock --no-update || poetry lock; }"),
    ("go.sum", "go.mod", "go mod tidy"),
];

pub fn is_one(file: &str) -> bool {
    file.ends_with(".lock") || TOOLS.iter().any(|(name, ..)| Path::new(file).ends_with(name))
}

/// What to tell an agent about each lock file among the `conflicts`.
pub fn advice(conflicts: &[String]) -> impl Iterator<Item = String> {
    conflicts.iter().filter(|file| is_one(file)).map(|file| {
        let tool = TOOLS.iter().find(|(name, ..)| Path::new(file).ends_with(name));
        let how = tool.map_or("its tool".into(), |(.., line)| format!("`{line}`"));
        format!(
            "Do not merge {file} by hand. See that its manifest is right, take the file as it landed first, \
             and bring it up to date with {how}."
        )
    })
}

/// The shell line that makes all of `conflicts` again from the branch's versions. `None` unless each is
/// a lock file whose manifest is among the item's `changed` files: a change to a lock file alone would be lost.
pub fn command(conflicts: &[String], changed: &[impl AsRef<Path>]) -> Option<String> {
    let for_one = |file: &String| {
        let file = Path::new(file);
        let (_, manifest, line) = TOOLS.iter().find(|(name, ..)| file.ends_with(name))?;
        let folder = Path::new(".").join(file.parent()?);
        let folder = shlex::try_quote(folder.to_str()?).ok()?;
        changed
            .iter()
            .any(|path| path.as_ref().ends_with(manifest))
            .then(|| format!("(cd {folder} && {line})"))
    };
    Some(conflicts.iter().map(for_one).collect::<Option<Vec<_>>>()?.join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_told_which_tool_makes_a_lock_file() {
        let told: Vec<String> = advice(&["pyproject.toml".into(), "app/uv.lock".into()]).collect();
        assert!(matches!(&told[..], [one] if one.contains("app/uv.lock") && one.contains("`uv lock`")));
    }

    #[test]
    fn only_lock_files_whose_manifest_changed_are_made_again() {
        let conflicts = ["my app/uv.lock".to_owned(), "notes".into()];
        assert_eq!(
            command(&conflicts[..1], &["my app/pyproject.toml"]).unwrap(),
            "(cd './my app' && uv lock)"
        );
        assert_eq!(command(&conflicts[..1], &["my app/uv.lock"]), None);
        assert_eq!(command(&conflicts, &["my app/pyproject.toml"]), None);
    }
}
