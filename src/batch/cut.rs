//! Finding where a record ends, without parsing it. A search never looks back, so it can resume
//! when more text comes, and the text that it has passed can be let go.

use super::layout::Layout;
use memchr::{memchr, memchr3, memmem};

/// What lies before a cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Before {
    /// A record, unless it is blank.
    Record,
    /// An element of an array, which may not be blank.
    Element,
}

pub struct Cut {
    pub before: Before,
    pub end: usize,
    /// Where the text goes on, past the separator.
    pub next: usize,
}

pub enum Cutter {
    Lines,
    /// Whether the last thing seen was a `}` at the start of a line.
    Documents(bool),
    /// Before or after an array.
    Outside,
    Inside {
        brackets: Brackets,
        is_first: bool,
    },
}

impl Cutter {
    pub fn new(layout: Layout) -> Self {
        match layout {
            Layout::Lines => Self::Lines,
            Layout::Array => Self::Outside,
            Layout::Documents => Self::Documents(false),
        }
    }

    /// The next cut from `at`, or else where to resume.
    pub fn find(&mut self, text: &[u8], mut at: usize) -> Result<Cut, usize> {
        let cut = |before, end, next| Ok(Cut { before, end, next });
        let next_word = |at: usize| text.len() - text[at..].trim_ascii_start().len();
        loop {
            match self {
                Self::Lines => {
                    let end = at + memchr(b'\n', &text[at..]).ok_or(text.len())?;
                    return cut(Before::Record, end, end + 1);
                }
                Self::Documents(false) => {
                    let found = memmem::find(&text[at..], b"\n}");
                    at += found.ok_or(text.len().saturating_sub(1).max(at))? + 2;
                    *self = Self::Documents(true);
                }
                // No JSON value has `{` right after `}`, so this never cuts a valid record.
                Self::Documents(true) | Self::Outside => {
                    let word = next_word(at);
                    match (
                        &*self,
                        *text.get(word).ok_or(text.len().saturating_sub(1).max(at))?,
                    ) {
                        (Self::Outside, b'[') => {
                            let (brackets, is_first) = (Brackets::default(), true);
                            *self = Self::Inside { brackets, is_first };
                            return cut(Before::Record, word, word + 1);
                        }
                        (Self::Documents(_), b'{') => {
                            *self = Self::Documents(false);
                            return cut(Before::Record, word, word);
                        }
                        _ => *self = Self::Documents(false),
                    }
                }
                Self::Inside { brackets, is_first } => {
                    let end = brackets.scan(text, at)?;
                    let closes = text[end] == b']';
                    let may_be_blank = closes && *is_first;
                    *is_first = false;
                    if closes {
                        *self = Self::Outside;
                    }
                    let before = if may_be_blank {
                        Before::Record
                    } else {
                        Before::Element
                    };
                    return cut(before, end, end + 1);
                }
            }
        }
    }
}

/// Counts the brackets outside strings.
#[derive(Default)]
pub struct Brackets {
    depth: usize,
    in_string: bool,
}

impl Brackets {
    pub fn is_closed(&self) -> bool {
        self.depth == 0 && !self.in_string
    }

    /// The offset of the next `,` or `]` that no bracket encloses, or else where to resume.
    pub fn scan(&mut self, text: &[u8], mut at: usize) -> Result<usize, usize> {
        loop {
            if self.in_string {
                at += memchr3(b'"', b'\\', b'\n', &text[at..]).ok_or(text.len())?;
                if text[at] == b'\\' {
                    text.get(at + 1).ok_or(at)?;
                    at += 1;
                } else {
                    // No string spans lines, so a lost quote spoils no more than its own.
                    self.in_string = false;
                }
            } else {
                match *text.get(at).ok_or(at)? {
                    b'"' => self.in_string = true,
                    b',' | b']' if self.depth == 0 => return Ok(at),
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
            }
            at += 1;
        }
    }
}
