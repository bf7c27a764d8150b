//! Calls, whose arguments are JSON text. The hint `as` names how that was spelled.

use crate::error::Result;
use crate::formats::defect::Defect;
use crate::formats::hints::pack;
use crate::formats::reading::{Reading, expect};
use crate::formats::transcript::{Arguments, Call, INPUT_PENDING, Part, RAW_INPUT};
use crate::formats::writing::Writing;
use crate::formats::writing::arrange::Sent;
use crate::json::tree::{Member, Node, Parser, Spacing, Style, Text, must, object, print};

/// The slot of the call that preceded `tool_calls`.
pub const LEGACY: &str = "function_call";

const fn style(spacing: Spacing, is_ascii: bool) -> Style {
    Style {
        spacing,
        is_ascii,
        ..Style::COMPACT
    }
}

const SPELLINGS: [(&str, Style); 6] = [
    ("", Style::COMPACT),
    ("spaced", style(Spacing::Spaced, false)),
    ("ascii", style(Spacing::Spaced, true)),
    ("indented", style(Spacing::Indented(2), false)),
    ("compact_ascii", style(Spacing::None, true)),
    ("indented_ascii", style(Spacing::Indented(2), true)),
];

/// Where a call that has no `function` object may have its arguments.
const FLAT_KEYS: [&str; 4] = ["args", "arguments", "input", "parameters"];

/// One of `tool_calls`.
pub fn read<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Result<Part<'a>> {
    let arena = cx.arena;
    if source.get("type").word() == "custom" {
        let custom =
            expect::object(source.get("custom")).map_err(|error| error.within(".custom"))?;
        let input = expect::text(custom, "input").map_err(|error| error.within(".custom"))?;
        let arguments = Arguments::Whole(object!(arena, "input": input));
        let part = cx.call(source.get("id"), custom.get("name"), arguments, source);
        part.kept.set(arena, "as", "custom");
        return Ok(part);
    }
    if !source.has("function") && source.has("name") {
        let key = FLAT_KEYS
            .into_iter()
            .find(|key| source.has(key))
            .unwrap_or("args");
        let part = read_function(cx, source.get("name"), source.get(key), source);
        part.kept.set(arena, "flat", key);
        return Ok(part);
    }
    let function =
        expect::object(source.get("function")).map_err(|error| error.within(".function"))?;
    if !function.has("arguments") && FLAT_KEYS.iter().any(|key| !function.get(key).is_empty()) {
        return Err(expect::mismatch_at(function, "arguments", "the arguments").within(".function"));
    }
    Ok(read_function(
        cx,
        function.get("name"),
        function.get("arguments"),
        source,
    ))
}

pub fn read_function<'a>(
    cx: &mut Reading<'a>,
    name: Node<'a>,
    given: Node<'a>,
    source: Node<'a>,
) -> Part<'a> {
    let (arguments, spelling) = match given {
        Node::Text(text) if !text.is_blank() => read_text(cx, text),
        // Some hosts spell a call without arguments as empty text.
        Node::Text(_) | Node::Null | Node::Absent => (Arguments::Whole(Node::EMPTY_OBJECT), ""),
        value => (cx.arguments(value), "object"),
    };
    let part = cx.call(source.get("id"), name, arguments, source);
    if !spelling.is_empty() {
        part.kept.set(cx.arena, "as", spelling);
    }
    part
}

fn read_text<'a>(cx: &Reading<'a>, text: Text<'a>) -> (Arguments<'a>, &'static str) {
    let json = text.decoded(cx.arena);
    let value = Parser::of_records(cx.arena).value_of(json);
    if !value.is_object() || !pack::fits(value) {
        return (Arguments::Raw(text), "");
    }
    let is_spelled = |style| {
        cx.arena.with_scratch(|out| {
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

pub fn write<'a>(
    cx: &mut Writing<'a>,
    part: &Part<'a>,
    call: &Call<'a>,
    sent: &Sent<'a>,
) -> Node<'a> {
    let (arena, at, spelling) = (cx.arena, part.at, part.kept.word("as"));
    cx.lose_rest(
        &part.kept,
        at,
        &["callId", "name", "arguments", INPUT_PENDING, RAW_INPUT],
    );
    if let (Arguments::Whole(arguments), "custom") = (call.arguments, spelling)
        && let Some(input) = arguments.get("input").text()
    {
        let custom = object!(arena, "name": sent.name, "input": input);
        let written = cx.settle(
            &part.kept,
            at,
            object!(arena, "id": sent.id, "type": "custom", "custom": custom),
        );
        return cx.insist(written, "id", sent.id, at, Defect::CallId);
    }
    let style = SPELLINGS
        .iter()
        .find(|(name, _)| *name == spelling)
        .map_or(Style::COMPACT, |(_, style)| *style);
    let arguments = match (call.arguments, spelling) {
        (Arguments::Whole(arguments), "object") => arguments,
        (Arguments::Raw(text), "object") => Parser::new(arena).inside(text).or(Node::Null),
        (Arguments::Whole(arguments), _) => cx.json_text(at, arguments, style).into(),
        (Arguments::Raw(text), _) => text.into(),
    };
    let function = object!(arena, "name": sent.name, "arguments": arguments);
    let plain = |function| object!(arena, "id": sent.id, "type": "function", "function": function);
    if part.kept.word("slot") == LEGACY {
        let written = cx.settle(&part.kept, at, function);
        return accepted_function(cx, part, call, sent, written);
    }
    let mut written = match FLAT_KEYS
        .into_iter()
        .find(|key| part.kept.word("flat") == *key)
    {
        Some(key) => {
            let flat = cx.settle(
                &part.kept,
                at,
                object!(arena, "id": sent.id, "name": sent.name, key: arguments),
            );
            match cx.may_mend(at, Defect::Dialect) {
                true => plain(function),
                false => return flat,
            }
        }
        None => cx.settle(&part.kept, at, plain(function)),
    };
    written = cx.insist(written, "id", sent.id, at, Defect::CallId);
    written = cx.insist(written, "type", "function", at, Defect::Dialect);
    let function = accepted_function(cx, part, call, sent, written.get("function"));
    match function.is(written.get("function")) {
        true => written,
        false => arena.updated(written, &[Member::new("function", function)]),
    }
}

/// `function` with its name, and with arguments that are the text of an object.
fn accepted_function<'a>(
    cx: &mut Writing<'a>,
    part: &Part<'a>,
    call: &Call<'a>,
    sent: &Sent<'a>,
    function: Node<'a>,
) -> Node<'a> {
    let function = cx.insist(function, "name", sent.name, part.at, Defect::ToolName);
    let object = cx.arguments_object(call);
    let is_text = function.get("arguments").name().is_some();
    if is_text && object.is_some() || !cx.may_mend(part.at, Defect::Arguments) {
        return function;
    }
    let object = cx.or_no_arguments(part, object);
    cx.arena.with(
        function,
        "arguments",
        cx.json_text(part.at, object, Style::COMPACT),
    )
}
