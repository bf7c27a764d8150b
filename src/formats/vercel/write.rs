//! Our messages as UI messages. Replies that follow one another are steps of one message there.

use super::{ATTACHMENTS, INVOCATIONS, NAME, SIGNATURES, STEP_START, tools};
use crate::formats::hints::BEGINS_STEP;
use crate::formats::media::UNKNOWN_TYPE;
use crate::formats::transcript::{Body, Message, Part, Role, Source};
use crate::formats::writing::fold::{Folded, fold};
use crate::formats::writing::{Signer, Tools, Writing, outputs};
use crate::json::tree::{Map, Node, Pile, Text, object, text};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, transcript) = (cx.arena, cx.transcript);
    cx.options.is_verbatim = true;
    let mut writer = Writer {
        calls: fold(transcript),
        cx,
    };
    let is_folded = |message: &Message<'a>| {
        message.role == Role::Tool
            && message
                .parts
                .iter()
                .all(|part| matches!(part.body, Body::Result(_) | Body::Approval(_)))
    };
    let is_reply = |message: &Message<'a>| message.role == Role::Assistant || is_folded(message);
    let together =
        |a: &Message<'a>, b: &Message<'a>| is_reply(a) && is_reply(b) && !b.kept.is_own();
    let messages = arena.list(
        transcript
            .messages
            .chunk_by(together)
            .filter_map(|run| writer.message(run)),
    );
    let id = cx.foreign_id();
    cx.request(
        object!(arena, "id": id, "messages": messages),
        Node::Absent,
        &Tools::none(arena),
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Map<Text<'a>, Folded<'a>>,
}

/// The fields of a message that parts go in.
struct Slots<'a> {
    parts: Pile<'a, Node<'a>>,
    attachments: Pile<'a, Node<'a>>,
    invocations: Pile<'a, Node<'a>>,
    content: Pile<'a, Text<'a>>,
    reasoning: Node<'a>,
}

