//! Messages as contents.

use super::{CALL, NAME, RESULT, SIGNATURE, SYSTEM, parts};
use crate::formats::arguments;
use crate::formats::defect::Defect;
use crate::formats::hints::residue;
use crate::formats::transcript::{At, Body, Call, Message, Outcome, Part, Role};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::chat::is_prompt;
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Tool, Writing};
use crate::json::tree::{Arena, Node, Parser, Pile, Style, Text, object, text};

/// What Google says to put on a turn's first call, if Gemini did not make it.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// One content, before its residue is applied.
struct Draft<'a> {
    message: &'a Message<'a>,
    last: At,
    role: Role,
    has_call: bool,
    parts: Pile<'a, Node<'a>>,
    /// The files of its results, which follow in a content of their own.
    attached: Pile<'a, Node<'a>>,
}

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, kept, is_request) = (cx.arena, &cx.transcript.kept, cx.reply_shape().is_none());
    let Arranged {
        turns,
        calls,
        tools,
    } = arrange(cx);
    let mut writer = Writer {
        cx,
        calls,
        drafts: arena.pile_for(turns.len()),
        system: None,
    };
    turns.iter().for_each(|turn| writer.add(turn));
    let mut contents = arena.pile_for(turns.len());
    for draft in std::mem::replace(&mut writer.drafts, arena.pile()).finish() {
        // A call must come after a user's turn.
        if contents.is_empty()
            && draft.has_call
            && is_request
            && writer.cx.may_mend(draft.message.at, Defect::Dialect)
        {
            contents.push(user_content(
                arena,
                &[object!(arena, "text": "[start of the conversation]")],
            ));
        }
        contents.extend(writer.content(draft));
        contents.extend(
            (!draft.attached.is_empty())
                .then(|| arena.without_surrogates(user_content(arena, &draft.attached))),
        );
    }
    let system = writer
        .system
        .take()
        .and_then(|draft| writer.content(&draft));
    if !is_request {
        return reply(cx, contents.first().copied());
    }
    let contents = match contents[..] {
        [only] if kept.is("is_alone") => only,
        [only]
            if kept.is("is_text")
                && only.get("parts").items().len() == 1
                && only.get("role").word() == "user" =>
        {
            only.get("parts").first().get("text").or(contents)
        }
        _ => contents.into(),
    };
    let declared = arena.list(tools.listed.iter().map(|tool| declaration(arena, tool)));
    let defined = arena
        .list((!declared.is_empty()).then(|| object!(arena, "functionDeclarations": declared)));
    let (system_key, key) = (SYSTEM.spelled(kept.is("is_snake")), cx.list_key("contents"));
    let system = object!(arena, system_key: system);
    let beside = if kept.is("is_option") {
        object!(arena, "config": system)
    } else {
        system
    };
    cx.request(
        arena.updated(beside, object!(arena, key: contents).members()),
        defined,
        &tools,
    )
}

fn reply<'a>(cx: &mut Writing<'a>, content: Option<Node<'a>>) -> Node<'a> {
    let (arena, kept) = (cx.arena, &cx.transcript.kept);
    if !kept.is("has_candidate") {
        return cx.reply(Node::EMPTY_OBJECT);
    }
    let record = cx.reply(object!(arena, "candidates": object!(arena, "content": content)));
    let others = kept
        .get("more")
        .get(residue::ADDED)
        .get("candidates")
        .items();
    arena.with(
        record,
        "candidates",
        arena.list([record.get("candidates")].iter().chain(others).copied()),
    )
}

