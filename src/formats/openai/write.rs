//! Our messages as OpenAI's.

use super::read::COMPLETION;
use super::{blocks, calls};
use crate::formats::defect::Defect;
use crate::formats::hints::residue;
use crate::formats::reading::chat::{IS_REPLY, ONE_MESSAGE};
use crate::formats::transcript::{At, Body, Message, Outcome, Part, Role};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::chat::is_prompt;
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Writing};
use crate::json::tree::{Arena, Member, Node, Pile, object, text};

/// A field of text, the field of blocks that it may repeat, and the flag of a message where it does.
pub const REPEATS: [(&str, &str, &str); 2] = [
    ("reasoning", "reasoning_details", "repeats_details"),
    ("reasoning_content", "thinking_blocks", "repeats_thinking"),
];

/// The fields of a message that parts go in.
const SLOTS: [&str; 10] = [
    "content",
    "tool_calls",
    calls::LEGACY,
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "thinking_blocks",
    "refusal",
    "transcript",
    "annotations",
];

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, shape) = (cx.arena, cx.reply_shape());
    let Arranged {
        turns,
        calls,
        tools,
    } = arrange(cx);
    let mut writer = Writer {
        is_request: shape.is_none(),
        cx,
        calls,
        messages: arena.pile_for(turns.len()),
        attached: arena.pile(),

        system: Node::Absent,
    };
    for turn in turns {
        if turn.are_results {
            turn.parts.iter().for_each(|part| writer.result(part));
        } else {
            writer.send_attached();
            writer.turn(turn);
        }
    }
    writer.send_attached();
    let Writer {
        messages, system, ..
    } = writer;
    if let (Some(shape @ (ONE_MESSAGE | COMPLETION)), &[message]) = (shape, &*messages) {
        cx.report_head(&tools, false);
        return if shape == COMPLETION {
            completion(cx, message)
        } else {
            message
        };
    }
    let defined = arena.list(
        tools
            .listed
            .iter()
            .map(|tool| super::function_definition(arena, tool)),
    );
    let key = cx.list_key("messages");
    cx.request(
        object!(arena, "system": system, key: messages),
        defined,
        &tools,
    )
}

