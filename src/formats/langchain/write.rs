//! Our messages as LangChain's.

use super::{TWIN, blocks};
use crate::formats::arguments;
use crate::formats::transcript::{Body, Call, Message, Outcome, Part, Role};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Tools, Writing};
use crate::json::tree::{Node, Pile, Style, object};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let arena = cx.arena;
    cx.options.is_verbatim = true;
    let Arranged { turns, calls, .. } = arrange(cx);
    let mut writer = Writer {
        cx,
        calls,
        messages: arena.pile_for(turns.len()),
    };
    for turn in turns {
        match turn.are_results {
            true => turn.parts.iter().for_each(|part| {
                part.outcome()
                    .into_iter()
                    .for_each(|result| writer.result(part, result))
            }),
            false => writer.turn(turn),
        }
    }
    let messages = Node::from(writer.messages);
    cx.request(
        object!(arena, "messages": messages),
        Node::Absent,
        &Tools::none(arena),
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
    messages: Pile<'a, Node<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn add(&mut self, message: &Message<'a>, role: Role, fields: Node<'a>) {
        let (arena, kind) = (
            self.cx.arena,
            ["system", "human", "ai", "tool"][role as usize],
        );
        let has_hints = role == message.role && self.cx.takes_residue(message);
        let fields = arena.with(fields, "type", kind);
        let written = match message.kept.word("key") {
            "flat" if has_hints => fields,
            "kwargs" if has_hints => object!(arena, "kwargs": fields),
            _ => object!(arena, "type": kind, "data": fields),
        };
        let written = if has_hints {
            self.cx.settle(&message.kept, message.at, written)
        } else {
            written
        };
        self.messages.push(self.cx.encodable(message, written));
    }

    fn turn(&mut self, turn: &Turn<'a>) {
        let (arena, message) = (self.cx.arena, turn.message);
        let [mut content, mut calls, mut invalid, mut repeated] =
            [(); 4].map(|()| arena.pile::<Node<'a>>());
        let mut thought = None;
        for &part in turn.parts.iter() {
            match (&part.body, part.kept.word("slot")) {
                (Body::Call(call), slot) => {
                    let written = self.call(part, call);
                    content.extend(self.block_of_call(part, call));
                    if part.kept.word("like") == TWIN {
                        let function = object!(arena, "name": call.name, "arguments": self.arguments_text(part, call));
                        repeated.push(self.cx.settle_item(part, object!(arena, "id": written.get("id"), "type": TWIN, "function": function)));
                    }
                    if slot.is_empty() {
                        &mut calls
                    } else {
                        &mut invalid
                    }
                    .push(written);
                }
                (Body::Reasoning { text, .. }, "reasoning_content") => thought = Some(*text),
                _ => match blocks::write(self.cx, part) {
                    Some(block) => content.push(block),
                    None => self.cx.lose_part(part, ""),
                },
            }
        }
        if content.is_empty() && calls.is_empty() && !message.kept.is_own() {
            return;
        }
        // Providers' packages turn standard blocks into their own only where a reply says that it has those.
        let has_reasoning =
            !message.kept.is_own() && content.iter().any(|block| block.has("reasoning"));
        let provider = content
            .iter()
            .any(|block| block.has("extras"))
            .then_some("anthropic");
        let content = match content[..] {
            _ if message.kept.is("is_list") => content.into(),
            [] => "".into(),
            [only @ Node::Object([_, _])] if only.has("text") => only.get("text"),
            _ => content.into(),
        };
        let fields = object!(arena,
            "content": content,
            "tool_calls": Node::from(calls).unless_empty(),
            "invalid_tool_calls": Node::from(invalid).unless_empty(),
            "additional_kwargs": object!(arena, "reasoning_content": thought, "tool_calls": Node::from(repeated).unless_empty()).unless_empty(),
            "response_metadata": has_reasoning.then(|| object!(arena, "output_version": "v1", "model_provider": provider)),
        );
        self.add(message, turn.role, fields);
    }

    fn arguments_text(&self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        let spelled = self.cx.spelled_arguments(part, call);
        spelled
            .text()
            .unwrap_or_else(|| self.cx.arena.json_text(spelled, Style::COMPACT))
            .into()
    }

    fn call(&mut self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        let (cx, sent) = (&mut *self.cx, self.calls.get(call.id));
        cx.lose_rest(&part.kept, part.at, &arguments::HELD);
        let (kind, arguments) = match part.kept.hints().has("slot") {
            true => ("invalid_tool_call", cx.spelled_arguments(part, call)),
            false => ("tool_call", cx.value_arguments(part, call)),
        };
        cx.settle(
            &part.kept,
            part.at,
            object!(cx.arena, "name": sent.name, "args": arguments, "id": sent.id, "type": kind),
        )
    }

    /// The block that repeats a call in the content, if there was one.
    fn block_of_call(&mut self, part: &Part<'a>, call: &Call<'a>) -> Option<Node<'a>> {
        let (arena, sent, value) = (
            self.cx.arena,
            self.calls.get(call.id),
            self.cx.spelled_arguments(part, call),
        );
        let (id_key, key, arguments) = match part.kept.word("like") {
            "tool_use" => ("id", "input", value),
            "tool_call" => ("id", "args", value),
            "function_call" => ("call_id", "arguments", self.arguments_text(part, call)),
            _ => return None,
        };
        let block = object!(arena, "type": part.kept.get("like"), id_key: sent.id, "name": sent.name, key: arguments);
        Some(self.cx.settle_item(part, block))
    }

    fn result(&mut self, part: &Part<'a>, result: &Outcome<'a>) {
        let (arena, id, [a, b, c, d, e]) = (
            self.cx.arena,
            self.calls.get(result.call_id).id,
            outputs::HELD,
        );
        self.cx
            .lose_rest(&part.kept, part.at, &[a, b, c, d, e, "isError"]);
        let content = match self.cx.said(part, result) {
            Said::Text(text) => text.into(),
            Said::Items(items) => arena.list(items.iter().map(|item| {
                let block = blocks::write(self.cx, item);
                block.unwrap_or_else(
                    || object!(arena, "type": "text", "text": self.cx.left_out(item)),
                )
            })),
        };
        let fields = object!(arena, "content": content, "tool_call_id": id, "status": if result.is_error { "error" } else { "success" });
        self.add(self.cx.message(part.at), Role::Tool, fields);
    }
}
