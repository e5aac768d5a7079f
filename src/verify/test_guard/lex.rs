//! Just enough of many languages to tell code from comments and strings.

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    line_comments: &'static [&'static str],
    block_comment: bool,
    /// The quotes whose strings may span lines, longest first.
    long_quotes: &'static [&'static str],
    pub is_rust: bool,
    pub is_shell: bool,
    /// What begins an attribute or decorator.
    pub attribute: Option<&'static str>,
    pub has_imports: bool,
}

impl Syntax {
    pub fn is_code(&self) -> bool {
        !self.line_comments.is_empty()
    }

    pub fn of(path: &str) -> Self {
        let hash = Self { line_comments: &["#"], ..Self::default() };
        let c = Self { line_comments: &["//"], block_comment: true, has_imports: true, ..Self::default() };
        let triple: &[&str] = &["\"\"\"", "'''"];
        match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "rs" => Self { long_quotes: &["\""], is_rust: true, attribute: Some("#"), ..c },
            "py" => Self { long_quotes: triple, attribute: Some("@"), has_imports: true, ..hash },
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "go" => {
                Self { long_quotes: &["`"], ..c }
            }
            "java" | "kt" | "scala" | "groovy" | "swift" | "dart" => {
                Self { long_quotes: triple, attribute: Some("@"), ..c }
            }
            "cs" => Self { attribute: Some("["), ..c },
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "m" | "php" | "zig" => c,
            "sh" | "bash" | "zsh" | "bats" => Self { is_shell: true, ..hash },
            "ex" | "exs" | "jl" => Self { long_quotes: triple, ..hash },
            "rb" | "pl" | "t" | "r" | "R" => hash,
            "lua" | "sql" | "hs" | "elm" => Self { line_comments: &["--"], ..Self::default() },
            _ => Self::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its offset in bytes.
    pub start: usize,
    /// Counted from 1.
    pub line: usize,
}

/// Words, strings and single marks. A quote or comment that never closes is just a mark.
pub fn lex(text: &str, syntax: Syntax) -> Vec<Token<'_>> {
    let mut lexer = Lexer { syntax, unclosed: Vec::new() };
    let mut tokens = Vec::new();
    let (mut at, mut line) = (0, 1);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        let skipped =
            if first.is_whitespace() { Some(first.len_utf8()) } else { lexer.comment(rest, starts_word) };
        let length = skipped.unwrap_or_else(|| lexer.token(rest, first));
        if skipped.is_none() {
            tokens.push(Token { text: &rest[..length], start: at, line });
        }
        if first == '\n' {
            lexer.unclosed.retain(|(_, is_long)| *is_long);
        }
        line += memchr::memchr_iter(b'\n', &rest.as_bytes()[..length]).count();
        at += length;
    }
    tokens
}

struct Lexer {
    syntax: Syntax,
    /// Closers that were sought in vain, in the whole text or on this line. It keeps the cost linear.
    unclosed: Vec<(String, bool)>,
}

impl Lexer {
    fn comment(&mut self, rest: &str, starts_word: bool) -> Option<usize> {
        if self.syntax.block_comment && rest.starts_with("/*") {
            return self.until(rest, 2, "*/", true, false);
        }
        // In a shell `$#` is no comment, and in Go a build constraint only looks like one.
        let is_comment = self.syntax.line_comments.iter().any(|start| rest.starts_with(start))
            && (starts_word || !self.syntax.is_shell)
            && !rest.starts_with("//go:build");
        is_comment.then(|| rest.find('\n').unwrap_or(rest.len()))
    }

    fn token(&mut self, rest: &str, first: char) -> usize {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        self.string(rest, first).unwrap_or_else(|| {
            if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() }
        })
    }

    fn string(&mut self, rest: &str, first: char) -> Option<usize> {
        if self.syntax.is_rust {
            if let Some(raw) = ["r", "br", "cr"].iter().find_map(|prefix| rest.strip_prefix(prefix)) {
                let hashes = raw.bytes().take(16).take_while(|&byte| byte == b'#').count();
                let opened = raw[hashes..].strip_prefix('"')?;
                return self.until(
                    rest,
                    rest.len() - opened.len(),
                    &format!("\"{}", &raw[..hashes]),
                    true,
                    false,
                );
            }
            let mut chars = rest.chars().skip(1);
            let is_lifetime = first == '\'' && chars.next() != Some('\\') && chars.next() != Some('\'');
            if is_lifetime {
                return None;
            }
        }
        if let Some(quote) = self.syntax.long_quotes.iter().find(|quote| rest.starts_with(**quote)) {
            return self.until(rest, quote.len(), quote, true, true);
        }
        if matches!(first, '"' | '\'') { self.until(rest, 1, &rest[..1], false, true) } else { None }
    }

    /// The length of `rest` up to and including the first `closer` from `start` on.
    fn until(
        &mut self,
        rest: &str,
        start: usize,
        closer: &str,
        is_long: bool,
        has_escapes: bool,
    ) -> Option<usize> {
        if self.unclosed.iter().any(|(unclosed, _)| unclosed == closer) {
            return None;
        }
        let (bytes, mut at) = (rest.as_bytes(), start);
        while let Some(&byte) = bytes.get(at).filter(|&&byte| is_long || byte != b'\n') {
            if bytes[at..].starts_with(closer.as_bytes()) {
                return Some(at + closer.len());
            }
            at += if has_escapes && byte == b'\\' { 2 } else { 1 };
        }
        self.unclosed.push((closer.into(), is_long));
        None
    }
}
