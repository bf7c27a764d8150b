//! A tool's part, which is a call, its approval and its result together.

use super::INVOCATIONS;
use crate::formats::arguments::{self, OBJECT};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Approval, Arguments, Body, Decision, Outcome, Part};
use crate::formats::writing::Writing;
use crate::formats::writing::fold::Folded;
use crate::json::tree::{Node, Pile, Style, Text, object, text};

/// The hint `flat` of a call: how its part was shaped, if not as `tool-NAME`.
const DYNAMIC: &str = "dynamic-tool";
pub const NESTED: &str = "tool-invocation";

/// Adds the call and its approval to `parts`, and gives the result. `Err` if it is no tool's part.
pub fn read<'a>(
    cx: &mut Reading<'a>,
    source: Node<'a>,
    is_listed: bool,
    parts: &mut Pile<'a, Part<'a>>,
) -> Result<Option<Part<'a>>, ()> {
    let (arena, kind) = (cx.arena, source.get("type").word());
    let is_old = is_listed || kind == NESTED && source.get("toolInvocation").is_object();
    let fields = if is_old && !is_listed {
        source.get("toolInvocation")
    } else {
        source
    };
    let name = match kind.strip_prefix("tool-") {
        _ if is_old || kind == DYNAMIC => fields.get("toolName").filled(),
        name => name.filter(|name| !name.is_empty()).map(Text::trusted),
    };
    let (name, state) = (
        name.filter(|_| fields.has("toolCallId") && fields.has("state"))
            .ok_or(())?,
        fields.get("state").word(),
    );
    let key = ["input", "args", "rawInput"]
        .into_iter()
        .find(|key| !fields.get(key).is_absent());
    let (given, is_partial) = (
        fields.get(key.unwrap_or("input")),
        matches!(state, "input-streaming" | "partial-call"),
    );
    let arguments = match given {
        Node::Absent if is_partial => Arguments::Raw(Text::default()),
        Node::Absent => Arguments::Whole(Node::EMPTY_OBJECT),
        Node::Text(raw) => Arguments::Raw(raw),
        _ if is_partial => Arguments::Raw(arena.json_text(given, Style::COMPACT)),
        _ => cx.arguments(given),
    };
    let part = cx.call(fields.get("toolCallId"), name.into(), arguments, source);
    let is_value =
        matches!(arguments, Arguments::Raw(_)) && !given.is_absent() && given.text().is_none();
    let hints = object!(arena,
        "flat": if is_old { Some(NESTED) } else { (kind == DYNAMIC).then_some(DYNAMIC) },
        "slot": is_listed.then_some(INVOCATIONS),
        "key": key.filter(|&key| key != "input"),
        "as": is_value.then_some(OBJECT),
    );
    part.kept.add(arena, hints);
    let (call, asked) = (part.call().ok_or(())?, fields.get("approval"));
    parts.push(part);
    let reason = asked.get("reason").text();
    if asked.is_object() {
        let approval = Approval {
            id: asked.get("id").name(),
            reason,
            ..Approval::of(call, Decision::of(asked.get("approved")))
        };
        parts.push(cx.part(Body::Approval(approval), Node::Absent));
    }
    let outcome = match state {
        "output-available" => Outcome {
            is_preliminary: fields.get("preliminary").is_true(),
            ..Outcome::of(fields.get("output"), false)
        },
        "result" => Outcome::of(fields.get("result"), false),
        "output-error" => Outcome::of(
            fields.get("errorText").text().unwrap_or_default().into(),
            true,
        ),
        "output-denied" => Outcome::denied(Node::from(reason).filled()),
        _ => return Ok(None),
    };
    cx.calls.close_last();
    Ok(Some(cx.result(call, outcome, Node::Absent)))
}

/// The fields of version 4, without the part around them.
pub fn invocation<'a>(cx: &Writing<'a>, folded: &Folded<'a>) -> Node<'a> {
    let (key, input) = input(cx, folded);
    let result = folded
        .result
        .and_then(Part::outcome)
        .map(|result| result.output);
    let state = match folded.call.arguments {
        _ if result.is_some() => "result",
        Arguments::Raw(_) => "partial-call",
        Arguments::Whole(_) => "call",
    };
    object!(cx.arena, "state": state, "toolCallId": folded.id(), "toolName": folded.call.name, key: input, "result": result)
}

