//! Telling from the start of a text how its records are laid out.

use super::cut::Brackets;
use crate::json::syntax::not_utf8_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// JSON Lines.
    Lines,
    /// One JSON array of records.
    Array,
    /// One record over many lines, or several such one after another, as `jq` prints them.
    Documents,
}

/// The layout of a text that begins with `head`, or `None` if it takes more to tell and there is more.
///
/// The first record may well be a bad one, so no verdict rests on it alone.
pub fn recognise(head: &[u8], is_all: bool, is_named_lines: bool) -> Option<Layout> {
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
        if is_message_list(head) {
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

/// Whether an array holds the messages of one record, as providers' do, and not records.
fn is_message_list(array: &[u8]) -> bool {
    let find = |key: &[u8]| memchr::memmem::find(array, key);
    let element = array.trim_ascii_start()[1..].trim_ascii_start();
    // A record's messages come before their roles.
    let is_message = |role| find(b"\"messages\"").is_none_or(|messages| role < messages);
    element.starts_with(b"{")
        && find(b"\"schemaVersion\"").is_none()
        && find(b"\"role\"").is_some_and(is_message)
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
    use super::{Layout::*, recognise};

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
            ("{\n\"a\": [\n{}\n]\n}\n", Documents),
            ("{\"a\":[\n{\"b\":1},\n{\"b\":2}\n]}", Documents),
            ("{\"a\":{}\n,\"b\":1}", Documents),
            ("{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n", Documents),
        ] {
            assert_eq!(
                recognise(text.as_bytes(), true, false),
                Some(expected),
                "{text}"
            );
        }
    }
}