fn completion<'a>(cx: &mut Writing<'a>, message: Node<'a>) -> Node<'a> {
    let (arena, kept) = (cx.arena, &cx.transcript.kept);
    let record = cx.settle(
        kept,
        At::ROOT,
        object!(arena, "choices": object!(arena, "message": message)),
    );
    let others = kept.get("more").get(residue::ADDED).get("choices").items();
    arena.with(
        record,
        "choices",
        arena.list([record.get("choices")].iter().chain(others).copied()),
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
    is_request: bool,
    messages: Pile<'a, Node<'a>>,
    /// The files of the last results. Only a user's message can hold them.
    attached: Pile<'a, Node<'a>>,
    system: Node<'a>,
}

impl<'a> Writer<'a, '_> {
    fn settled(&mut self, message: &Message<'a>, role: Role, written: Node<'a>) -> Node<'a> {
        if role != message.role || !self.cx.takes_residue(message) {
            return written;
        }
        let settled = self.cx.settle(&message.kept, message.at, written);
        match (settled.get("role").word(), role) {
            ("developer", Role::System) | ("function", Role::Tool) => settled,
            _ => self.cx.insist(
                settled,
                "role",
                written.get("role"),
                message.at,
                Defect::Dialect,
            ),
        }
    }

    fn add(&mut self, message: &Message<'a>, written: Node<'a>) {
        let written = self.cx.encodable(message, written);
        self.messages.push(written);
    }

    fn turn(&mut self, turn: &Turn<'a>) {
        let (arena, message) = (self.cx.arena, turn.message);
        let written = match turn.parts[..] {
            [
                part @ Part {
                    body: Body::Text(text),
                    ..
                },
            ] if part.kept.hints().is_empty() && !message.kept.is("is_list") => {
                self.cx.lose_rest(&part.kept, part.at, &["text"]);
                self.with_repeats(
                    message,
                    object!(arena, "role": turn.role.name(), "content": *text),
                )
            }
            _ => self.fields(turn),
        };
        let mut written = self.settled(message, turn.role, written);
        if self.is_request && message.kept.is(IS_REPLY) {
            written = as_sent_back(arena, written);
        }
        let has_calls = !written.get("tool_calls").is_empty()
            || written.get(calls::LEGACY).get("name").filled().is_some();
        let is_blank = matches!(
            written.get("content"),
            Node::Absent | Node::Null | Node::List([])
        );
        if is_blank && !has_calls && self.cx.may_mend(message.at, Defect::Blank) {
            let Some(words) = written
                .get("refusal")
                .or(written.get("audio").get("transcript"))
                .filled()
            else {
                return;
            };
            written = arena.with(written, "content", words);
        }
        if is_prompt(message)
            && self.messages.is_empty()
            && self.system.is_absent()
            && !self.cx.may_mend(message.at, Defect::Dialect)
        {
            self.system = written.get("content");
            return;
        }
        self.add(message, written);
    }

    fn fields(&mut self, turn: &Turn<'a>) -> Node<'a> {
        let arena = self.cx.arena;
        let mut slots = SLOTS.map(|_| arena.pile::<Node<'a>>());
        for part in turn.parts.iter() {
            let slot = match (part.kept.word("slot"), &part.body) {
                ("", Body::Call(_)) => "tool_calls",
                ("", Body::Reasoning { .. }) if !part.kept.hints().has("as") => {
                    self.cx.options.reasoning_field.unwrap_or("content")
                }
                ("", _) => "content",
                (slot, _) => slot,
            };
            let value = match &part.body {
                Body::Call(call) => {
                    Some(calls::write(self.cx, part, call, self.calls.get(call.id)))
                }
                _ => blocks::write(self.cx, part, slot),
            };
            match (SLOTS.iter().position(|known| *known == slot), value) {
                (Some(slot), Some(value)) => slots[slot].push(value),
                _ => self.cx.lose_part(part, ""),
            }
        }
        let mut fields = arena.pile();
        fields.push(Member::new("role", turn.role.name()));
        for (slot, values) in SLOTS.into_iter().zip(slots) {
            let joined = || arena.joined(values.iter().filter_map(|value| value.text()));
            fields.push(match (slot, &values[..]) {
                ("content", []) => Member::new(slot, Node::Null),
                ("content", [only]) if is_plain_text(*only) && !turn.message.kept.is("is_list") => {
                    Member::new(slot, only.get("text"))
                }
                (_, []) => continue,
                ("reasoning" | "reasoning_content" | "refusal", _) => Member::new(slot, joined()),
                ("transcript", _) => Member::new("audio", object!(arena, "transcript": joined())),
                (calls::LEGACY, [first, ..]) => Member::new(slot, *first),
                _ => Member::new(slot, values),
            });
        }
        self.with_repeats(turn.message, fields.into())
    }

    #[inline]
    fn with_repeats(&self, message: &Message<'a>, mut written: Node<'a>) -> Node<'a> {
        let arena = self.cx.arena;
        for (slot, repeated, _) in REPEATS
            .into_iter()
            .filter(|(.., flag)| message.kept.is(flag))
        {
            written = arena.with(
                written,
                slot,
                blocks::thought(arena, written.get(repeated).items()),
            );
        }
        written
    }

    fn result(&mut self, part: &Part<'a>) {
        let Body::Result(result) = &part.body else {
            return;
        };
        let (arena, message) = (self.cx.arena, self.cx.message(part.at));
        self.cx.lose_rest(&part.kept, part.at, &outputs::HELD);
        let is_kept = self.cx.keeps_json(part, result);
        let content = if is_kept {
            result.output
        } else {
            self.content(part, result)
        };
        let sent = self.calls.get(result.call_id);
        let (id, is_legacy) = (sent.id, sent.part.kept.word("slot") == calls::LEGACY);
        let name = result.tool_name.filter(|_| part.kept.is("is_named"));
        let written = match is_legacy {
            true => object!(arena, "role": "function", "name": sent.name, "content": content),
            false => {
                object!(arena, "role": "tool", "tool_call_id": id, "content": content, "name": name)
            }
        };
        let mut written = self.settled(message, Role::Tool, written);
        if !is_legacy {
            written = self
                .cx
                .insist(written, "role", "tool", part.at, Defect::Dialect);
            written = self
                .cx
                .insist(written, "tool_call_id", id, part.at, Defect::CallId);
        }
        self.add(message, written);
    }

    fn content(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> Node<'a> {
        let items = match self.cx.said(part, result) {
            Said::Text(text) => return text.into(),
            Said::Items(items) => items,
        };
        let (arena, id) = (self.cx.arena, self.calls.get(result.call_id).id);
        let (mut content, mut has_files) = (arena.pile(), false);
        for item in items {
            match blocks::write(self.cx, item, "content") {
                None => content.push(blocks::text_block(arena, self.cx.left_out(item))),
                Some(block)
                    if matches!(item.body, Body::File(_))
                        && block.get("type").word() != "text"
                        && self.cx.may_mend(item.at, Defect::Misplaced) =>
                {
                    if !std::mem::replace(&mut has_files, true) {
                        content.push(blocks::text_block(
                            arena,
                            "[files: see the next message]".into(),
                        ));
                        self.attached.push(blocks::text_block(
                            arena,
                            text!(arena, "[files that the call {id} returned]"),
                        ));
                    }
                    self.attached.push(block);
                }
                Some(block) => content.push(block),
            }
        }
        Node::from(content).unless_empty().or("")
    }

    fn send_attached(&mut self) {
        if !self.attached.is_empty() {
            let arena = self.cx.arena;
            let content = std::mem::replace(&mut self.attached, arena.pile());
            self.messages
                .push(arena.without_surrogates(object!(arena, "role": "user", "content": content)));
        }
    }
}

fn is_plain_text(block: Node<'_>) -> bool {
    block.members().len() == 2 && block.get("type").word() == "text" && block.has("text")
}

/// A reply without the fields that only a reply has.
fn as_sent_back<'a>(arena: &'a Arena, reply: Node<'a>) -> Node<'a> {
    let spoken = reply
        .get("audio")
        .get("transcript")
        .filled()
        .filter(|_| reply.get("content").is_empty());
    let sent = arena.mapped(reply, |key, value| match key {
        "content" => value,
        "annotations" | "parsed" | "audio" => Node::Absent,
        "tool_calls" if !value.is_empty() => arena.mapped(value, |_, call| {
            let function = call.get("function");
            let function = function
                .is_object()
                .then(|| arena.with(function, "parsed_arguments", Node::Absent));
            arena.updated(
                call,
                &[
                    Member::new("index", Node::Absent),
                    Member::new("function", function),
                ],
            )
        }),
        _ => value.unless_empty(),
    });
    spoken.map_or(sent, |words| arena.with(sent, "content", words))
}
