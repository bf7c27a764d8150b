//! From a tree to JSON text: compact, or in one of the ways in which Python's `json.dumps` spells it.

use super::{Arena, Member, Node, Text};
use crate::json::string::is_surrogate;
use crate::json::{Writer, unicode};
use crate::memory::{self, Allocated};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    None,
    /// A space after each comma and colon.
    Spaced,
    /// A line for each value, indented by this much a level.
    Indented(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    Literal,
    /// The same, but for infinity, which is a literal that JSON allows.
    Portable,
    /// As Python prints what it reads from the literal.
    Python,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub spacing: Spacing,
    pub numbers: Numbers,
    /// Whether all but printable ASCII is escaped.
    pub is_ascii: bool,
    /// Whether keys come in the order of their code points.
    pub is_sorted: bool,
}

impl Style {
    pub const COMPACT: Self = Self {
        spacing: Spacing::None,
        numbers: Numbers::Literal,
        is_ascii: false,
        is_sorted: false,
    };
}

pub fn print(node: Node<'_>, style: Style, out: &mut Writer) -> Allocated {
    Printer { style, out }.value(node, 0)
}

struct Printer<'a> {
    style: Style,
    out: &'a mut Writer,
}

impl Printer<'_> {
    #[inline(always)]
    fn value(&mut self, node: Node<'_>, depth: usize) -> Allocated {
        match node {
            Node::Text(text) => self.text(text),
            Node::Absent | Node::Null => self.out.null(),
            Node::Bool(is_true) => self.out.boolean(is_true),
            Node::Number(literal) => self.number(literal),
            Node::List(items) => self.list(items, depth),
            Node::Object(members) if self.style.is_sorted => self.sorted(members, depth),
            Node::Object(members) => self.object(members, depth),
        }
    }

    fn list(&mut self, items: &[Node<'_>], depth: usize) -> Allocated {
        self.out.byte(b'[')?;
        for (index, item) in items.iter().enumerate() {
            self.before_item(index, depth + 1)?;
            self.value(*item, depth + 1)?;
        }
        self.close(b']', items.len(), depth)
    }

    fn object(&mut self, members: &[Member<'_>], depth: usize) -> Allocated {
        self.out.byte(b'{')?;
        for (index, member) in members.iter().enumerate() {
            self.before_item(index, depth + 1)?;
            self.text(member.key)?;
            let is_spaced = self.style.spacing != Spacing::None;
            self.out.first(b": ", 1 + usize::from(is_spaced))?;
            self.value(member.value, depth + 1)?;
        }
        self.close(b'}', members.len(), depth)
    }

    fn sorted(&mut self, members: &[Member<'_>], depth: usize) -> Allocated {
        let mut members = memory::concat(&[members])?;
        members.sort_unstable_by(|a, b| {
            let [a, b] = [a, b].map(|member| member.key.points().map(|(point, _)| point));
            a.cmp(b)
        });
        self.object(&members, depth)
    }

    #[inline(always)]
    fn before_item(&mut self, index: usize, depth: usize) -> Allocated {
        match self.style.spacing {
            Spacing::None => self.out.first(b",", index.min(1)),
            Spacing::Spaced => self.out.first(b", ", 2 * index.min(1)),
            Spacing::Indented(width) => {
                self.out.first(b",", index.min(1))?;
                crate::json::indent::new_line(depth.saturating_mul(width), self.out)
            }
        }
    }

    #[inline(always)]
    fn close(&mut self, closer: u8, length: usize, depth: usize) -> Allocated {
        if length > 0 && matches!(self.style.spacing, Spacing::Indented(_)) {
            self.before_item(0, depth)?;
        }
        self.out.byte(closer)
    }

    #[inline(always)]
    fn text(&mut self, text: Text<'_>) -> Allocated {
        self.out.byte(b'"')?;
        match self.style.is_ascii {
            true => self.ascii(text.body())?,
            false => self.out.raw(text.body().as_bytes())?,
        }
        self.out.byte(b'"')
    }

    fn ascii(&mut self, mut rest: &str) -> Allocated {
        while let Some(at) = rest.bytes().position(|byte| byte > b'~') {
            self.out.raw(&rest.as_bytes()[..at])?;
            let mut characters = rest[at..].chars();
            let character = characters.next().expect("one was just found");
            for &mut unit in character.encode_utf16(&mut [0; 2]) {
                self.out
                    .first(&unicode::unit_escape(unit.into()).to_le_bytes(), 6)?;
            }
            rest = characters.as_str();
        }
        self.out.raw(rest.as_bytes())
    }

    fn number(&mut self, literal: &str) -> Allocated {
        let is_integer = || {
            literal
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_digit())
        };
        match (self.style.numbers, literal) {
            (Numbers::Portable, "Infinity") => self.out.raw(b"1e999"),
            (Numbers::Portable, "-Infinity") => self.out.raw(b"-1e999"),
            (Numbers::Python, "-0") => self.out.byte(b'0'),
            (Numbers::Python, _) if !is_integer() => {
                let float = literal.parse().unwrap_or(f64::NAN);
                self.out.raw(python_float(float).as_bytes())
            }
            _ => self.out.raw(literal.as_bytes()),
        }
    }
}

/// A float as Python's `json` writes it.
fn python_float(float: f64) -> String {
    if !float.is_finite() {
        return float.to_string().replace("inf", "Infinity");
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(float);
    // zmij turns to exponents where Python does, except for this one.
    if let Some((sign, digits)) = shortest
        .split_once("0.0000")
        .filter(|(sign, _)| matches!(*sign, "" | "-"))
    {
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        return format!("{sign}{first}{point}{rest}e-05");
    }
    match shortest.split_once('e') {
        Some((mantissa, exponent)) => {
            format!(
                "{mantissa}e{:+03}",
                exponent.parse::<i32>().unwrap_or_default()
            )
        }
        None => shortest.into(),
    }
}

impl Arena {
    /// The JSON of `node` as a text. A lone surrogate is one in that text too, unless it is ASCII.
    pub fn json_text(&self, node: Node<'_>, style: Style) -> Text<'_> {
        let json = self.written(|out| print(node, style, out));
        if style.is_ascii || !json.contains("\\ud") {
            return self.text(json);
        }
        let (mut pieces, mut done, mut at) = (self.pile(), 0, 0);
        while let Some(found) = json[at..].find('\\') {
            let (point, end) = unicode::point_at(json.as_bytes(), at + found);
            if is_surrogate(point) {
                pieces.extend([
                    self.text(&json[done..at + found]),
                    Text::trusted(&json[at + found..end]),
                ]);
                done = end;
            }
            at = end;
        }
        pieces.push(self.text(&json[done..]));
        self.joined(pieces.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_spelled_as_python_does() {
        for spelled in [
            "0.0",
            "-0.0",
            "1.5",
            "0.0001",
            "1e-05",
            "-1.25e-05",
            "1e-07",
            "10.00001",
            "1e+16",
            "1234567890123456.0",
            "1.5e+300",
            "-Infinity",
            "NaN",
        ] {
            assert_eq!(python_float(spelled.parse().unwrap()), spelled);
        }
    }

    #[test]
    fn each_style_is_that_of_json_dumps() {
        let printed = |style| {
            let print = |arena: &Arena| {
                let node = arena.parse(r#"{"é": [1.50, []], "\n": "😀"}"#.as_bytes())?;
                Ok(arena.written(|out| print(node, style, out)).to_owned())
            };
            Arena::default().run(print).unwrap()
        };
        let sorted = Style {
            spacing: Spacing::Spaced,
            numbers: Numbers::Python,
            is_ascii: true,
            is_sorted: true,
        };
        assert_eq!(
            printed(sorted),
            r#"{"\n": "\ud83d\ude00", "\u00e9": [1.5, []]}"#
        );
        let indented = Style {
            spacing: Spacing::Indented(1),
            ..Style::COMPACT
        };
        assert_eq!(
            printed(indented),
            "{\n \"é\": [\n  1.50,\n  []\n ],\n \"\\n\": \"😀\"\n}"
        );
    }
}
