//! Telling from the start of a text how its records are laid out.

use super::brackets::Brackets;
use crate::formats;
use crate::json::syntax::{not_utf8_text, trim_start};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// JSON Lines.
    Lines,
    /// One JSON array of records.
    Array,
    /// One record over many lines, or several such one after another, as `jq` prints them.
    Documents,
    /// One record, with a message on each line.
    Messages,
}

/// The start of a source.
pub struct Head<'a> {
    pub text: &'a [u8],
    pub is_all: bool,
    /// Whether a verdict is due, though more follows.
    pub is_enough: bool,
    pub is_named_lines: bool,
}

impl Head<'_> {
    /// `None` if it takes more to tell.
    pub fn layout(&self) -> Option<Layout> {
        let (text, is_last) = (self.text, self.is_all || self.is_enough);
        let layout = recognise(self).or(is_last.then_some(Layout::Lines))?;
        match layout {
            Layout::Lines => self.of_lines(is_last),
            Layout::Documents if trim_start(text).starts_with(b"{") => {
                // Indented messages in a row, as `jq` prints them, are one record too.
                let end = memchr::memmem::find(text, b"\n}").or(is_last.then_some(text.len()))?;
                Some(if is_message(trim_start(&text[..end])) {
                    Layout::Messages
                } else {
                    layout
                })
            }
            _ => Some(layout),
        }
    }

    /// A stray message among records is only a bad record, and a header or a torn line does not part a chat.
    fn of_lines(&self, is_last: bool) -> Option<Layout> {
        let lines = self.text.split_inclusive(|&byte| byte == b'\n');
        let whole = lines
            .filter(|line| line.ends_with(b"\n") || self.is_all)
            .map(trim_start);
        let first = whole.filter(|line| !line.is_empty()).take(8);
        let (count, messages) = first.fold((0, 0), |(count, messages), line| {
            (count + 1, messages + usize::from(is_message(line)))
        });
        match count {
            0 if !is_last => None,
            _ if 2 * messages > count => Some(Layout::Messages),
            _ => Some(Layout::Lines),
        }
    }
}

/// The first record may well be a bad one, so no verdict rests on it alone.
fn recognise(given: &Head<'_>) -> Option<Layout> {
    let Head {
        text: head,
        is_all,
        is_named_lines,
        ..
    } = *given;
    if not_utf8_text(head).is_some() {
        return Some(Layout::Documents);
    }
    let mut ends = memchr::memchr_iter(b'\n', head).chain([head.len()]);
    let mut start = 0;
    let lines = std::iter::from_fn(|| {
        let end = ends.next()?;
        Some(head[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end())
    });
    let mut lines = lines.filter(|line| !line.is_empty());
    let Some(first) = lines.next().map(<[u8]>::trim_ascii_start) else {
        return is_all.then_some(Layout::Lines);
    };
    let mut rest = lines.peekable();
    let opens_record = |line: Option<&&[u8]>| line.is_some_and(|line| line[0] == b'{');
    if first[0] == b'[' {
        let elements = trim_start(&head.trim_ascii_start()[1..]);
        let end = Brackets::default().scan(elements, 0).ok();
        let end = end.or((is_all || given.is_enough).then_some(elements.len()))?;
        if is_message(&elements[..end]) {
            let is_one_line = is_named_lines || rest.peek().is_some_and(|line| line[0] == b'[');
            return Some(if is_one_line && first != b"[" {
                Layout::Lines
            } else {
                Layout::Documents
            });
        }
        // An array may be one endless line, so this never waits for a second.
        let goes_on = matches!(first.last(), Some(b'[' | b','))
            || matches!(
                rest.peek().map(|line| line.trim_ascii_start()),
                Some([b',' | b']', ..])
            );
        let more_lines = opens_record(rest.peek()) || (is_named_lines && rest.peek().is_some());
        return Some(if more_lines && !goes_on {
            Layout::Lines
        } else {
            Layout::Array
        });
    }
    if (is_named_lines && first != b"{") || (rest.peek().is_some() && is_whole(first)) {
        return Some(Layout::Lines);
    }
    // In one JSON value, a whole object on its own line is followed by a comma or a bracket.
    let mut count = 1;
    while let Some(line) = rest.next() {
        let ends_record = opens_record(rest.peek()) || (is_all && rest.peek().is_none());
        if ends_record && is_whole(line) {
            return Some(Layout::Lines);
        }
        count += 1;
    }
    (is_all || count > 3).then_some(Layout::Documents)
}

/// Whether a value is one message, as providers list them, and not a record. Only its own keys count.
fn is_message(value: &[u8]) -> bool {
    let has = |key: &str| {
        let mut rest = value.strip_prefix(b"{");
        while let Some(members) = rest.map(trim_start) {
            let after = members
                .strip_prefix(b"\"")
                .and_then(|name| name.strip_prefix(key.as_bytes()));
            if after.is_some_and(|after| after.starts_with(b"\"")) {
                return true;
            }
            rest = Brackets::default()
                .scan(members, 0)
                .ok()
                .map(|end| &members[end + 1..]);
        }
        false
    };
    formats::is_listed_item(has)
}

fn is_whole(line: &[u8]) -> bool {
    let mut brackets = Brackets::default();
    line[0] == b'{'
        && line.ends_with(b"}")
        && brackets.scan(line, 0).is_err()
        && brackets.is_closed()
}

#[cfg(test)]
mod tests {
    use super::{Head, Layout::*};

    #[test]
    fn layouts_are_told_apart_also_when_the_first_record_is_bad() {
        for (text, expected) in [
            ("{\"a\":1}\r\n\n{\"a\":2}", Lines),
            ("{\"a\":1}\n{\"a\":", Lines),
            ("{\"a\":[\n{\"a\":2}\n{\"a\":3}\n", Lines),
            ("{\"a\":\"x\n{\"a\":2}\n", Lines),
            ("[INFO] started\n{\"a\":1}\n", Lines),
            ("[]\n{\"a\":1}\n", Lines),
            ("[{\"a\":1},{\"a\":2}]\n", Array),
            ("[\n{\"a\":1},\n{\"a\":2}\n]", Array),
            ("[{\"a\":1},\n{\"a\":2}]", Array),
            ("{\"a\":1}", Documents),
            ("[{\"role\":\"user\"}]", Documents),
            ("[{\"role\":\"user\"}]\n[{\"role\":\"user\"}]", Lines),
            ("[{\"messages\":[{\"role\":\"user\"}]}]", Array),
            (r#"[{"role":"help","messages":[]}]"#, Array),
            (r#"[{"tools":[{"role":1}],"messages":[]}]"#, Array),
            (
                r#"[{"content":"messages","x":{"messages":1},"role":"user"}]"#,
                Documents,
            ),
            ("{\"role\":\"user\"}\n{\"role\":\"tool\"}", Messages),
            ("{\"role\":\"user\"}\n{\"messages\":[]}", Lines),
            ("{\n\"a\": [\n{}\n]\n}\n", Documents),
            ("{\"a\":[\n{\"b\":1},\n{\"b\":2}\n]}", Documents),
            ("{\"a\":{}\n,\"b\":1}", Documents),
            ("{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n", Documents),
        ] {
            let head = Head {
                text: text.as_bytes(),
                is_all: true,
                is_enough: false,
                is_named_lines: false,
            };
            assert_eq!(head.layout(), Some(expected), "{text}");
        }
    }
}
