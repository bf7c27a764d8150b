//! Messages as requests and responses.

use super::{NAME, REDACTED, files};
use crate::formats::arguments;
use crate::formats::hints::JOINS;
use crate::formats::transcript::{Body, Outcome, Part, Role};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Signer, Tools, Writing};
use crate::json::tree::{Node, Pile, object};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let arena = cx.arena;
    cx.options.is_verbatim = true;
    let Arranged { turns, calls, .. } = arrange(cx);
    let mut writer = Writer { cx, calls };
    let together = |a: &Turn<'a>, b: &Turn<'a>| {
        let is_new = b.message.role != Role::Assistant
            && b.message.kept.is_own()
            && !b.message.kept.is(JOINS)
            && a.message.at != b.message.at;
        a.role != Role::Assistant && b.role != Role::Assistant && !is_new
    };
    let messages = arena.list(
        turns
            .chunk_by(together)
            .filter_map(|run| writer.message(run)),
    );
    cx.request(
        object!(arena, "messages": messages),
        Node::Absent,
        &Tools::none(arena),
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
}

impl<'a> Writer<'a, '_> {
    fn message(&mut self, run: &[Turn<'a>]) -> Option<Node<'a>> {
        let (arena, message, is_response) = (
            self.cx.arena,
            run[0].message,
            run[0].role == Role::Assistant,
        );
        let mut parts = arena.pile();
        for turn in run {
            match turn.role {
                Role::Assistant => turn
                    .parts
                    .iter()
                    .for_each(|part| parts.extend(self.or_lose(part, Self::of_response))),
                _ if turn.are_results => parts.extend(
                    turn.parts
                        .iter()
                        .filter_map(|part| Some(self.result(part, part.outcome()?))),
                ),
                _ => self.prompts(turn, &mut parts),
            }
        }
        let has_hints =
            is_response == (message.role == Role::Assistant) && self.cx.takes_residue(message);
        if parts.is_empty() && !has_hints {
            return None;
        }
        let written = object!(arena, "kind": if is_response { "response" } else { "request" }, "parts": parts);
        let written = if has_hints {
            self.cx.settle(&message.kept, message.at, written)
        } else {
            written
        };
        Some(self.cx.encodable(message, written))
    }

    fn or_lose(
        &mut self,
        part: &Part<'a>,
        write: fn(&mut Self, &Part<'a>) -> Option<Node<'a>>,
    ) -> Option<Node<'a>> {
        let written = write(self, part);
        self.cx.or_lose(part, written)
    }

    fn of_response(&mut self, part: &Part<'a>) -> Option<Node<'a>> {
        let (arena, cx) = (self.cx.arena, &mut *self.cx);
        let signer =
            (!cx.is_own(part) && cx.signer(part) == Signer::Anthropic).then_some("anthropic");
        let (written, held): (_, &[&str]) = match part.body {
            Body::Text(text) => (
                object!(arena, "part_kind": "text", "content": text),
                &["text"],
            ),
            Body::Reasoning { text, signature } => {
                let signature = signature.filter(|_| cx.is_own(part) || signer.is_some());
                let written = object!(arena, "part_kind": "thinking", "content": text, "signature": signature, "provider_name": signer.filter(|_| signature.is_some()));
                (
                    written,
                    if signature.is_some() {
                        &["text", "signature"]
                    } else {
                        &["text"]
                    },
                )
            }
            Body::Redacted(Some(base64)) if cx.is_own(part) || signer.is_some() => (
                object!(arena, "part_kind": "thinking", "id": REDACTED, "content": "", "signature": cx.token(part, base64)?, "provider_name": signer),
                &["data"],
            ),
            Body::Call(call) => {
                let (sent, is_as_read) = (self.calls.get(call.id), cx.is_own(part));
                let arguments = if is_as_read {
                    cx.spelled_arguments(part, &call)
                } else {
                    cx.value_arguments(part, &call)
                };
                (
                    object!(arena, "part_kind": "tool-call", "tool_name": sent.name, "args": arguments, "tool_call_id": sent.id),
                    &arguments::HELD,
                )
            }
            Body::File(file) if cx.is_own(part) || file.base64().is_some() => {
                let written =
                    object!(arena, "part_kind": "file", "content": files::write(cx, part)?);
                return Some(cx.settle_item(part, written));
            }
            _ => (
                part.raw_of(NAME).filter(|raw| raw.is_object())?,
                &["provider", "raw"],
            ),
        };
        cx.lose_rest(&part.kept, part.at, held);
        Some(cx.settle(&part.kept, part.at, written))
    }

    fn prompts(&mut self, turn: &Turn<'a>, parts: &mut Pile<'a, Node<'a>>) {
        let (arena, is_system) = (self.cx.arena, turn.role == Role::System);
        let is_whole = |part: &Part<'a>| {
            part.raw_of(NAME).is_some_and(|raw| raw.has("part_kind"))
                && !part.kept.is(JOINS)
                && !part.kept.is("is_list")
        };
        let is_one_prompt = !turn.message.kept.is_own() && !is_system;
        for run in turn
            .parts
            .chunk_by(|a, b| !is_whole(a) && !is_whole(b) && (is_one_prompt || b.kept.is(JOINS)))
        {
            let items = arena.list(run.iter().filter_map(|part| {
                self.or_lose(part, |writer, part| files::write(writer.cx, part))
            }));
            let content = match items.items() {
                [] => continue,
                [whole] if is_whole(run[0]) => {
                    parts.push(*whole);
                    continue;
                }
                [text @ Node::Text(_)] if !run[0].kept.is("is_list") => *text,
                _ => items,
            };
            let written = object!(arena, "part_kind": if is_system { "system-prompt" } else { "user-prompt" }, "content": content);
            parts.push(self.cx.settle_item(run[0], written));
        }
    }

    fn result(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> Node<'a> {
        let (arena, sent, [a, b, c, d, e]) =
            (self.cx.arena, self.calls.get(result.call_id), outputs::HELD);
        let (id, name, variant) = (sent.id, sent.name, part.kept.word("as"));
        self.cx
            .lose_rest(&part.kept, part.at, &[a, b, c, d, e, "isError"]);
        let content = match self.cx.said(part, result) {
            _ if variant == "json" && result.items.is_none() => result.output,
            Said::Text(text) if result.is_error => text.into(),
            Said::Text(text) => result.output.or(text),
            Said::Items(items) => {
                let items = arena.list(items.iter().map(|item| {
                    files::write(self.cx, item).unwrap_or_else(|| self.cx.left_out(item).into())
                }));
                if variant == "single" && items.items().len() == 1 {
                    items.first()
                } else {
                    items
                }
            }
        };
        let outcome = if result.is_denied() {
            "denied"
        } else if result.is_error {
            "failed"
        } else {
            "success"
        };
        let written = object!(arena, "part_kind": "tool-return", "tool_name": name, "content": content, "tool_call_id": id, "outcome": outcome);
        self.cx.settle(&part.kept, part.at, written)
    }
}
