//! From any JSON text to a tree. It also takes the three words that Python's `json` writes for floats.

use super::{Arena, Member, Node, Pile, Text};
use crate::error::{Code, Error, Result};
use crate::json::respell::{self, separator, skip_space};
use crate::json::syntax::{Broken, Expected, without_mark};
use crate::json::{Document, MAX_NESTING, string};

/// The deepest that another program's record may be. Packing can make a tree three times as deep,
/// and that must still be within [`MAX_NESTING`].
pub const MAX_RECORD_DEPTH: usize = 300;

type Parsed<T> = std::result::Result<T, Broken>;

pub struct Parser<'a> {
    arena: &'a Arena,
    text: &'a str,
    at: usize,
    max_depth: usize,
    /// What the open containers hold so far.
    items: Pile<'a, Node<'a>>,
    members: Pile<'a, Member<'a>>,
}

impl<'a> Parser<'a> {
    /// For what we stored.
    pub fn new(arena: &'a Arena) -> Self {
        Self {
            arena,
            text: "",
            at: 0,
            max_depth: MAX_NESTING,
            items: arena.pile(),
            members: arena.pile_for(16),
        }
    }

    /// For another program's records.
    pub fn of_records(arena: &'a Arena) -> Self {
        Self {
            max_depth: MAX_RECORD_DEPTH,
            ..Self::new(arena)
        }
    }

