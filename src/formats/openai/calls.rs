//! Calls, whose arguments are JSON text.

use crate::error::Result;
use crate::formats::arguments::{self, custom_input};
use crate::formats::defect::Defect;
use crate::formats::reading::{Reading, expect};
use crate::formats::transcript::{Call, Part};
use crate::formats::writing::{Sent, Writing};
use crate::json::tree::{Member, Node, object};

/// The slot of the call that preceded `tool_calls`.
pub const LEGACY: &str = "function_call";

/// Where a call that has no `function` object may have its arguments.
const FLAT_KEYS: [&str; 4] = ["args", "arguments", "input", "parameters"];

/// One of `tool_calls`.
pub fn read<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Result<Part<'a>> {
    let arena = cx.arena;
    if source.get("type").word() == "custom" {
        let custom =
            expect::object(source.get("custom")).map_err(|error| error.within(".custom"))?;
        let input = expect::text(custom, "input").map_err(|error| error.within(".custom"))?;
        return Ok(cx.custom_call(source.get("id"), custom.get("name"), input, source));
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
    cx.spelled_call(source.get("id"), name, given, source)
}

pub fn write<'a>(
    cx: &mut Writing<'a>,
    part: &Part<'a>,
    call: &Call<'a>,
    sent: &Sent<'a>,
) -> Node<'a> {
    let (arena, at) = (cx.arena, part.at);
    cx.lose_rest(&part.kept, at, &arguments::HELD);
    if let Some(input) = custom_input(part, call) {
        let custom = object!(arena, "name": sent.name, "input": input);
        let written = cx.settle(
            &part.kept,
            at,
            object!(arena, "id": sent.id, "type": "custom", "custom": custom),
        );
        return cx.insist(written, "id", sent.id, at, Defect::CallId);
    }
    let arguments = cx.spelled_arguments(part, call);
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
    cx.with_accepted_arguments(part, call, function)
}