fn declaration<'a>(arena: &'a Arena, tool: &Tool<'a>) -> Node<'a> {
    object!(arena, "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters)
}

fn user_content<'a>(arena: &'a Arena, parts: &[Node<'a>]) -> Node<'a> {
    object!(arena, "role": "user", "parts": arena.copy(parts))
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
    drafts: Pile<'a, Draft<'a>>,
    system: Option<Draft<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn add(&mut self, turn: &Turn<'a>) {
        let (arena, message) = (self.cx.arena, turn.message);
        let is_in_place = message.kept.is_own()
            && message.role == Role::Assistant
            && turn
                .parts
                .first()
                .is_some_and(|part| part.kept.hints().has("as"));
        let role = match turn.role {
            Role::Tool if is_in_place && !self.cx.may_mend(message.at, Defect::Misplaced) => {
                Role::Assistant
            }
            Role::Tool => Role::User,
            role => role,
        };
        let has_call = turn.parts.iter().any(|part| part.call().is_some());
        let mut draft = Draft {
            message,
            last: message.at,
            role,
            has_call,
            parts: arena.pile_for(turn.parts.len()),
            attached: arena.pile(),
        };
        for &part in turn.parts.iter() {
            let written = match &part.body {
                Body::Call(call) => Some(
                    self.call(
                        part,
                        call,
                        !draft
                            .parts
                            .iter()
                            .rev()
                            .any(|each| CALL.of(*each).is_object()),
                    ),
                ),
                Body::Result(result) => Some(self.result(part, result, &mut draft.attached)),
                _ => self
                    .orphan_as_text(part)
                    .or_else(|| parts::write(self.cx, part)),
            };
            draft.parts.extend(self.cx.or_lose(part, written));
        }
        if draft.parts.is_empty() && !turn.parts.is_empty() {
            return;
        }
        let is_system = role == Role::System
            && (is_prompt(message) || self.cx.may_mend(message.at, Defect::Dialect));
        if is_system && !self.drafts.is_empty() {
            self.cx.lose(
                message.at,
                "a system message after the start, so it joins the system prompt",
            );
        }
        let last = if is_system {
            self.system.as_mut()
        } else {
            self.drafts.last_mut()
        };
        let mut is_joined = |last: &&mut Draft<'a>| {
            is_system
                || last.role == role
                    && (turn.is_gathered || last.last == message.at && message.kept.is_own())
                || last.role == Role::Assistant
                    && role == Role::Assistant
                    && (has_call || !message.kept.is_own())
                    && self.cx.may_mend(message.at, Defect::Dialect)
        };
        match last.filter(&mut is_joined) {
            Some(last) => {
                (last.last, last.has_call) = (message.at, last.has_call || has_call);
                last.parts.extend(draft.parts.iter().copied());
                last.attached.extend(draft.attached.iter().copied());
            }
            None if is_system => self.system = Some(draft),
            None => self.drafts.push(draft),
        }
    }

    /// A response that answers no call, in words, once that is to be mended.
    fn orphan_as_text(&mut self, part: &Part<'a>) -> Option<Node<'a>> {
        let (arena, orphan) = (self.cx.arena, RESULT.of(part.raw_of(NAME)?));
        (orphan.is_object() && self.cx.may_mend(part.at, Defect::OrphanResult)).then(|| {
            self.cx.lose(part.at, "a call or a result without the other, so it is sent as text");
            object!(arena, "text": text!(arena, "[the result of an earlier call]\\n{}", arena.json_text(orphan, Style::COMPACT)))
        })
    }

    fn content(&mut self, draft: &Draft<'a>) -> Option<Node<'a>> {
        let (arena, message) = (self.cx.arena, draft.message);
        let is_same_side = (draft.role == Role::Assistant) == (message.role == Role::Assistant);
        let has_hints = is_same_side && self.cx.takes_residue(message);
        let parts = match draft.parts[..] {
            [only] if has_hints && message.kept.is("is_text") && only.has("text") => {
                return Some(only.get("text"));
            }
            [only] if has_hints && message.kept.is("is_alone") => only,
            _ => arena.copy(&draft.parts).into(),
        };
        let role = match draft.role {
            Role::System => None,
            Role::Assistant => Some("model"),
            _ => Some("user"),
        };
        let mut content = object!(arena, "role": role, "parts": parts);
        if has_hints {
            content = self.cx.settle(&message.kept, message.at, content);
            if role.is_some() && content.has("role") {
                content = self
                    .cx
                    .insist(content, "role", role, message.at, Defect::Dialect);
            }
        }
        Some(self.cx.encodable(message, content))
    }

    fn call(&mut self, part: &Part<'a>, call: &Call<'a>, is_first: bool) -> Node<'a> {
        let (cx, sent) = (&mut *self.cx, self.calls.get(call.id));
        cx.lose_rest(&part.kept, part.at, &arguments::HELD);
        let id = (!part.kept.is("is_bare")).then_some(sent.id);
        let fields =
            object!(cx.arena, "id": id, "name": sent.name, "args": cx.value_arguments(part, call));
        let (key, signature_key) = (CALL.spelled(part.kept.is("is_snake")), SIGNATURE.0);
        let signature =
            (is_first && !cx.is_own(part)).then(|| cx.googles_signature(part).or(NO_SIGNATURE));
        let written = cx.settle(
            &part.kept,
            part.at,
            object!(cx.arena, key: fields, signature_key: signature),
        );
        let named = cx.insist(
            written.get(key),
            "name",
            sent.name,
            part.at,
            Defect::ToolName,
        );
        cx.arena.with(written, key, named)
    }

    fn result(
        &mut self,
        part: &Part<'a>,
        result: &Outcome<'a>,
        attached: &mut Pile<'a, Node<'a>>,
    ) -> Node<'a> {
        let (arena, sent) = (self.cx.arena, self.calls.get(result.call_id));
        let is_bare = if part.kept.hints().has("as") {
            part.kept.is("is_bare")
        } else {
            sent.part.kept.is("is_bare")
        };
        let (id, name) = ((!is_bare).then_some(sent.id), sent.name);
        let [a, b, c, d, e] = outputs::HELD;
        self.cx
            .lose_rest(&part.kept, part.at, &[a, b, c, d, e, "isError"]);
        let wrapped = |value: Node<'a>| {
            let key = if result.is_error { "error" } else { "output" };
            object!(arena, key: value)
        };
        let mut media = arena.pile();
        let response = match (part.kept.word("as"), result.items) {
            ("json", None)
                if result.output.is_object() || !self.cx.may_mend(part.at, Defect::Dialect) =>
            {
                result.output
            }
            (
                "items",
                Some(
                    [
                        Part {
                            body: Body::Text(json),
                            ..
                        },
                        files @ ..,
                    ],
                ),
            ) => {
                for file in files {
                    match parts::write(self.cx, file) {
                        Some(written) => media.push(written),
                        None => self.cx.lose_part(file, " in a tool's result"),
                    }
                }
                match Parser::new(arena).inside(*json) {
                    Node::Absent => wrapped((*json).into()),
                    response => response,
                }
            }
            _ => match self.cx.said(part, result) {
                Said::Text(_) if result.output.is_object() && !result.is_error => result.output,
                Said::Text(text) => wrapped(if result.is_denied() {
                    text.into()
                } else {
                    result.output.or(text)
                }),
                Said::Items(items) => wrapped(
                    arena
                        .joined(items.iter().map(|item| self.item(item, attached)))
                        .into(),
                ),
            },
        };
        let key = RESULT.spelled(part.kept.is("is_snake"));
        let fields = object!(arena, "id": id, "name": name, "response": response, "parts": Node::from(media).unless_empty());
        self.cx
            .settle(&part.kept, part.at, object!(arena, key: fields))
    }

    /// The words for an item of a result. Only newer models take a file inside a response.
    fn item(&mut self, item: &Part<'a>, attached: &mut Pile<'a, Node<'a>>) -> Text<'a> {
        match parts::write(self.cx, item) {
            Some(written) => written.get("text").text().unwrap_or_else(|| {
                attached.push(written);
                "[file: see the next message]".into()
            }),
            None => self.cx.left_out(item),
        }
    }
}
