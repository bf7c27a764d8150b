//! Our messages as Anthropic's.

use super::{NAME, blocks};
use crate::formats::defect::Defect;
use crate::formats::reading::chat::{IS_REPLY, ONE_MESSAGE};
use crate::formats::transcript::{
    Arguments, At, Body, Call, INPUT_PENDING, Message, Outcome, Part, RAW_INPUT, Role,
};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::chat::is_prompt;
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Tool, Writing};
use crate::json::tree::{Arena, Map, Node, Parser, Pile, Style, Text, object};

/// One message of the request, before its residue is applied.
struct Draft<'a> {
    /// That of its first turn, and the place of its last.
    message: &'a Message<'a>,
    last: At,
    role: Role,
    blocks: Pile<'a, (Node<'a>, &'a Part<'a>)>,
}

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, is_reply) = (cx.arena, cx.reply_shape() == Some(ONE_MESSAGE));
    let Arranged {
        turns,
        calls,
        tools,
    } = arrange(cx);
    let mut writer = Writer {
        server: ServerCalls::of(turns),
        cx,
        calls,
        is_reply,
    };
    let mut drafts: Pile<'a, Draft<'a>> = arena.pile_for(turns.len());
    turns.iter().for_each(|turn| writer.add(turn, &mut drafts));
    let mut kept = arena.pile_for(drafts.len());
    kept.extend(
        drafts
            .finish()
            .iter_mut()
            .filter_map(|draft| writer.has_content(draft).then_some(draft)),
    );

    let joins_system = |draft: &Draft<'a>| {
        draft.role == Role::System && (is_prompt(draft.message) || !draft.message.kept.is_own())
    };
    if let Some(last) = kept.iter_mut().rfind(|draft| !joins_system(draft)) {
        writer.trim_end(last);
    }
    let (mut system, mut messages) = (arena.pile(), arena.pile_for(kept.len()));
    for draft in kept.iter() {
        let message = writer.message(draft);
        if !joins_system(draft) {
            messages.push(message);
            continue;
        }
        if !messages.is_empty() {
            writer.cx.lose(
                draft.message.at,
                "a system message after the start, so it joins the system prompt",
            );
        }
        system.push(message.get("content"));
    }
    if let (true, &[message]) = (is_reply, &*messages) {
        cx.report_head(&tools, false);
        return message;
    }
    let defined = arena.list(tools.listed.iter().map(|tool| definition(arena, tool)));
    let key = cx.list_key("messages");
    cx.request(
        object!(arena, "system": system_prompt(arena, &system), key: messages),
        defined,
        &tools,
    )
}

fn system_prompt<'a>(arena: &'a Arena, contents: &[Node<'a>]) -> Node<'a> {
    let blocks = |content: &Node<'a>| {
        let text = content.text().map(|text| blocks::text_block(arena, text));
        text.into_iter().chain(content.items().iter().copied())
    };
    match contents {
        [] => Node::Absent,
        [only] => *only,
        all => arena.list(all.iter().flat_map(blocks)),
    }
}

fn definition<'a>(arena: &'a Arena, tool: &Tool<'a>) -> Node<'a> {
    let schema = tool
        .parameters
        .or(object!(arena, "properties": Node::EMPTY_OBJECT));
    object!(arena, "name": tool.name, "description": tool.description, "input_schema": arena.with(schema, "type", "object"))
}

/// The calls that Anthropic runs itself, which are opaque blocks, and their results.
#[derive(Default)]
struct ServerCalls<'a> {
    calls: Map<Text<'a>, ()>,
    results: Map<Text<'a>, ()>,
    /// The last message in which the user says more than results. Until then a call may still be running.
    last_request: Option<u32>,
}

