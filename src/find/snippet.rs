//! A match and the words around it, on one line.

use super::grep::Hit;

/// How many characters are shown on each side.
const BEFORE: usize = 32;
const AFTER: usize = 100;

pub struct Snippet {
    pub before: String,
    pub matched: String,
    pub after: String,
}

impl Snippet {
    pub fn of(Hit { text, range }: Hit<'_>) -> Self {
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let start = before.char_indices().nth_back(BEFORE).map(|(at, _)| at);
        // It begins with a whole word, in a script that has spaces.
        let start = start.map(|at| before[at..].find(' ').map_or(at, |space| at + space + 1));
        let end = after.char_indices().nth(AFTER).map(|(at, _)| at);
        let dots = |cut: Option<usize>| if cut.is_some() { "…" } else { "" };
        Self {
            before: dots(start).to_owned() + one_line(&before[start.unwrap_or(0)..]).trim_start(),
            matched: one_line(&text[range]),
            after: one_line(&after[..end.unwrap_or(after.len())])
                .trim_end()
                .to_owned()
                + dots(end),
        }
    }
}

fn one_line(text: &str) -> String {
    let spaced = text.chars().map(|c| {
        if c.is_whitespace() || c.is_control() {
            ' '
        } else {
            c
        }
    });
    let mut characters: Vec<_> = spaced.collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    characters.into_iter().collect()
}
