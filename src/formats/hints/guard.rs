//! A guard says what a writer gave for a member, so that an edit can be told from the original.

use crate::json::tree::{Arena, Node, Numbers, Spacing, Style, Text, must, print, text};

/// The first release hashed what Python's `json.dumps(value, sort_keys=True)` gives.
const HASHED: Style = Style {
    spacing: Spacing::Spaced,
    numbers: Numbers::Python,
    is_ascii: true,
    is_sorted: true,
};

/// Six bytes of BLAKE2b, in hex.
pub fn of<'a>(arena: &'a Arena, value: Node<'_>) -> Text<'a> {
    // Most guards are of these, for a `content` or an `is_error` that the source left out.
    match value {
        Node::Null => Text::plain("df75a12623cb"),
        Node::Bool(false) => Text::plain("99820a9c5f08"),
        _ => computed(arena, value),
    }
}

pub fn looks_like_one(text: Text<'_>) -> bool {
    let digits = text.body().as_bytes();
    digits.len() == 12 && digits.iter().all(u8::is_ascii_hexdigit)
}

fn computed<'a>(arena: &'a Arena, value: Node<'_>) -> Text<'a> {
    let hash = arena.with_scratch(|json| {
        must(print(value, HASHED, json));
        blake2b_simd::Params::new().hash_length(6).hash(json)
    });
    text!(arena, "{}", hash.to_hex())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guards_are_those_of_the_first_release() {
        let check = |arena: &Arena| {
            let value = arena.parse(r#"{"z": [1e-5, 2.50, -0], "é": "😀\u007f"}"#.as_bytes())?;
            assert_eq!(of(arena, value), "33def6814d7b");
            for known in [Node::Null, Node::Bool(false)] {
                assert_eq!(of(arena, known), computed(arena, known));
            }
            Ok(())
        };
        Arena::default().run(check).unwrap();
    }
}
