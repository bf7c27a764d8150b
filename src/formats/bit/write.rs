//! Our messages as Bit's.

use super::NAME;
use super::values::{self, NO_TIME, report_dropped};
use super::work::List;
use crate::formats::Format;
use crate::formats::defect::Defect;
use crate::formats::media::UNKNOWN_TYPE;
use crate::formats::transcript::*;
use crate::formats::writing::{Signer, Writing, fold};
use crate::json::tree::{Arena, Map, Node, Parser, Style, Text, object, text};
use crate::schema::base64::decoded_length;

const SLOTS: [&str; 3] = ["parts", "attachments", "citations"];
const HELD: &[&str] = &["text", "uri", "data", "mimeType", "provider", "raw"];
const HELD_OF_RESULT: &[&str] = &[
    "callId",
    "output",
    "outputKind",
    "isError",
    "toolName",
    "executionDeniedReason",
];

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, transcript) = (cx.arena, cx.transcript);
    let (kept, metadata) = (&transcript.kept, transcript.metadata);
    let mut writer = Writer {
        calls: gather(transcript),
        cx,
    };
    let messages = arena.list(
        transcript
            .messages
            .iter()
            .map(|message| writer.message(message)),
    );
    let time = |key| values::time(arena, metadata.get(key));
    let held = object!(arena, "title": metadata.get("title").text(), "createdAt": time("createdAt"), "updatedAt": time("updatedAt"));
    let extensions = writer.extensions(At::ROOT, metadata, held);
    cx.lose_rest(
        kept,
        At::ROOT,
        &["schemaVersion", "messages", "metadata", ARTIFACTS, RUNS],
    );
    let record = object!(arena,
        "schemaVersion": Node::Number("1"),
        "conversationId": transcript.id,
        "title": held.get("title"),
        "createdAt": held.get("createdAt").or(NO_TIME),
        "updatedAt": held.get("updatedAt").or(NO_TIME),
        "messages": messages,
        "artifacts": List::Artifacts.write(cx),
        "runs": List::Runs.write(cx),
        "extensions": extensions,
    );
    let record = cx.settle(kept, At::ROOT, record);
    if transcript.may_have_surrogate && !kept.is("has_surrogates") && record.has_surrogate() {
        cx.lose(At::ROOT, "a lone surrogate, so each becomes U+FFFD");
        return arena.without_surrogates(record);
    }
    record
}

/// A call with what Bit folds into its part.
#[derive(Clone, Copy)]
struct Folded<'a> {
    part: &'a Part<'a>,
    call: Call<'a>,
    approval: Option<(Decision, &'a Part<'a>)>,
    /// The last final result that is not a part of its own in Bit.
    result: Option<Outcome<'a>>,
    /// The first of those in the call's own message.
    outcome: Option<&'a Part<'a>>,
}

