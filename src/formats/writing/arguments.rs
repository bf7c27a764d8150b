//! A provider takes a call's arguments only as a JSON object.

use super::Writing;
use crate::formats::transcript::{Arguments, Call, Part, RAW_INPUT};
use crate::json::number;
use crate::json::tree::{Node, Text};

impl<'a> Writing<'a> {
    /// Its arguments, which may be text just because they are too large for a tree.
    pub fn arguments_object(&self, call: &Call<'a>) -> Option<Node<'a>> {
        let is_not_json =
            |value: Node<'_>| matches!(value, Node::Number(literal) if !number::is_json(literal));
        match call.arguments {
            Arguments::Whole(arguments) => Some(arguments),
            Arguments::Raw(text) => Some(self.arena.parse_inside(text))
                .filter(|value| value.is_object() && !value.any(&is_not_json)),
        }
    }

    /// `object`, or else no arguments, which is then reported.
    pub fn or_no_arguments(&mut self, part: &Part<'a>, object: Option<Node<'a>>) -> Node<'a> {
        object.unwrap_or_else(|| {
            self.lose_field(
                part.at,
                "",
                Text::plain(RAW_INPUT),
                "arguments that are no JSON object, so the call has none",
            );
            Node::EMPTY_OBJECT
        })
    }
}
