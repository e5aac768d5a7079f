//! `.ralphrc` read as data. It is written for bash to source, but nothing in it is ever run.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::CharIndices;

/// A value that names variables may double with each line.
const MAX_VALUE_BYTES: usize = 64 * 1024;
/// What all the `$NAME`s of a file may stand for together.
const MAX_EXPANDED_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 16;

#[derive(Debug, Default, PartialEq)]
pub struct Rc {
    /// In the file's order, so a later one of the same name wins.
    pub settings: Vec<Assignment>,
    pub unread: Vec<Unread>,
}

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
    pub line: usize,
}

/// A statement that only a shell could give a meaning.
#[derive(Debug, PartialEq)]
pub struct Unread {
    pub text: String,
    pub line: usize,
}

/// `environment` gives the variables that the file does not set itself.
pub fn parse(text: &str, environment: &dyn Fn(&str) -> Option<String>) -> Rc {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let mut scanner = Scanner {
        chars: text.char_indices().peekable(),
        line: 1,
        needs_shell: false,
        known: HashMap::new(),
        expanded: 0,
        environment,
    };
    let mut rc = Rc::default();
    let mut depth = 0_usize;
    while let Some(&(start, _)) = scanner.chars.peek() {
        let line = scanner.line;
        let words = scanner.statement(&text);
        let Some((first, _)) = words.first() else { continue };
        let was_nested = depth > 0;
        let opens = |word: &&(&str, String)| ["if", "case", "for", "while", "until"].contains(&word.0);
        depth += words.iter().take(2).filter(opens).count()
            + words.iter().filter(|word| word.0.ends_with('{')).count();
        depth = depth.saturating_sub(["fi", "esac", "done", "}"].contains(first).into());
        let declares = ["export", "readonly", "declare"].contains(first);
        let operands =
            words.iter().skip(declares.into()).filter(|(typed, _)| !declares || typed.contains('='));
        let assignments: Option<Vec<_>> =
            operands.map(|(typed, word)| assignment(typed, word, line)).collect();
        match assignments {
            Some(assignments) if !scanner.needs_shell && !was_nested => {
                scanner.known.extend(assignments.iter().map(|each| (each.name.clone(), each.value.clone())));
                rc.settings.extend(assignments);
            }
            _ => {
                let end = scanner.chars.peek().map_or(text.len(), |(at, _)| *at);
                rc.unread.push(Unread { text: text[start..end].trim().into(), line });
            }
        }
    }
    rc
}

fn assignment(typed: &str, word: &str, line: usize) -> Option<Assignment> {
    let (name, _) = typed.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(is_name_char);
    let value = word.split_once('=')?.1;
    is_name.then(|| Assignment { name: name.into(), value: value.into(), line })
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Scanner<'a> {
    chars: Peekable<CharIndices<'a>>,
    line: usize,
    /// Whether the current statement holds a command substitution or other syntax beyond data.
    needs_shell: bool,
    known: HashMap<String, String>,
    expanded: usize,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

impl Scanner<'_> {
    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let (_, c) = self.chars.next_if(|(_, c)| wanted(*c))?;
        self.line += usize::from(c == '\n');
        Some(c)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    fn close(&mut self, closer: char) {
        self.needs_shell |= self.next_if(|c| c == closer).is_none();
    }

    /// The words up to the next `;` or line end, each as typed and as meant.
    fn statement<'t>(&mut self, text: &'t str) -> Vec<(&'t str, String)> {
        self.needs_shell = false;
        let mut words = Vec::new();
        loop {
            self.take_while(|c| c != '\n' && c.is_whitespace());
            if self.next_if(|c| c == '#').is_some() {
                self.take_while(|c| c != '\n');
            }
            let Some(&(start, _)) = self.chars.peek() else { return words };
            if self.next_if(|c| c == '\n' || c == ';').is_some() {
                return words;
            }
            let word = self.text(|c| c.is_whitespace() || c == ';', false, 0);
            words.push((&text[start..self.chars.peek().map_or(text.len(), |(at, _)| *at)], word));
        }
    }

    fn text(&mut self, ends: fn(char) -> bool, quoted: bool, nesting: usize) -> String {
        let mut text = String::new();
        while let Some(c) = self.next_if(|c| !ends(c)) {
            match c {
                '\\' => match self.next_if(|next| !quoted || "$`\"\\\n".contains(next)) {
                    Some('\n') => {}
                    escaped => text.push(escaped.unwrap_or('\\')),
                },
                '\'' if !quoted => {
                    text += &self.take_while(|c| c != '\'');
                    self.close('\'');
                }
                '"' | '$' if nesting == MAX_NESTING => self.needs_shell = true,
                '"' => {
                    text += &self.text(|c| c == '"', true, nesting + 1);
                    self.close('"');
                }
                '$' => text += &self.expansion(quoted, nesting + 1),
                '`' => {
                    self.take_while(|c| c != '`');
                    self.close('`');
                    self.needs_shell = true;
                }
                '(' | ')' | '&' | '|' | '<' | '>' if !quoted => self.needs_shell = true,
                c => text.push(c),
            }
            if text.len() > MAX_VALUE_BYTES {
                self.needs_shell = true;
                text.clear();
            }
        }
        text
    }

    /// Passes over the rest of a `$(...)`, so that nothing inside it counts as a setting.
    fn skip_command(&mut self) {
        self.needs_shell = true;
        let mut open = 1;
        while let Some(c) = self.next_if(|_| open > 0) {
            open += i32::from(c == '(') - i32::from(c == ')');
        }
    }

    fn value_of(&mut self, name: &str) -> Option<String> {
        if self.expanded > MAX_EXPANDED_BYTES {
            self.needs_shell = true;
            return None;
        }
        let value = self.known.get(name).cloned().or_else(|| (self.environment)(name))?;
        self.expanded += value.len();
        Some(value)
    }

    /// What follows a `$`: `NAME`, `{NAME}` or `{NAME:-default}`.
    fn expansion(&mut self, quoted: bool, nesting: usize) -> String {
        let braced = self.next_if(|c| c == '{').is_some();
        let name = self.take_while(is_name_char);
        if name.is_empty() {
            self.needs_shell |= braced;
            if self.next_if(|c| c == '(').is_some() {
                self.skip_command();
            }
            return "$".into();
        }
        let mut value = self.value_of(&name);
        if braced {
            let even_if_empty = self.next_if(|c| c == ':').is_some();
            if self.next_if(|c| c == '-' || c == '=').is_some() {
                let default = self.text(|c| c == '}', quoted, nesting);
                value = value.filter(|value| !even_if_empty || !value.is_empty()).or(Some(default));
            }
            self.close('}');
        }
        value.unwrap_or_default()
    }
}