impl<'a> ServerCalls<'a> {
    fn of(turns: &[Turn<'a>]) -> Self {
        let mut server = Self::default();
        for turn in turns {
            server.last_request = server
                .last_request
                .max(turn.message.at.message.filter(|_| turn.role == Role::User));
            for raw in turn.parts.iter().filter_map(|part| part.raw_of(NAME)) {
                raw.get("id").text().map(|id| server.calls.insert(id, ()));
                raw.get("tool_use_id")
                    .text()
                    .map(|id| server.results.insert(id, ()));
            }
        }
        server
    }

    fn defect(&self, part: &Part<'a>) -> Option<Defect> {
        let raw = part.raw_of(NAME)?;
        let is_in = |ids: &Map<Text<'a>, ()>, key| {
            raw.get(key).text().is_some_and(|id| ids.contains_key(&id))
        };
        match raw.get("type").word() {
            "tool_result" => Some(Defect::OrphanResult),
            kind if kind.ends_with("_tool_result") && !is_in(&self.calls, "tool_use_id") => {
                Some(Defect::OrphanResult)
            }
            kind if kind.ends_with("_tool_use")
                && !is_in(&self.results, "id")
                && part.at.message < self.last_request =>
            {
                Some(Defect::ServerCall)
            }
            _ => None,
        }
    }
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
    server: ServerCalls<'a>,
    /// Whether the record is a reply, and no request.
    is_reply: bool,
}

/// A message of results alone is a user's there.
fn role_there(role: Role) -> Role {
    if role == Role::Tool { Role::User } else { role }
}

