//! Turns as messages.

use super::KEYS;
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::reading::list::Listed;
use crate::formats::reading::{Head, Reading, chat, expect};
use crate::formats::transcript::{Arguments, Body, Outcome, Part, Role};
use crate::json::tree::{Node, Pile, Text};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let listed = Listed::of(cx.arena, record, &KEYS)?;
    let key = if record.has("system") {
        "system"
    } else {
        "system_prompt"
    };
    if let Some(system) = record.get(key).filled() {
        listed.kept.set(
            cx.arena,
            "has_prompt_key",
            (key != "system").then_some(true),
        );
        cx.add_prompt(system);
    }
    let mut open = 0;
    listed.each(|turn| {
        let (role, value) = (chat::role_in(cx.arena, turn, "from")?, turn.get("value"));
        let (kept, mut parts) = (Kept::read_from(turn), cx.arena.pile_for(1));
        match value {
            Node::Text(text)
                if matches!(turn.get("from").word(), "function_call" | "tool_call") =>
            {
                calls(cx, text, &kept, &mut parts)
            }
            Node::Text(text) if role == Role::Tool && open > 0 => {
                results(cx, text, open, &kept, &mut parts)
            }
            Node::Text(text) => parts.push(cx.part(Body::Text(text), Node::Absent)),
            Node::Null => {}
            _ => return Err(expect::mismatch_at(turn, "value", "a string")),
        }
        open = if role == Role::Tool {
            open.saturating_sub(parts.len())
        } else {
            parts.iter().filter_map(Part::call).count()
        };
        let number = cx.messages().len() + 1;
        cx.add(number, role, parts, kept);
        Ok(())
    })?;
    Ok(listed.head(cx, key))
}

fn calls<'a>(
    cx: &mut Reading<'a>,
    text: Text<'a>,
    kept: &Kept<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) {
    let arena = cx.arena;
    // A model's thinking may come before its calls.
    let (thought, json) = match text
        .body()
        .split_once("</think>")
        .filter(|_| text.body().starts_with("<think>"))
    {
        Some((thought, json)) => (
            Some(Text::trusted(&thought["<think>".len()..])),
            Text::trusted(json),
        ),
        None => (None, text),
    };
    let value = arena.parse_inside(json);
    let all = if value.is_object() {
        arena.copy(&[value])
    } else {
        value.items()
    };
    if all.is_empty() || !all.iter().all(|call| call.get("name").filled().is_some()) {
        let part = cx.call(
            Node::Absent,
            Node::Absent,
            Arguments::Raw(text),
            Node::Absent,
        );
        part.kept.set(arena, "is_unparsed", true);
        return parts.push(part);
    }
    kept.set(arena, "is_list", (!value.is_object()).then_some(true));
    parts.extend(thought.map(|text| {
        cx.hinted(
            Body::Reasoning {
                text,
                signature: None,
            },
            Node::Absent,
            "slot",
            "think",
        )
    }));
    for &call in all {
        parts.push(cx.spelled_call(
            Node::Absent,
            call.get("name"),
            call.get("arguments").or(Node::EMPTY_OBJECT),
            call,
        ));
    }
}

fn results<'a>(
    cx: &mut Reading<'a>,
    text: Text<'a>,
    open: usize,
    kept: &Kept<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) {
    let arena = cx.arena;
    let listed = Some(open)
        .filter(|&open| open > 1)
        .map(|_| arena.parse_inside(text).items())
        .filter(|all| all.len() == open);
    kept.set(arena, "is_list", listed.map(|_| true));
    for &output in listed.unwrap_or(arena.copy(&[text.into()])) {
        let call = cx
            .calls
            .answer(Node::Absent, Node::Absent)
            .expect("as many calls are open");
        parts.push(cx.result(call, Outcome::of(output, false), Node::Absent));
    }
}