fn input<'a>(cx: &Writing<'a>, Folded { part, call, .. }: &Folded<'a>) -> (&'static str, Node<'a>) {
    let key = ["args", "rawInput"]
        .into_iter()
        .find(|key| part.kept.word("key") == *key);
    let input = match call.arguments {
        Arguments::Whole(arguments) => arguments,
        Arguments::Raw(text) if text.is_empty() => Node::Absent,
        Arguments::Raw(_) if cx.is_own(part) => cx.spelled_arguments(part, call),
        Arguments::Raw(text) => cx.arguments_object(call).unwrap_or(text.into()),
    };
    (key.unwrap_or("input"), input)
}

pub fn write<'a>(cx: &mut Writing<'a>, folded: &Folded<'a>) -> Node<'a> {
    let (arena, Folded { part, call, .. }) = (cx.arena, *folded);
    cx.lose_rest(&part.kept, part.at, &arguments::HELD);
    let written = match part.kept.word("flat") {
        NESTED if part.kept.hints().has("slot") => invocation(cx, folded),
        NESTED => object!(arena, "type": NESTED, "toolInvocation": invocation(cx, folded)),
        flat => {
            let (kind, name) = if flat == DYNAMIC {
                (DYNAMIC.into(), Some(call.name))
            } else {
                (text!(arena, "tool-{}", call.name), None)
            };
            let (key, input) = input(cx, folded);
            let start = object!(arena, "type": kind, "toolName": name, "toolCallId": folded.id(), key: input);
            arena.updated(start, progress(cx, folded).members())
        }
    };
    cx.settle(&part.kept, part.at, written)
}

/// Its `state`, with the approval and the outcome that go with that.
fn progress<'a>(cx: &Writing<'a>, folded: &Folded<'a>) -> Node<'a> {
    let (arena, decision) = (cx.arena, folded.approval.map(|(decision, _)| decision));
    let result = folded.result.and_then(|part| Some((part, part.outcome()?)));
    let state = match (result, decision, folded.call.arguments) {
        (Some((_, result)), ..) if result.is_denied() => "output-denied",
        (Some((_, result)), ..) if result.is_error => "output-error",
        (Some(_), ..) => "output-available",
        (_, Some(Decision::Pending), _) => "approval-requested",
        (_, Some(_), _) => "approval-responded",
        (.., Arguments::Raw(_))
            if cx.arguments_object(&folded.call).is_none() || cx.is_own(folded.part) =>
        {
            "input-streaming"
        }
        _ => "input-available",
    };
    let asked = folded.approval.and_then(|(_, part)| match part.body {
        Body::Approval(approval) => Some((approval.id.unwrap_or(part.id), approval.reason)),
        _ => None,
    });
    // The SDK demands an approval that fits the outcome.
    let is_approved = match (state, decision) {
        _ if cx.is_own(folded.part)
            && folded.result.is_none_or(|result| {
                cx.is_own(result) && !result.outcome().is_some_and(|each| each.is_synthetic)
            }) =>
        {
            decision.map(|decision| {
                (decision != Decision::Pending).then_some(decision == Decision::Approved)
            })
        }
        ("output-denied", _) => Some(Some(false)),
        ("approval-requested", _) => Some(None),
        (_, Some(Decision::Approved)) => Some(Some(true)),
        ("approval-responded", _) => Some(Some(false)),
        _ => None,
    };
    let (id, reason) =
        asked.unwrap_or((folded.part.id, result.and_then(|(_, result)| result.denial)));
    object!(arena,
        "state": state,
        "approval": is_approved.map(|is_approved| object!(arena, "id": id, "approved": is_approved, "reason": reason.filter(|_| is_approved.is_some()))),
        "output": result.filter(|_| state == "output-available").map(|(_, result)| result.output),
        "errorText": result.filter(|_| state == "output-error").map(|(part, result)| cx.output_text(part, result)),
        "preliminary": result.filter(|(_, result)| result.is_preliminary && !result.is_error).map(|_| true),
    )
}