impl<'a> Writer<'a, '_> {
    fn add(&mut self, turn: &Turn<'a>, drafts: &mut Pile<'a, Draft<'a>>) {
        let (message, first) = (turn.message, turn.parts.first());
        // A result belongs to the user, unless it was read from where it is.
        let stays = first.is_some_and(|part| {
            part.kept.is("stays") && !self.cx.may_mend(part.at, Defect::Misplaced)
        });
        let role = role_there(if stays { message.role } else { turn.role });
        let is_joined =
            |last: &Draft<'a>| last.role == role && (last.last == message.at || turn.is_gathered);
        if !drafts.last().is_some_and(is_joined) {
            let (last, blocks) = (message.at, self.cx.arena.pile_for(turn.parts.len()));
            drafts.push(Draft {
                message,
                last,
                role,
                blocks,
            });
        }
        let draft = drafts.last_mut().expect("one is open");
        draft.last = message.at;
        for &part in turn.parts.iter() {
            let block = match &part.body {
                Body::Call(call) => Some(self.call(part, call)),
                Body::Result(result) => Some(self.result(part, result)),
                _ => match self.server.defect(part) {
                    Some(defect) if self.cx.may_mend(part.at, defect) => self.as_text(part),
                    _ => blocks::write(self.cx, part),
                },
            };
            match block {
                Some(block) => draft.blocks.push((block, part)),
                None => self.cx.lose_part(part, ""),
            }
        }
    }

    /// A call or a result that has lost the other, in words.
    fn as_text(&mut self, part: &Part<'a>) -> Option<Node<'a>> {
        let (arena, raw) = (self.cx.arena, part.raw_of(NAME)?);
        let (label, content) = match raw.has("input") {
            true => (
                "[a call that has no result]\\n",
                object!(arena, "name": raw.get("name"), "input": raw.get("input")),
            ),
            false => (
                "[the result of an earlier call]\\n",
                raw.get("content").or(""),
            ),
        };
        let texts = content.objects().and_then(|all| {
            all.iter()
                .map(|item| item.get("text").text())
                .collect::<Option<Vec<_>>>()
        });
        let words = match (content.text(), texts) {
            (Some(text), _) => text,
            (_, Some(texts)) => arena.joined(texts),
            _ if content.any(&|value| value.has("source") || value.has("encrypted_content")) => {
                return None;
            }
            _ => arena.json_text(content, Style::COMPACT),
        };
        self.cx.lose(
            part.at,
            "a call or a result without the other, so it is sent as text",
        );
        Some(blocks::text_block(
            arena,
            arena.joined([Text::trusted(label), words]),
        ))
    }

    fn call(&mut self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        let (cx, sent, at) = (&mut *self.cx, self.calls.get(call.id), part.at);
        let object = cx.arguments_object(call);
        let input = match (call.arguments, object) {
            (_, Some(object)) => object,
            (Arguments::Raw(text), None)
                if part.kept.is("is_raw") && !cx.may_mend(at, Defect::Arguments) =>
            {
                Parser::new(cx.arena).inside(text).or(Node::Null)
            }
            _ => cx.or_no_arguments(part, None),
        };
        cx.lose_rest(
            &part.kept,
            at,
            &["callId", "name", "arguments", INPUT_PENDING, RAW_INPUT],
        );
        let block =
            object!(cx.arena, "type": "tool_use", "id": sent.id, "name": sent.name, "input": input);
        let block = cx.settle(&part.kept, at, block);
        let block = cx.insist(block, "id", sent.id, at, Defect::CallId);
        let block = cx.insist(block, "name", sent.name, at, Defect::ToolName);
        cx.insist(block, "input", input, at, Defect::Arguments)
    }

    fn result(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> Node<'a> {
        let (arena, id, at) = (self.cx.arena, self.calls.get(result.call_id).id, part.at);
        let [a, b, c, d, e] = outputs::HELD;
        self.cx
            .lose_rest(&part.kept, at, &[a, b, c, d, e, "isError"]);
        let is_kept = self.cx.keeps_json(part, result);
        let content = if is_kept {
            result.output
        } else {
            self.content(part, result)
        };
        let block = object!(arena, "type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_error);
        let block = self.cx.settle(&part.kept, at, block);
        let block = self.cx.insist(block, "tool_use_id", id, at, Defect::CallId);
        match result.is_error && (content.is_empty() || content.text().is_some_and(Text::is_blank))
        {
            true => self
                .cx
                .insist(block, "content", "The call failed.", at, Defect::Blank),
            false => block,
        }
    }

    fn content(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> Node<'a> {
        let items = match self.cx.said(part, result) {
            Said::Text(text) => return text.into(),
            Said::Items(items) => items,
        };
        let mut content = self.cx.arena.pile_for(items.len());
        for item in items {
            if matches!(item.body, Body::Text(text) if text.is_blank())
                && self.cx.may_mend(item.at, Defect::Blank)
            {
                continue;
            }
            let block = blocks::write(self.cx, item);
            content.push(
                block.unwrap_or_else(|| blocks::text_block(self.cx.arena, self.cx.left_out(item))),
            );
        }
        content.into()
    }

    /// Drops the thinking that would end a message, and says whether the message is still sent.
    fn has_content(&mut self, draft: &mut Draft<'a>) -> bool {
        while let Some(&(
            _,
            part @ Part {
                body: Body::Reasoning { .. } | Body::Redacted(_),
                ..
            },
        )) = draft.blocks.last()
            && self.cx.may_mend(part.at, Defect::Reasoning)
        {
            self.cx.lose_part(part, " at the end of a message");
            draft.blocks.pop();
        }
        !draft.blocks.is_empty() || !self.cx.may_mend(draft.message.at, Defect::Blank)
    }

    /// The model would go on from the last message, if that is its own, and so it may not end in white space.
    fn trim_end(&mut self, last: &mut Draft<'a>) {
        if let Some((block, part)) = last
            .blocks
            .last_mut()
            .filter(|_| last.role == Role::Assistant)
            && let Some(text) = block
                .get("text")
                .text()
                .filter(|&text| text.trim_end() != text)
            && self.cx.may_mend(part.at, Defect::TrailingSpace)
        {
            self.cx
                .lose(part.at, "white space at the end of the last reply");
            *block = self.cx.arena.with(*block, "text", text.trim_end());
        }
    }

    fn message(&mut self, draft: &Draft<'a>) -> Node<'a> {
        let (arena, message, role) = (self.cx.arena, draft.message, draft.role.name());
        let has_hints = draft.role == role_there(message.role) && self.cx.takes_residue(message);
        let content = match draft.blocks[..] {
            [(only, _)]
                if has_hints
                    && message.kept.is("is_text")
                    && only.members().len() == 2
                    && only.has("text") =>
            {
                only.get("text")
            }
            _ if message.kept.is(IS_REPLY) && !self.is_reply && !self.cx.is_learning() => arena
                .list(
                    draft
                        .blocks
                        .iter()
                        .map(|(block, _)| arena.with(*block, "parsed_output", Node::Absent)),
                ),
            _ => arena.list(draft.blocks.iter().map(|(block, _)| *block)),
        };
        let mut written = object!(arena, "role": role, "content": content);
        if has_hints {
            let settled = self.cx.settle(&message.kept, message.at, written);
            let is_plain = settled.members().len() == 2 && settled.get("role").word() == role;
            if is_plain
                || self.is_reply
                || !(message.kept.is(IS_REPLY) || self.cx.may_mend(message.at, Defect::Dialect))
            {
                written = settled;
            } else if !message.kept.is(IS_REPLY) {
                self.cx
                    .lose_own_fields(message.at, &super::FORMAT, message.kept.hints(), &[]);
            }
        }
        self.cx.encodable(message, written)
    }
}