fn gather<'a>(transcript: &Transcript<'a>) -> Map<Text<'a>, Folded<'a>> {
    let mut calls = Map::default();
    for (
        &id,
        &fold::Folded {
            part,
            call,
            approval,
            ..
        },
    ) in fold::fold(transcript).iter()
    {
        calls.insert(
            id,
            Folded {
                part,
                call,
                approval,
                result: None,
                outcome: None,
            },
        );
    }
    for part in transcript
        .parts()
        .filter(|part| part.kept.word("slot") != "parts")
    {
        if let Some(result) = part.outcome().filter(|result| !result.is_preliminary) {
            let folded = calls
                .get_mut(&result.call_id)
                .expect("a result has its call");
            folded.result = Some(*result);
            folded.outcome = folded
                .outcome
                .or((folded.part.at.message == part.at.message).then_some(part));
        }
    }
    calls
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Map<Text<'a>, Folded<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn message(&mut self, message: &'a Message<'a>) -> Node<'a> {
        let (arena, at) = (self.cx.arena, message.at);
        self.cx
            .lose_rest(&message.kept, at, &["role", "status", "metadata", "parts"]);
        let (mut slots, mut run) = (SLOTS.map(|_| arena.pile()), None);
        for part in message.parts {
            let slot = SLOTS
                .iter()
                .position(|slot| part.kept.word("slot") == *slot)
                .unwrap_or(0);
            if let Some((id, _)) = List::Runs.in_part(&part.body) {
                run = Some(id);
            } else if self.is_folded(part) {
                self.cx.lose_rest(
                    &part.kept,
                    part.at,
                    &[HELD_OF_RESULT, &["status", "approvalId"]].concat(),
                );
            } else {
                match self.part(part, slot == 0) {
                    Some(written) => slots[slot].push(written),
                    None => self.cx.lose_part(part, ""),
                }
            }
        }
        let held = self.metadata(message);
        let generation = (held.has("model") || held.has("usage")).then(|| {
            object!(arena, "modelId": held.get("model"), "usage": held.get("usage").or(Node::EMPTY_OBJECT), "finishReason": "unknown")
        });
        let [parts, attachments, citations] = slots;
        let written = object!(arena,
            "messageId": message.id,
            "role": message.role.name(),
            "createdAt": held.get("createdAt").or(NO_TIME),
            "status": match message.status {
                "interrupted" => "cancelled",
                "pending_approval" => "streaming",
                status => status,
            },
            "metadata": generation,
            "error": held.get("error"),
            "feedback": held.get("feedback").or("none"),
            "runId": run,
            "parts": parts,
            "attachments": attachments,
            "citations": citations,
            "extensions": self.extensions(at, message.metadata, held),
        );
        self.cx.settle(&message.kept, at, written)
    }

    /// The metadata that Bit has fields for.
    fn metadata(&mut self, message: &Message<'a>) -> Node<'a> {
        let (arena, given) = (self.cx.arena, message.metadata);
        let held = object!(arena,
            "createdAt": values::time(arena, given.get("createdAt")),
            "model": given.get("model").text(),
            "usage": given.get("usage").is_object().then(|| values::usage(arena, given.get("usage"))),
            "feedback": given.get("feedback").text().filter(|feedback| values::FEEDBACK.contains(&feedback.body())),
            "error": values::error(arena, given.get("error"), "unknown"),
        );
        for (key, steps) in [("usage", ".metadata.usage"), ("error", ".metadata.error")] {
            if held.has(key) {
                report_dropped(self.cx, message.at, steps, given.get(key), |inner| {
                    held.get(key).has(inner)
                });
            }
        }
        held
    }

    /// An app's own metadata goes in Bit's map for that.
    fn extensions(&mut self, at: At, metadata: Node<'a>, held: Node<'a>) -> Node<'a> {
        let arena = self.cx.arena;
        let own = arena.filtered(metadata, |member| !held.has(member.key.body()));
        arena
            .mapped(own, |_, value| self.as_text_if_deep(at, ".metadata", value))
            .unless_empty()
    }

    /// A tree of a part that Bit can read, unless it came from Bit as it is.
    fn shallow(&mut self, at: At, steps: &str, value: Node<'a>) -> Node<'a> {
        match values::is_shallow(value) || !self.cx.may_mend(at, Defect::Dialect) {
            true => value,
            false => self.as_text_if_deep(at, steps, value),
        }
    }

    fn as_text_if_deep(&mut self, at: At, steps: &str, value: Node<'a>) -> Node<'a> {
        if values::is_shallow(value) {
            return value;
        }
        self.cx
            .lose_below(at, steps, "a tree this deep, so it is written as text");
        self.cx.arena.json_text(value, Style::COMPACT).into()
    }

    fn is_folded(&self, part: &Part<'a>) -> bool {
        let folded = match part.body {
            Body::Approval(Approval { call_id, .. }) => {
                self.calls[&call_id].approval.map(|(_, part)| part)
            }
            Body::Result(result) => self.calls[&result.call_id].outcome,
            _ => None,
        };
        folded.is_some_and(|folded| std::ptr::eq(folded, part))
    }

    /// `is_part` says whether it goes among a message's parts, and not its attachments or citations.
    fn part(&mut self, part: &'a Part<'a>, is_part: bool) -> Option<Node<'a>> {
        let (arena, id) = (self.cx.arena, part.id);
        let in_slot = |kind: &'static str, key: &'static str, value| match is_part {
            true => object!(arena, "partId": id, "kind": kind, key: value),
            false => value,
        };
        let (written, held, also_held): (_, _, &[&str]) = match part.body {
            Body::Text(text) => (
                object!(arena, "partId": id, "kind": "text", "text": text),
                HELD,
                &[],
            ),
            Body::Reasoning { text, signature } => {
                // Bit does not say whose a signature is, and one without a maker is taken for Anthropic's.
                let is_providers =
                    Format::of(part.kept.wire).is_some_and(|format| format.provider.is_some());
                let signature = signature
                    .filter(|_| !is_providers || self.cx.signer(part) == Signer::Anthropic);
                let written = object!(arena, "partId": id, "kind": "reasoning", "text": text, "signature": signature);
                (
                    written,
                    HELD,
                    if signature.is_some() {
                        &["signature"]
                    } else {
                        &[]
                    },
                )
            }
            Body::File(file)
                if file.is_stand_in()
                    || file.base64().is_none() && Node::from(file.uri()).is_empty() =>
            {
                return None;
            }
            Body::File(file) if file.kind == FileKind::Image && is_part => {
                (in_slot("image", "url", file.url(arena).into()), HELD, &[])
            }
            Body::File(file) => (
                in_slot("file", "attachment", attachment(arena, id, &file)),
                HELD,
                &["name"],
            ),
            Body::Source(source) => {
                let is_untyped = part.kept.wire.get("mediaType").word() == UNKNOWN_TYPE;
                let also_held: &[&str] = if is_untyped { &["mediaType"] } else { &[] };
                (
                    in_slot("citation", "citation", citation(arena, id, &source)),
                    &["uri", "title", "sourceId"],
                    also_held,
                )
            }
            Body::Call(call) => (
                self.call(self.calls[&call.id]),
                &["callId", "name", "arguments", INPUT_PENDING, RAW_INPUT],
                &[],
            ),
            Body::Result(result) if !result.is_preliminary => {
                let folded = self.calls[&result.call_id];
                let written = object!(arena,
                    "partId": id,
                    "kind": "tool-result",
                    "toolCallId": call_id(&folded),
                    "toolName": values::name(result.tool_name.unwrap_or(folded.call.name), "unnamed"),
                    "outcome": self.outcome(part),
                );
                (written, HELD_OF_RESULT, &[])
            }
            Body::Opaque { provider, raw } if provider == NAME && raw.is_object() => {
                (raw, HELD, &[])
            }
            Body::Redacted(_) | Body::Approval(_) | Body::Result(_) => return None,
            _ => match List::Artifacts
                .in_part(&part.body)
                .filter(|(id, _)| !id.is_blank())
            {
                Some((artifact, data)) => {
                    let version =
                        values::int(data.get("version")).map(|version| arena.number(version));
                    (
                        object!(arena, "partId": id, "kind": "artifact", "artifactId": artifact, "artifactVersion": version),
                        HELD,
                        &[],
                    )
                }
                None => return Some(self.unknown(part)),
            },
        };
        if !part.kept.wire.is_absent() {
            self.cx
                .lose_rest(&part.kept, part.at, &[held, also_held].concat());
        }
        Some(self.cx.settle(&part.kept, part.at, written))
    }

    /// Bit keeps a kind that it does not know, with its data. The prefix keeps it from being one that it knows.
    fn unknown(&mut self, part: &Part<'a>) -> Node<'a> {
        let arena = self.cx.arena;
        let mut data = arena.filtered(part.kept.wire, |member| {
            member.key != "id" && member.key != "type"
        });
        if let Body::Opaque { raw, .. } = part.body {
            data = arena.with(data, "raw", raw);
        }
        let data = self.as_text_if_deep(part.at, "", data);
        object!(arena, "partId": part.id, "kind": text!(arena, "ai-sdk:{}", part.body.kind()), "data": data)
    }

    fn call(&mut self, folded: Folded<'a>) -> Node<'a> {
        let (arena, Folded { part, call, .. }) = (self.cx.arena, folded);
        let (arguments, raw) = match call.arguments {
            Arguments::Whole(arguments) => {
                let text = part
                    .kept
                    .is("has_text")
                    .then(|| self.cx.json_text(part.at, arguments, Style::COMPACT));
                (self.shallow(part.at, ".arguments", arguments), text)
            }
            Arguments::Raw(text) if part.kept.is("is_raw") => {
                (Parser::new(arena).inside(text), None)
            }
            Arguments::Raw(text) => (Node::Absent, Some(text)),
        };
        let decision = folded.approval.map(|(decision, _)| decision);
        let status = match (decision, folded.result, call.arguments) {
            (Some(Decision::Rejected), ..) => "rejected",
            (_, Some(result), _) if result.is_synthetic => "cancelled",
            (_, Some(result), _) if result.is_error => "failed",
            (_, Some(_), _) => "completed",
            (Some(Decision::Pending), ..) => "awaitingApproval",
            (.., Arguments::Whole(_)) => "pending",
            (.., Arguments::Raw(_)) => "streaming",
        };
        object!(arena,
            "partId": part.id,
            "kind": "tool-call",
            "toolCallId": call_id(&folded),
            "toolName": values::name(call.name, "unnamed"),
            "arguments": arguments,
            "rawArguments": raw,
            "toolStatus": status,
            "approval": decision.filter(|&decision| decision != Decision::Pending).map_or("undecided", Decision::name),
            "outcome": folded.outcome.map(|result| self.folded_outcome(result)),
        )
    }

    /// Its residue is the result's own, so that an edit of the result can reach it.
    fn folded_outcome(&mut self, result: &Part<'a>) -> Node<'a> {
        let holder = object!(self.cx.arena, "outcome": self.outcome(result));
        self.cx
            .settle(&result.kept, result.at, holder)
            .get("outcome")
    }

    fn outcome(&mut self, part: &Part<'a>) -> Node<'a> {
        let (arena, Body::Result(result)) = (self.cx.arena, &part.body) else {
            return Node::Absent;
        };
        let text = part
            .kept
            .is("has_text")
            .then(|| self.cx.output_text(part, result));
        if result.is_error || result.is_denied() {
            let said = object!(arena, "message": self.cx.output_text(part, result), "code": result.is_denied().then_some("rejected"));
            return object!(arena, "isSuccess": false, "text": text, "error": values::error(arena, said, "tool"));
        }
        let value =
            (!result.output.is_nothing()).then(|| self.shallow(part.at, ".output", result.output));
        object!(arena, "isSuccess": true, "value": value, "text": text.or(result.output.text()))
    }
}

fn call_id<'a>(folded: &Folded<'a>) -> Text<'a> {
    folded
        .part
        .kept
        .get("id")
        .text()
        .unwrap_or(values::name(folded.call.id, folded.part.id))
}

fn attachment<'a>(arena: &'a Arena, id: Text<'a>, file: &File<'a>) -> Node<'a> {
    let media_type = file.type_or_guess();
    let family = ["image", "audio", "video"]
        .into_iter()
        .find(|family| media_type.body().split('/').next() == Some(family));
    object!(arena,
        "attachmentId": id,
        "name": Node::from(file.name).filled().unwrap_or(id),
        "contentType": media_type,
        "size": file.base64().map(|base64| arena.number(decoded_length(base64.body().as_bytes()) as i64)),
        "kind": if file.kind == FileKind::Image { "image" } else { family.unwrap_or("file") },
        "status": "ready",
        "url": file.uri(),
        "data": file.base64(),
    )
}

fn citation<'a>(arena: &'a Arena, id: Text<'a>, source: &Source<'a>) -> Node<'a> {
    let source = object!(arena,
        "sourceId": values::name(source.id, id),
        "title": source.title.or(source.uri),
        "kind": if source.uri.is_some() { "web" } else { "document" },
        "url": source.uri,
    );
    object!(arena, "citationId": id, "source": source)
}