    /// A text that is one value.
    pub fn one(&mut self, bytes: &'a [u8]) -> Result<Node<'a>> {
        self.several(bytes, |_| false)
    }

    /// The same, or a list of values that follow one another, if each of them `is_item`.
    pub fn several(&mut self, bytes: &'a [u8], is_item: fn(Node<'a>) -> bool) -> Result<Node<'a>> {
        let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
            let fault = Document::parse(without_mark(bytes)).err();
            return Err(fault.expect("JSON is UTF-8"));
        };
        let start = bytes.len() - without_mark(bytes).len();
        self.whole(text, start, is_item)
            .map_err(|broken| match broken {
                Broken::TooDeep => too_deep(self.max_depth),
                _ => broken.explain(bytes),
            })
    }

    fn whole(
        &mut self,
        text: &'a str,
        start: usize,
        is_item: fn(Node<'a>) -> bool,
    ) -> Parsed<Node<'a>> {
        (self.text, self.at) = (text, start);
        let (mut values, mut value) = (self.arena.pile(), self.value(0)?);
        while self.peek().is_some() {
            let extra = Broken::At(self.at, Expected::End);
            if !is_item(value) {
                return Err(extra);
            }
            values.push(std::mem::replace(&mut value, self.value(0)?));
            if !is_item(value) {
                return Err(extra);
            }
        }
        if values.is_empty() {
            return Ok(value);
        }
        values.push(value);
        Ok(values.into())
    }

    /// Moves to the next token, and gives its first byte.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        let byte = *self.text.as_bytes().get(self.at)?;
        if byte > b' ' {
            return Some(byte);
        }
        self.at = skip_space(self.text.as_bytes(), self.at);
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Parsed<Node<'a>> {
        match self.peek() {
            Some(b'"') => self.string().map(Node::Text),
            Some(b'{' | b'[') if depth == self.max_depth => Err(Broken::TooDeep),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.list(depth + 1),
            _ => self.scalar(),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Parsed<Text<'a>> {
        let Some(end) = string::scan_utf8(self.text, self.at) else {
            return self.respelled();
        };
        let start = std::mem::replace(&mut self.at, end);
        Ok(Text::trusted(&self.text[start + 1..end - 1]))
    }

    #[inline(never)]
    fn respelled(&mut self) -> Parsed<Text<'a>> {
        self.arena.with_scratch(|out| {
            self.at = respell::string(self.text.as_bytes(), self.at, out)?;
            Ok(Text::trusted(self.arena.copy_str(&out[1..out.len() - 1])))
        })
    }

    fn scalar(&mut self) -> Parsed<Node<'a>> {
        let start = self.at;
        self.at = respell::scalar(self.text.as_bytes(), start).or_else(|broken| {
            let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
            let word = words.find(|word| self.text[start..].starts_with(word));
            word.map(|word| start + word.len()).ok_or(broken)
        })?;
        Ok(match &self.text[start..self.at] {
            "null" => Node::Null,
            "true" => Node::Bool(true),
            "false" => Node::Bool(false),
            literal => Node::Number(literal),
        })
    }

    /// Moves past an opener, and says whether anything comes before its closer.
    #[inline(always)]
    fn opens(&mut self, closer: u8) -> bool {
        self.at += 1;
        let is_empty = self.peek() == Some(closer);
        self.at += usize::from(is_empty);
        !is_empty
    }

    fn list(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let (start, mut has_more) = (self.items.len(), self.opens(b']'));
        while has_more {
            let item = self.value(depth)?;
            self.items.push(item);
            (self.at, has_more) = separator(self.text.as_bytes(), self.at, b']')?;
        }
        let items = self.arena.copy(&self.items[start..]);
        self.items.truncate(start);
        Ok(Node::List(items))
    }

    fn object(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let (start, mut has_more) = (self.members.len(), self.opens(b'}'));
        while has_more {
            if self.peek() != Some(b'"') {
                return Err(Broken::At(self.at, Expected::Key));
            }
            let key = self.string()?;
            if self.peek() != Some(b':') {
                return Err(Broken::At(self.at, Expected::Colon));
            }
            self.at += 1;
            let value = self.value(depth)?;
            self.members.push(Member { key, value });
            (self.at, has_more) = separator(self.text.as_bytes(), self.at, b'}')?;
        }
        let members = self.arena.without_repeats(&self.members[start..]);
        self.members.truncate(start);
        Ok(Node::Object(members))
    }

    /// The value of a text that is itself JSON, or absent if it is not.
    pub fn inside(self, text: Text<'a>) -> Node<'a> {
        let json = text.decoded(self.arena);
        self.value_of(json)
    }

    /// The same once it has been decoded.
    pub fn value_of(mut self, json: &'a str) -> Node<'a> {
        match self.whole(json, 0, |_| false) {
            Err(Broken::OutOfMemory) => super::must(Err::<_, ()>(())),
            parsed => parsed.unwrap_or_default(),
        }
    }
}

#[cold]
pub fn too_deep(limit: usize) -> Error {
    let reason = format!("a record may be at most {limit} levels deep, and this goes deeper");
    Error::new(Code::TooDeep, reason)
}

impl Arena {
    /// Another program's record.
    pub fn parse<'a>(&'a self, bytes: &'a [u8]) -> Result<Node<'a>> {
        Parser::of_records(self).one(bytes)
    }

    /// As [`Parser::inside`].
    pub fn parse_inside<'a>(&'a self, text: Text<'a>) -> Node<'a> {
        Parser::of_records(self).inside(text)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Style, print};
    use super::*;
    use crate::json::Writer;

    fn reprinted(text: &str) -> Result<String> {
        Arena::default().run(|arena| {
            let mut out = Writer::default();
            print(arena.parse(text.as_bytes())?, Style::COMPACT, &mut out)?;
            Ok(String::from_utf8(out.into_bytes()).unwrap())
        })
    }

    #[test]
    fn literals_stay_and_the_last_of_a_repeated_key_counts() {
        let text =
            "\u{feff} {\"a\": 1, \"b\": [ 1.50, NaN, {}, \"\\u00e9\\/\" ], \"\\u0061\": null}\n";
        assert_eq!(
            reprinted(text).unwrap(),
            r#"{"a":null,"b":[1.50,NaN,{},"é/"]}"#
        );
        let wide =
            |last| (0..40).map(move |n| format!("\"{n}\":{}", if n == 7 { last } else { n }));
        let text = format!("{{{},\"7\":0}}", wide(7).collect::<Vec<_>>().join(","));
        let expected = format!("{{{}}}", wide(0).collect::<Vec<_>>().join(","));
        assert_eq!(reprinted(&text).unwrap(), expected);
    }

    #[test]
    fn a_fault_is_worded_as_the_general_parser_does() {
        for text in [
            "",
            "{",
            "[1,]",
            "{\"a\" 1}",
            "{1:2}",
            "\"\\x\"",
            "1 2",
            "[tru]",
            "é",
            "[-]",
        ] {
            let expected = Document::parse(text.as_bytes()).err().unwrap();
            assert_eq!(
                reprinted(text).unwrap_err().to_string(),
                expected.to_string()
            );
        }
        assert_eq!(
            reprinted(&"[".repeat(100_000)).unwrap_err().code,
            Code::TooDeep
        );
    }
}
