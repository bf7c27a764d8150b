//! Regular expressions, and a screen that tries them on JSON as it is stored.
//!
//! ```text
//! pattern   ^a\sb
//! screen    a(?:\s|ESCAPE)b
//! JSON      {"text":"a\nb"}      passes, so this string is worth decoding
//! ```
//!
//! A screen passes all that the pattern would match in any string of the JSON, and a little more. It sees
//! through JSON within a string too, but for the escapes of [`OPTIONAL_ESCAPES`].

use crate::memory;
use regex::{Regex, RegexBuilder};
use regex_automata::meta;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

/// The letters after a backslash that a string itself holds, if they begin an escape that JSON does not need.
pub const OPTIONAL_ESCAPES: &str = "u/'";

/// More than compiling takes under the library's own limits. It aborts where memory runs out.
const COMPILING: usize = 32 << 20;

#[derive(Debug)]
pub enum BadPattern {
    /// What is wrong, and where.
    Syntax(String),
    OutOfMemory,
}

pub struct Pattern {
    pub regex: Regex,
    syntax: Hir,
}

impl Pattern {
    pub fn new(pattern: &str, ignores_case: bool) -> Result<Self, BadPattern> {
        memory::ensure(COMPILING).map_err(|_| BadPattern::OutOfMemory)?;
        let mut parser = ParserBuilder::new().case_insensitive(ignores_case).build();
        let syntax = parser.parse(pattern).map_err(in_words)?;
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(ignores_case)
            .build();
        let regex = regex.map_err(|error| BadPattern::Syntax(error.to_string()))?;
        Ok(Self { regex, syntax })
    }

    /// Whether it cares where a text or a line begins or ends.
    pub fn is_anchored(&self) -> bool {
        self.syntax.properties().look_set().contains_anchor()
    }
}

fn in_words(error: regex_syntax::Error) -> BadPattern {
    let (words, span) = match &error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
        other => return BadPattern::Syntax(other.to_string()),
    };
    BadPattern::Syntax(format!("{words}, at character {}", span.start.column))
}

/// `None` passes everything. That stands in for one too large to compile.
pub struct Screen(Option<meta::Regex>);

impl Screen {
    pub fn of<'p>(patterns: impl IntoIterator<Item = &'p Pattern>) -> Self {
        let escape = regex_syntax::parse(r#"\\+(?:["a-z]|u[0-9a-f]{4})?"#).expect("it is valid");
        let each = patterns
            .into_iter()
            .map(|pattern| loosened(&pattern.syntax, &escape));
        Self(
            meta::Builder::new()
                .build_from_hir(&Hir::alternation(each.collect()))
                .ok(),
        )
    }

    #[inline]
    pub fn passes(&self, json: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|regex| regex.is_match(json))
    }
}

/// The characters that canonical JSON spells as escapes. The last stands for a lone surrogate.
const ESCAPED: [(char, char); 4] = [
    ('\0', '\x1f'),
    ('"', '"'),
    ('\\', '\\'),
    ('\u{fffd}', '\u{fffd}'),
];

fn loosened(syntax: &Hir, escape: &Hir) -> Hir {
    let or_escape = |class: ClassUnicode| {
        let meets = |range: &ClassUnicodeRange| {
            (ESCAPED.iter()).any(|&(first, last)| range.start() <= last && first <= range.end())
        };
        let escape = class.iter().any(meets).then(|| escape.clone());
        Hir::alternation(
            [Hir::class(Class::Unicode(class))]
                .into_iter()
                .chain(escape)
                .collect(),
        )
    };
    let each = |all: &[Hir]| all.iter().map(|inner| loosened(inner, escape)).collect();
    match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => Hir::empty(),
        HirKind::Literal(literal) => {
            let one = |c| or_escape(ClassUnicode::new([ClassUnicodeRange::new(c, c)]));
            Hir::concat(
                String::from_utf8_lossy(&literal.0)
                    .chars()
                    .map(one)
                    .collect(),
            )
        }
        HirKind::Class(Class::Unicode(class)) => or_escape(class.clone()),
        // The parser lets a class of bytes hold only ASCII.
        HirKind::Class(Class::Bytes(class)) => {
            class.to_unicode_class().map_or_else(Hir::fail, or_escape)
        }
        HirKind::Repetition(repetition) => Hir::repetition(Repetition {
            sub: Box::new(loosened(&repetition.sub, escape)),
            ..*repetition
        }),
        HirKind::Capture(capture) => loosened(&capture.sub, escape),
        HirKind::Concat(all) => Hir::concat(each(all)),
        HirKind::Alternation(all) => Hir::alternation(each(all)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screen_passes_what_is_escaped_and_stops_what_is_absent() {
        let json = br#"{"text":"a\nb \"c\" \\ \u0001 \ud83d"}"#;
        let passes = |pattern| Screen::of([&Pattern::new(pattern, false).unwrap()]).passes(json);
        for pattern in [
            r"^a\sb",
            r#"b "\w" \\ .{3}$"#,
            r"\x01 \x{fffd}",
            r"(?-u:\s)b",
        ] {
            assert!(passes(pattern), "{pattern}");
        }
        assert!(!passes(r"a\sc") && !passes("ab"));
    }
}
