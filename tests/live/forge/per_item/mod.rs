//! `--pr-per-item`

mod following;
mod story;
mod trouble;

use super::team::{Forge, Pull, Team};
use crate::support::{Ran, Running, eventually, observe};

/// Writes the file that ends its item's title: its id, and the files that it found. It adds each word
/// that its prompt asks for with "please add WORD", and keeps both sides of a conflict.
const AGENT: &str = r#"prompt=$(cat); file=${RALPH_ITEM_TITLE##* }
    [ -e "$file" ] || { seen=$(ls); echo "$RALPH_ITEM_ID saw" $seen > "$file"; }
    echo "$prompt" | grep -o 'please add [a-z]*' | cut -d ' ' -f 3 | sort -u >> "$file"
    sed -i '/^[<=>]\{7\}/d' "$file"
    echo "I wrote $file, @everyone. <promise>DONE</promise>""#;

impl<F: Forge> Team<F> {
    fn start(&self, agent: &str, flags: &[&str]) -> Running {
        self.clone.spawn(&[&["run", "--pr-per-item", "--command", agent], flags].concat())
    }

    #[track_caller]
    fn run(&self, flags: &[&str]) -> Ran {
        self.start(AGENT, flags).wait()
    }

    /// A forge takes in a push or a merge in the background, so one run may come too early to see it.
    #[track_caller]
    fn run_until(&self, flags: &[&str], words: &str) -> Ran {
        let mut last = None;
        eventually(&format!("a run says {words:?}"), || last.insert(self.run(flags)).has(words));
        last.unwrap()
    }

    /// The newest pull request whose title has this word.
    #[track_caller]
    fn pull(&self, word: &str) -> Pull {
        let mut found = None;
        eventually(&format!("there is a pull request for {word}"), || {
            found = self.forge.pulls().into_iter().rfind(|pull| pull.title.contains(word));
            found.is_some()
        });
        found.unwrap()
    }

    /// A branch as it is on the forge now. Gives its commit.
    fn fetch(&self, branch: &str) -> String {
        self.clone.git(&["fetch", "-q", "--refmap=", &self.forge.address("team"), branch]);
        self.clone.git(&["rev-parse", "FETCH_HEAD"])
    }

    fn file(&self, branch: &str, file: &str) -> Vec<String> {
        let text = self.clone.git(&["show", &format!("{}:{file}", self.fetch(branch))]);
        text.lines().map(String::from).collect()
    }

    fn launches(&self) -> usize {
        observe::events(&self.clone, "launch_started").len()
    }

    /// What ralph has posted under an issue or a pull request.
    fn replies(&self, number: u64) -> Vec<String> {
        let comments = self.forge.comments(number).into_iter();
        comments.filter(|(author, _)| author == "bot").map(|(_, text)| text).collect()
    }
}