impl<'a> Writer<'a, '_> {
    fn message(&mut self, run: &'a [Message<'a>]) -> Option<Node<'a>> {
        let (arena, first) = (self.cx.arena, &run[0]);
        let is_reply = run.iter().any(|message| message.role == Role::Assistant);
        let mut slots = Slots {
            parts: arena.pile(),
            attachments: arena.pile(),
            invocations: arena.pile(),
            content: arena.pile(),
            reasoning: Node::Absent,
        };
        for message in run {
            let is_shown = message.kept.is_own() || message.status == "complete";
            let held = [
                "role",
                "parts",
                if is_shown { "status" } else { "" },
                if message.at == first.at {
                    "metadata"
                } else {
                    ""
                },
            ];
            self.cx.lose_rest(&message.kept, message.at, &held);
            self.parts(message, &mut slots);
        }
        let is_flat = first.kept.is("is_flat") && slots.parts.is_empty();
        if slots.parts.is_empty() && !first.kept.is_own() {
            if first.role != Role::Tool && first.parts.is_empty() {
                self.cx.lose(first.at, "a message with no content");
            }
            return None;
        }
        if first.kept.is("is_flat") && !is_flat {
            let calls = slots
                .invocations
                .iter()
                .map(|&each| object!(arena, "type": tools::NESTED, "toolInvocation": each));
            let all = calls
                .chain(
                    slots
                        .content
                        .iter()
                        .map(|&text| object!(arena, "type": "text", "text": text)),
                )
                .chain(slots.parts.iter().copied());
            let all = arena.collect(all);
            slots.parts.truncate(0);
            slots.parts.extend(all.iter().copied());
        }
        if first.kept.is("repeats_calls") {
            slots.invocations.extend(
                slots
                    .parts
                    .iter()
                    .map(|part| part.get("toolInvocation"))
                    .filter(|each| each.is_object()),
            );
        }
        let written = object!(arena,
                   "id": first.id,
                   "role": if is_reply { "assistant" } else if first.role == Role::System { "system" } else { "user" },
                   "metadata": first.metadata.unless_empty(),
                   "reasoning": slots.reasoning,
        "content": (is_flat || !slots.content.is_empty()).then(|| arena.joined(slots.content.iter().copied())),
                   "parts": (!is_flat).then_some(slots.parts),
                   INVOCATIONS: Node::from(slots.invocations).unless_empty(),
                   ATTACHMENTS: Node::from(slots.attachments).unless_empty(),
               );
        let written = self.cx.settle(&first.kept, first.at, written);
        Some(self.cx.encodable(first, written))
    }

    fn parts(&mut self, message: &'a Message<'a>, slots: &mut Slots<'a>) {
        let mut begins_step = message.role == Role::Assistant && !message.kept.is_own();
        for part in message.parts {
            let written = match &part.body {
                Body::Result(result) => {
                    begins_step |= !message.kept.is_own() && message.role == Role::Assistant;
                    self.folded(
                        part,
                        self.calls[&result.call_id].result,
                        &[&outputs::HELD[..], &["isError", "preliminary"]].concat(),
                    );
                    continue;
                }
                Body::Approval(approval) => {
                    let counted = self.calls[&approval.call_id].approval.map(|(_, part)| part);
                    self.folded(
                        part,
                        counted,
                        &["callId", "status", "toolName", "approvalId", "reason"],
                    );
                    continue;
                }
                Body::Call(call) => Some(tools::write(self.cx, &self.calls[&call.id])),
                _ => self.part(part, message),
            };
            match (written, part.kept.word("slot")) {
                (None, _) => self.cx.lose_part(part, ""),
                (Some(written), INVOCATIONS) => slots.invocations.push(written),
                (Some(written), ATTACHMENTS) => slots.attachments.push(written),
                (Some(written), "reasoning") => slots.reasoning = written.get("text"),
                (Some(written), "content") => slots.content.extend(written.get("text").text()),
                (Some(written), _) => {
                    if std::mem::take(&mut begins_step) || part.kept.is(BEGINS_STEP) {
                        slots.parts.push(object!(self.cx.arena, "type": STEP_START));
                    }
                    slots.parts.push(written);
                }
            }
        }
    }

    /// Reports what is lost of a result or an approval, which is written with its call if it is the one that `counts`.
    fn folded(&mut self, part: &Part<'a>, counts: Option<&Part<'a>>, held: &[&str]) {
        match counts.is_some_and(|counted| std::ptr::eq(counted, part)) {
            true => self.cx.lose_rest(&part.kept, part.at, held),
            false if part.outcome().is_some_and(|result| result.is_synthetic) => {}
            false => self.cx.lose_part(part, " beside another of its call"),
        }
    }

    fn part(&mut self, part: &Part<'a>, message: &Message<'a>) -> Option<Node<'a>> {
        let arena = self.cx.arena;
        let state = part
            .kept
            .is("is_streaming")
            .then_some(if message.status == "streaming" {
                "streaming"
            } else {
                "done"
            });
        let mut held = [
            "text", "uri", "data", "mimeType", "name", "provider", "raw", "",
        ];
        let written = match part.body {
            Body::Text(text) => object!(arena, "type": "text", "text": text, "state": state),
            Body::Reasoning { text, signature } => {
                let place = SIGNATURES
                    .iter()
                    .find(|(.., signer)| *signer == self.cx.signer(part));
                let signed = place.zip(signature).map(|(&(provider, field, _), signature)| object!(arena, provider: object!(arena, field: signature)));
                held[7] = if signed.is_some() { "signature" } else { "" };
                let key = if part.kept.word("key") == "reasoning" {
                    "reasoning"
                } else {
                    "text"
                };
                object!(arena, "type": "reasoning", key: text, "state": state, "providerMetadata": signed)
            }
            Body::Redacted(Some(base64)) if self.cx.signer(part) == Signer::Anthropic => {
                let hidden = object!(arena, "anthropic": object!(arena, "redactedData": self.cx.token(part, base64)?));
                object!(arena, "type": "reasoning", "text": "", "state": state, "providerMetadata": hidden)
            }
            Body::File(file) if file.is_stand_in() => return None,
            Body::File(file) if part.kept.hints().has("slot") => {
                object!(arena, "name": file.name, "contentType": file.type_or_guess(), "url": file.url(arena)?)
            }
            Body::File(file) => {
                object!(arena, "type": "file", "mediaType": file.type_or_guess(), "filename": file.name, "url": file.url(arena)?)
            }
            Body::Source(Source { uri, id, title }) => {
                held = ["uri", "sourceId", "title", "mediaType", "", "", "", ""];
                let media_type = uri
                    .is_none()
                    .then(|| part.kept.wire.get("mediaType").or(UNKNOWN_TYPE));
                object!(arena, "type": if uri.is_some() { "source-url" } else { "source-document" }, "sourceId": id.unwrap_or(part.id), "url": uri, "title": title, "mediaType": media_type)
            }
            Body::Other { kind, data } if !data.is_absent() => {
                object!(arena, "type": text!(arena, "data-{kind}"), "id": part.id, "data": data)
            }
            _ => part.raw_of(NAME).filter(|raw| raw.is_object())?,
        };
        self.cx.lose_rest(&part.kept, part.at, &held);
        Some(self.cx.settle(&part.kept, part.at, written))
    }
}
