//! Redacts one string, under however many layers of escapes, and keeps every other byte of it.
//!
//! ```text
//! before   {"to": "Hi\nana\u0040example.org", "card": 4111111111111111}
//! after    {"to": "Hi\n[email]", "card": "[redacted]"}
//! ```
//!
//! A string that is JSON stays JSON: no escape is cut, and a number gives way to a string.

use super::Counts;
use super::rules::{Kind, Match, Rules};
use crate::find::{Escapes, MAX_LAYERS, Peeled};
use crate::json::tree::{Arena, Pile, Text};
use std::ops::Range;

type Matches<'a> = Pile<'a, Match>;

#[derive(Clone, Copy)]
pub struct Strings<'a> {
    pub arena: &'a Arena,
    pub rules: &'a Rules,
}

impl<'a> Strings<'a> {
    /// `key` is that of the member whose value it is, if any.
    pub fn redacted(self, key: &str, string: Text<'a>, counts: &mut Counts) -> Text<'a> {
        let (body, is_keyed) = (string.body(), self.rules.goes_by(key));
        if !is_keyed && !self.rules.may_match(body.as_bytes()) {
            return string;
        }
        let decoded = Peeled::of(self.arena, body, Escapes::Json);
        let text = decoded.text;
        let mut matches = self.in_layers(text, MAX_LAYERS);
        if is_keyed {
            self.add_by_key(key, text, &mut matches);
        }
        let is_json = looks_like_json(text) && (self.rules.is_anchored || !matches.is_empty());
        let tokens = self.arena.collect(tokens(if is_json { text } else { "" }));
        if self.rules.is_anchored {
            self.add_in_tokens(text, tokens, &mut matches);
        }
        let number_at = |range: &Range<usize>| {
            let token = tokens.get(tokens.partition_point(|token| token.range.end < range.end))?;
            (token.is_number && token.range.start <= range.start).then(|| token.range.clone())
        };
        for found in matches.iter_mut() {
            found.range = number_at(&found.range).unwrap_or(found.range.clone());
        }
        let matches = self.outside_bytes(text, self.merged(text, matches));
        if matches.is_empty() {
            return string;
        }
        Text::trusted(self.arena.written(|out| {
            let mut done = 0;
            for Match { range, kind } in matches.iter() {
                let quote = if number_at(range).is_some() {
                    "\\\""
                } else {
                    ""
                };
                let range = decoded.outer(range.clone());
                for piece in [&body[done..range.start], quote, kind.placeholder(), quote] {
                    out.raw(piece.as_bytes())?;
                }
                counts.replaced[*kind as usize] += 1;
                done = range.end;
            }
            out.raw(&body.as_bytes()[done..])
        }))
    }

    /// The matches in a text and in what its escapes spell.
    fn in_layers(self, text: &'a str, layers: usize) -> Matches<'a> {
        let inner = (layers > 0).then(|| Peeled::of(self.arena, text, Escapes::Any));
        let inner = inner.filter(Peeled::differs);
        let mut matches = self.arena.pile();
        if let Some(inner) = &inner {
            matches = self.in_layers(inner.text, layers - 1);
            (matches.iter_mut()).for_each(|found| found.range = inner.outer(found.range.clone()));
        }
        let deeper = matches.len();
        self.rules
            .find(text, Kind::Pattern, |Match { range, kind }| {
                let whole = inner
                    .as_ref()
                    .map_or(range.clone(), |inner| inner.widened(range.clone()));
                // In `\nana@example.org` the letter of the escape only seems to begin the address. So does a colour's code.
                let is_known = || {
                    matches[..deeper]
                        .binary_search_by_key(&whole.end, |known| known.range.end)
                        .is_ok()
                };
                let is_cut =
                    whole.start < range.start || text[..range.start].ends_with(['\\', '[', ';']);
                if !(is_cut && is_known()) {
                    matches.push(Match { range: whole, kind });
                }
            });
        self.merged(text, matches)
    }

    /// Adds what the rules find in the member as JSON text would have it.
    fn add_by_key(self, key: &str, text: &str, matches: &mut Matches<'a>) {
        let pieces = [key, "\":\"", text];
        let member = (self.arena).written(|out| {
            pieces
                .iter()
                .try_for_each(|piece| out.raw(piece.as_bytes()))
        });
        let value = member.len() - text.len();
        self.rules
            .find(member, Kind::Secret, |Match { range, kind }| {
                if let Some(start) = range.start.checked_sub(value) {
                    // A rule stops at a quote, which here is no end of the value.
                    let is_cut = start == 0 && member[range.end..].starts_with('"');
                    let end = if is_cut {
                        text.len()
                    } else {
                        range.end - value
                    };
                    matches.push(Match {
                        range: start..end,
                        kind,
                    });
                }
            });
    }

    /// Adds the matches of each string and number on its own, where `^` and `$` mean what they do in a tree.
    fn add_in_tokens(self, text: &'a str, tokens: &[Token], matches: &mut Matches<'a>) {
        for Token { range: token, .. } in tokens {
            for Match { range, kind } in self.in_layers(&text[token.clone()], MAX_LAYERS).iter() {
                let range = token.start + range.start..token.start + range.end;
                matches.push(Match { range, kind: *kind });
            }
        }
    }

    /// In order, with those that overlap made one.
    fn merged(self, text: &str, mut matches: Matches<'a>) -> Matches<'a> {
        matches.sort_unstable_by_key(|found| (found.range.start, found.kind));
        let mut merged: Matches<'a> = self.arena.pile();
        for &Match { ref range, kind } in matches.iter() {
            match merged
                .last_mut()
                .filter(|last| range.start < last.range.end)
            {
                // A URL's password and host look like an address.
                Some(last)
                    if (last.kind, kind) == (Kind::Secret, Kind::Email)
                        && text[last.range.end..].starts_with('@') => {}
                Some(last) => {
                    (last.range.end, last.kind) =
                        (last.range.end.max(range.end), last.kind.min(kind))
                }
                None => merged.push(Match {
                    range: range.clone(),
                    kind,
                }),
            }
        }
        merged
    }

    fn outside_bytes(self, text: &str, matches: Matches<'a>) -> Matches<'a> {
        let (mut kept, mut runs) = (
            self.arena.pile(),
            self.rules.bytes.find_iter(text).peekable(),
        );
        for &Match { ref range, kind } in matches.iter() {
            while runs.next_if(|run| run.end() < range.end).is_some() {}
            if runs.peek().is_none_or(|run| range.start < run.start()) {
                kept.push(Match {
                    range: range.clone(),
                    kind,
                });
            }
        }
        kept
    }
}

/// By its start alone, since arguments may be cut short.
fn looks_like_json(text: &str) -> bool {
    let inside = text.trim_start_matches(|c: char| c == '[' || c.is_ascii_whitespace());
    match inside.strip_prefix('{') {
        Some(members) => members.trim_ascii_start().starts_with(['"', '}']),
        None => {
            let rest = inside.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
            let is_number =
                rest.len() < inside.len() && (rest.starts_with(',') || rest.trim_ascii() == "]");
            text.trim_ascii_start().starts_with('[') && (is_number || inside.starts_with('"'))
        }
    }
}

/// A number of JSON text, or what is between the quotes of a string.
struct Token {
    range: Range<usize>,
    is_number: bool,
}

fn tokens(json: &str) -> impl Iterator<Item = Token> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        at += bytes
            .get(at..)?
            .iter()
            .position(|byte| matches!(byte, b'"' | b'-' | b'0'..=b'9'))?;
        let is_number = bytes[at] != b'"';
        let start = at + usize::from(!is_number);
        let mut is_escaped = false;
        let length = bytes[start..].iter().position(|&byte| match is_number {
            true => !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'),
            false => {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && byte == b'\\';
                !was_escaped && byte == b'"'
            }
        });
        let end = length.map_or(bytes.len(), |length| start + length);
        at = end + usize::from(!is_number);
        Some(Token {
            range: start..end,
            is_number,
        })
    })
}
