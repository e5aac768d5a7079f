//! The fenced blocks of a reply, whole.
//!
//! Models often put a fence inside one of the same length. CommonMark would end the outer block
//! there and cut the file short, so fences are paired instead.

use std::ops::Range;

const MAX_BLOCKS: usize = 1000;
const MAX_LOOK_AHEAD: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Block<'a> {
    /// What follows the opening fence.
    pub info: &'a str,
    /// With Unix line ends, and without the fence's indentation.
    pub text: String,
    pub is_closed: bool,
    /// Its bytes in the reply, fences included.
    pub span: Range<usize>,
}

impl<'a> Block<'a> {
    pub fn language(&self) -> String {
        self.info.split_whitespace().next().unwrap_or_default().to_lowercase()
    }

    /// The path after `file=`.
    pub fn file(&self) -> Option<&'a str> {
        file_in(self.info)
    }
}

pub fn file_in(info: &str) -> Option<&str> {
    let at = info.match_indices("file=").find(|(at, _)| *at == 0 || info[..*at].ends_with([' ', '\t']))?.0;
    let rest = &info[at + "file=".len()..];
    let path = match rest.chars().next() {
        Some(quote @ ('"' | '\'')) => rest[1..].split(quote).next(),
        _ => rest.split([' ', '\t']).next(),
    };
    Some(path?.trim_start_matches("./"))
}

struct Fence<'a> {
    mark: char,
    length: usize,
    indent: usize,
    info: &'a str,
    line: Range<usize>,
}

impl<'a> Fence<'a> {
    fn read(line: &'a str, start: usize) -> Option<Self> {
        let bare = line.trim_start_matches([' ', '\t']);
        let mark = bare.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = bare.trim_start_matches(mark);
        let (length, indent) = (bare.len() - info.len(), line.len() - bare.len());
        let is_fence = length >= 3 && !info.contains('`');
        is_fence.then(|| Self { mark, length, indent, info: info.trim(), line: start..start + line.len() })
    }

    fn could_end(&self, opener: &Self) -> bool {
        self.mark == opener.mark && self.length >= opener.length && self.indent < opener.indent + 4
    }
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut start = 0;
    let read = |line| {
        let fence = Fence::read(line, start);
        start += str::len(line);
        fence
    };
    let fences: Vec<Fence> = text.split_inclusive('\n').filter_map(read).collect();
    let (mut found, mut rest) = (Vec::new(), fences.as_slice());
    while found.len() < MAX_BLOCKS
        && let Some((opener, later)) = rest.split_first()
    {
        let (position, is_closed) = end_of(opener, later, text);
        let body_end = later.get(position).map_or(text.len(), |fence| fence.line.start);
        let end = if is_closed { later[position].line.end } else { body_end };
        let text = dedent(&text[opener.line.end..body_end], opener.indent);
        found.push(Block { info: opener.info, text, is_closed, span: opener.line.start..end });
        rest = &later[position + usize::from(is_closed)..];
    }
    found
}

/// Which of the `later` fences ends the block, and whether it closes it or begins the next file.
fn end_of(opener: &Fence, later: &[Fence], text: &str) -> (usize, bool) {
    let rivals = || later.iter().enumerate().filter(|(_, fence)| fence.could_end(opener));
    let path = file_in(opener.info);
    let is_markdown = path.is_some_and(|path| path.ends_with(".md") || path.ends_with(".mdx"));
    let mut depth = 0;
    for (position, fence) in rivals().take_while(|_| path.is_some()) {
        let opens_bare = || is_markdown && starts_an_example(fence, &later[position + 1..], opener, text);
        match (fence.info.is_empty(), depth) {
            (true, 0) if !opens_bare() => return (position, true),
            (true, 1..) => depth -= 1,
            _ => depth += 1,
        }
    }
    let first = rivals().find(|(_, fence)| fence.info.is_empty() || file_in(fence.info).is_some());
    first.map_or((later.len(), false), |(position, fence)| (position, fence.info.is_empty()))
}

/// A bare fence opens an example if text follows at once, and fences are left to close both blocks.
fn starts_an_example(fence: &Fence, later: &[Fence], opener: &Fence, text: &str) -> bool {
    let rivals = later.iter().take(MAX_LOOK_AHEAD).filter(|other| other.could_end(opener));
    let of_this_file = rivals.take_while(|other| file_in(other.info).is_none());
    let spare: isize = of_this_file.map(|other| if other.info.is_empty() { 1 } else { -1 }).sum();
    let next_line = text[fence.line.end..].lines().next().unwrap_or_default();
    spare > 0 && spare % 2 == 0 && !next_line.trim().is_empty()
}

fn dedent(body: &str, indent: usize) -> String {
    let margin = |line: &str| line.bytes().take(indent).take_while(|byte| b" \t".contains(byte)).count();
    body.lines().flat_map(|line| [&line[margin(line)..], "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(reply: &str) -> Vec<(&str, String, bool)> {
        blocks(reply)
            .into_iter()
            .filter_map(|block| Some((block.file()?, block.text, block.is_closed)))
            .collect()
    }

    #[test]
    fn nested_fences_survive_however_they_are_written() {
        for inner in ["```sh\nmake\n```\n", "```\nmake\n```\n", "```sh\na\n```\nor\n```\nb\n```\n"] {
            for outer in ["```", "````", "~~~"] {
                let body = format!("# Use\n\n{inner}\nDone.\n");
                let reply =
                    format!("{outer}md file=./README.md\n{body}{outer}\n\n```ts file=a.ts\nlet a\n```\n");
                let expected = [("README.md", body, true), ("a.ts", "let a\n".into(), true)];
                assert_eq!(files(&reply), expected, "{reply}");
            }
        }
    }

    #[test]
    fn a_block_after_a_file_is_not_part_of_it() {
        for later in ["\n```\nnpm test\n```\n", "Run:\n```sh\nnpm test\n```\n"] {
            assert_eq!(
                files(&format!("```md file=a.md\nText\n```\n{later}")),
                [("a.md", "Text\n".into(), true)]
            );
        }
    }

    #[test]
    fn an_unclosed_block_is_marked_and_hides_no_other() {
        let found = files("```file=a\none\n```file=b\ntwo\n```\n```file=c\nthr");
        assert_eq!(
            found,
            [("a", "one\n".into(), false), ("b", "two\n".into(), true), ("c", "thr\n".into(), false)]
        );
    }

    #[test]
    fn indentation_line_ends_and_quotes_are_undone() {
        let reply =
            "1. Write:\r\n   ```py file=\"my app.py\"\r\n   if a:\r\n       b\r\n   ```\r\n```profile=x\n```";
        assert_eq!(files(reply), [("my app.py", "if a:\n    b\n".into(), true)]);
    }
}
