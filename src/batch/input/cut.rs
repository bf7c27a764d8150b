//! Finding where a record ends, without parsing it. A search never looks back, so it can resume
//! when more text comes, and the text that it has passed can be let go.

use super::brackets::Brackets;
use super::layout::Layout;
use crate::json::syntax::trim_start;
use memchr::{memchr, memmem};

pub struct Cut {
    pub end: usize,
    /// Where the text goes on, past the separator.
    pub next: usize,
    /// The number in its array, from 1, of what lies before the cut.
    pub element: Option<u64>,
    /// False beside a comma.
    pub may_be_blank: bool,
}

pub enum Cutter {
    Lines,
    Whole,
    /// Whether the last thing seen was a `}` at the start of a line.
    Documents(bool),
    /// Before or after an array.
    Outside,
    Inside {
        brackets: Brackets,
        element: u64,
    },
}

impl Cutter {
    pub fn new(layout: Layout) -> Self {
        match layout {
            Layout::Lines => Self::Lines,
            Layout::Messages => Self::Whole,
            Layout::Array => Self::Outside,
            Layout::Documents => Self::Documents(false),
        }
    }

    /// The next cut from `at`, or else where to resume.
    pub fn find(&mut self, text: &[u8], mut at: usize) -> Result<Cut, usize> {
        let cut = |end, next| {
            Ok(Cut {
                end,
                next,
                element: None,
                may_be_blank: true,
            })
        };
        let next_word = |at: usize| text.len() - trim_start(&text[at..]).len();
        loop {
            match self {
                Self::Lines => {
                    let end = at + memchr(b'\n', &text[at..]).ok_or(text.len())?;
                    return cut(end, end + 1);
                }
                Self::Whole => return Err(text.len()),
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
                            let (brackets, element) = (Brackets::default(), 1);
                            *self = Self::Inside { brackets, element };
                            return cut(word, word + 1);
                        }
                        (Self::Documents(_), b'{') => {
                            *self = Self::Documents(false);
                            return cut(word, word);
                        }
                        _ => *self = Self::Documents(false),
                    }
                }
                Self::Inside { brackets, element } => {
                    let end = brackets.scan(text, at)?;
                    let closes = text[end] == b']';
                    let cut = Cut {
                        end,
                        next: end + 1,
                        element: Some(*element),
                        may_be_blank: closes && *element == 1,
                    };
                    *element += 1;
                    if closes {
                        *self = Self::Outside;
                    }
                    return Ok(cut);
                }
            }
        }
    }

    /// A cut where the text read so far ends, with no separator.
    pub fn cut_at(&self, end: usize) -> Cut {
        Cut {
            end,
            next: end,
            element: match self {
                Self::Inside { element, .. } => Some(*element),
                _ => None,
            },
            may_be_blank: true,
        }
    }
}
