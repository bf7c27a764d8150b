//! A call's arguments as JSON text. The call's hint `as` names how that was spelled.

use super::defect::Defect;
use super::hints::pack;
use super::reading::Reading;
use super::transcript::{Arguments, Call, INPUT_PENDING, Part, RAW_INPUT};
use super::writing::Writing;
use crate::json::number;
use crate::json::tree::{Node, Parser, Spacing, Style, Text, must, object, print};

/// The fields of a call that every format holds.
pub const HELD: [&str; 5] = ["callId", "name", "arguments", INPUT_PENDING, RAW_INPUT];
/// The spelling of arguments that were a value, and no text.
pub const OBJECT: &str = "object";
/// That of free text, which is the argument `input`.
pub const CUSTOM: &str = "custom";
pub const SPACED: Style = style(Spacing::Spaced, false);

const fn style(spacing: Spacing, is_ascii: bool) -> Style {
    Style {
        spacing,
        is_ascii,
        ..Style::COMPACT
    }
}

const SPELLINGS: [(&str, Style); 6] = [
    ("", Style::COMPACT),
    ("spaced", SPACED),
    ("ascii", style(Spacing::Spaced, true)),
    ("indented", style(Spacing::Indented(2), false)),
    ("compact_ascii", style(Spacing::None, true)),
    ("indented_ascii", style(Spacing::Indented(2), true)),
];

impl<'a> Reading<'a> {
    /// A value as a call's arguments. What is no object, or too large for a tree, is kept as text.
    pub fn arguments(&self, value: Node<'a>) -> Arguments<'a> {
        match value.is_object() && pack::fits(value) {
            true => Arguments::Whole(value),
            false => Arguments::Raw(self.arena.json_text(value, Style::COMPACT)),
        }
    }

    /// A call whose arguments are `given` as JSON text, as a value, or not at all.
    pub fn spelled_call(
        &mut self,
        id: Node<'a>,
        name: Node<'a>,
        given: Node<'a>,
        source: Node<'a>,
    ) -> Part<'a> {
        let (arguments, spelling) = match given {
            Node::Text(text) if !text.is_blank() => self.text_arguments(text),
            // Some hosts spell a call without arguments as empty text.
            Node::Text(_) | Node::Null | Node::Absent => (Arguments::Whole(Node::EMPTY_OBJECT), ""),
            value => (self.arguments(value), OBJECT),
        };
        let part = self.call(id, name, arguments, source);
        if !spelling.is_empty() {
            part.kept.set(self.arena, "as", spelling);
        }
        part
    }

    /// A call of a tool that takes free text.
    pub fn custom_call(
        &mut self,
        id: Node<'a>,
        name: Node<'a>,
        input: Text<'a>,
        source: Node<'a>,
    ) -> Part<'a> {
        let part = self.call(
            id,
            name,
            Arguments::Whole(object!(self.arena, "input": input)),
            source,
        );
        part.kept.set(self.arena, "as", CUSTOM);
        part
    }

    /// With the name of their spelling.
    pub fn text_arguments(&self, text: Text<'a>) -> (Arguments<'a>, &'static str) {
        let json = text.decoded(self.arena);
        let value = Parser::of_records(self.arena).value_of(json);
        if !value.is_object() || !pack::fits(value) {
            return (Arguments::Raw(text), "");
        }
        let is_spelled = |style| {
            self.arena.with_scratch(|out| {
                must(print(value, style, out));
                **out == *json.as_bytes()
            })
        };
        let spelling = SPELLINGS.iter().find(|(_, style)| is_spelled(*style));
        (
            Arguments::Whole(value),
            spelling.map_or("", |(name, _)| name),
        )
    }
}

/// The free text of a call that was read with one, and still has just that.
pub fn custom_input<'a>(part: &Part<'a>, call: &Call<'a>) -> Option<Text<'a>> {
    match call.arguments {
        Arguments::Whole(arguments @ Node::Object([_])) if part.kept.word("as") == CUSTOM => {
            arguments.get("input").text()
        }
        _ => None,
    }
}

impl<'a> Writing<'a> {
    /// The arguments as they were spelled, or else as compact text.
    pub fn spelled_arguments(&self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        let spelling = part.kept.word("as");
        let style = SPELLINGS.iter().find(|(name, _)| *name == spelling);
        match (call.arguments, spelling) {
            (Arguments::Whole(arguments), OBJECT) => arguments,
            (Arguments::Raw(text), OBJECT) => Parser::new(self.arena).inside(text).or(Node::Null),
            (Arguments::Whole(arguments), _) => self
                .json_text(
                    part.at,
                    arguments,
                    style.map_or(Style::COMPACT, |(_, style)| *style),
                )
                .into(),
            (Arguments::Raw(text), _) => text.into(),
        }
    }

    /// `holder` with `arguments` that are the text of an object.
    pub fn with_accepted_arguments(
        &mut self,
        part: &Part<'a>,
        call: &Call<'a>,
        holder: Node<'a>,
    ) -> Node<'a> {
        let object = self.arguments_object(call);
        let is_text = holder.get("arguments").name().is_some();
        if is_text && object.is_some() || !self.may_mend(part.at, Defect::Arguments) {
            return holder;
        }
        let object = self.or_no_arguments(part, object);
        self.arena.with(
            holder,
            "arguments",
            self.json_text(part.at, object, Style::COMPACT),
        )
    }

    /// The arguments as an object, unless they were read as another value and are to stay so.
    pub fn value_arguments(&mut self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        match self.arguments_object(call) {
            None if !self.may_mend(part.at, Defect::Arguments) => {
                self.spelled_arguments(part, call)
            }
            object => self.or_no_arguments(part, object),
        }
    }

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
