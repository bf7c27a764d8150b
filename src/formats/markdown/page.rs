//! Blocks of Markdown in which anyone's text stays text.
//!
//! Prose keeps its emphasis, lists, tables and code. Headings, rules, links, images and HTML are escaped,
//! so that they show as they were written, and viewing the file fetches nothing.

use crate::json::Writer;
use crate::json::tree::must;

pub struct Page<'o> {
    out: &'o mut Writer,
}

impl<'o> Page<'o> {
    pub fn new(out: &'o mut Writer) -> Self {
        Self { out }
    }

    fn raw(&mut self, text: &str) {
        must(self.out.raw(text.as_bytes()));
    }

    /// Spells as an escape whatever a terminal would act on.
    fn character(&mut self, character: char) {
        match character {
            '\t' => self.raw("\t"),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                self.raw(&format!("\\u{:04x}", u32::from(character)))
            }
            _ if character.is_control() => self.raw(&format!("\\x{:02x}", u32::from(character))),
            _ => self.raw(character.encode_utf8(&mut [0; 4])),
        }
    }

    /// A name or a title, on one line and with no markup at all.
    fn plain(&mut self, text: &str) {
        let mut before = ' ';
        for (at, character) in text.char_indices() {
            let is_inside_word =
                || before.is_alphanumeric() && text[at + 1..].starts_with(char::is_alphanumeric);
            if "\\`*[]<>&#~$|".contains(character) || character == '_' && !is_inside_word() {
                self.raw("\\");
            }
            self.character(character);
            before = character;
        }
    }

    pub fn heading(&mut self, marks: &'static str, text: &str) {
        self.raw(marks);
        self.raw(" ");
        self.plain(text);
        self.raw("\n\n");
    }

    /// A line such as `**Call:** book, call-1`. Without a label it is in brackets, if it has any details.
    pub fn label<'t>(&mut self, label: &'static str, details: impl IntoIterator<Item = &'t str>) {
        let mut details = details.into_iter().peekable();
        let (start, end) = match (label, details.peek()) {
            ("", None) => return,
            ("", _) => (["(", "", ""], ")"),
            (_, None) => (["**", label, "**"], ""),
            _ => (["**", label, ":** "], ""),
        };
        start.into_iter().for_each(|piece| self.raw(piece));
        while let Some(detail) = details.next() {
            self.plain(detail);
            self.raw(if details.peek().is_some() { ", " } else { end });
        }
        self.raw("\n\n");
    }

    pub fn code(&mut self, language: &str, text: &str) {
        self.fenced(language, text);
        self.raw("\n");
    }

    /// The fence is longer than any run of backticks inside it.
    fn fenced(&mut self, language: &str, code: &str) {
        let longest = code
            .split(|character| character != '`')
            .map(str::len)
            .max()
            .unwrap_or_default();
        let fence = |page: &mut Self, language| {
            page.raw("> ");
            (0..longest.max(2) + 1).for_each(|_| page.raw("`"));
            page.raw(language);
            page.raw("\n");
        };
        fence(self, language);
        for line in code.lines() {
            self.raw(if line.is_empty() { ">" } else { "> " });
            line.chars().for_each(|character| self.character(character));
            self.raw("\n");
        }
        fence(self, "");
    }

    pub fn prose(&mut self, text: &str) {
        let mut rest = text;
        while !rest.is_empty() {
            let (line, after) = first_line(rest);
            rest = after;
            if let Some(fence) = Fence::opened_by(line) {
                let code;
                (code, rest) = fence.split(rest);
                self.fenced(fence.language, code);
            } else {
                self.line(line);
                // Two spaces keep the line break.
                let goes_on = !line.trim().is_empty() && !first_line(rest).0.trim().is_empty();
                self.raw(if goes_on { "  \n" } else { "\n" });
            }
        }
        self.raw(if text.is_empty() { "" } else { "\n" });
    }

    fn line(&mut self, line: &str) {
        self.raw(if line.is_empty() { ">" } else { "> " });
        // A heading may follow the marks of lists and quotations, and a rule is made of such marks alone.
        let content = line.len()
            - line
                .trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+*.)".contains(c))
                .len();
        let is_rule = line[content..].chars().all(|c| " \t-*_=".contains(c));
        let rule = line
            .trim_end()
            .rfind(['-', '*', '_', '='])
            .filter(|_| is_rule);
        let is_special = |at: usize| {
            let (before, rest) = line.as_bytes().split_at(at);
            match rest {
                _ if Some(at) == rule => true,
                [b'#', ..] => at == content,
                [b'\\'] => true,
                [b'\\', next, ..] => {
                    next.is_ascii_punctuation() || !next.is_ascii() || next.is_ascii_control()
                }
                [b'<', next, ..] => !next.is_ascii_whitespace() && *next != b'=',
                [b'&', name @ ..] => {
                    name.iter()
                        .take(33)
                        .find(|byte| !byte.is_ascii_alphanumeric() && **byte != b'#')
                        == Some(&b';')
                }
                [b'(' | b':', ..] => before.ends_with(b"]"),
                [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => true,
                _ => false,
            }
        };
        // An escape would show inside a span of code, so a line with one has none.
        let has_escape = (0..line.len()).any(is_special);
        for (at, character) in line.char_indices() {
            if has_escape && (character == '`' || is_special(at)) {
                self.raw("\\");
            }
            self.character(character);
        }
    }
}

fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    (line.strip_suffix('\r').unwrap_or(line), rest)
}

/// The line that opens a block of code in prose.
struct Fence<'t> {
    marks: &'t str,
    language: &'t str,
}

impl<'t> Fence<'t> {
    fn opened_by(line: &'t str) -> Option<Self> {
        let line = line.trim_ascii();
        let mark = line
            .chars()
            .next()
            .filter(|mark| matches!(mark, '`' | '~'))?;
        let (marks, language) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        let is_word = language
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-#_".contains(&byte));
        // Some viewers draw these, and a drawing can look like anything.
        let language = if ["mermaid", "math"]
            .iter()
            .any(|drawn| language.eq_ignore_ascii_case(drawn))
        {
            ""
        } else {
            language
        };
        (marks.len() >= 3 && is_word).then_some(Self { marks, language })
    }

    /// The code at the start of `text`, and what follows its closing line.
    fn split(&self, text: &'t str) -> (&'t str, &'t str) {
        let mut rest = text;
        while !rest.is_empty() {
            let (line, after) = first_line(rest);
            let line = line.trim_ascii();
            if line.starts_with(self.marks) && line.trim_start_matches(&self.marks[..1]).is_empty()
            {
                return (&text[..text.len() - rest.len()], after);
            }
            rest = after;
        }
        (text, "")
    }
}
