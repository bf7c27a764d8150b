//! Messages as items.

use super::{MCP, NAME, blocks};
use crate::formats::arguments::{self, custom_input};
use crate::formats::defect::Defect;
use crate::formats::hints::JOINS;
use crate::formats::reading::chat::IS_REPLY;
use crate::formats::transcript::{Body, Call, Decision, Outcome, Part, Role};
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::chat::is_prompt;
use crate::formats::writing::outputs::{self, Said};
use crate::formats::writing::{Calls, Tool, Writing};
use crate::json::tree::{Arena, Map, Node, Pile, Text, object};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, is_request) = (cx.arena, cx.reply_shape().is_none());
    let Arranged {
        turns,
        calls,
        tools,
    } = arrange(cx);
    let mut decided = Map::default();
    for raw in cx
        .transcript
        .parts()
        .filter_map(|part| part.raw_of(NAME))
        .filter(|raw| raw.has("approve"))
    {
        decided.insert(raw.get("approval_request_id").text(), ());
    }
    let mut writer = Writer {
        cx,
        calls,
        is_request,
        decided,
        items: arena.pile_for(turns.len()),
    };
    let mut instructions = None;
    for (index, turn) in turns.iter().enumerate() {
        match turn.parts[..] {
            [
                &Part {
                    body: Body::Text(text),
                    ..
                },
            ] if index == 0 && is_prompt(turn.message) => instructions = Some(text),
            _ => writer.turn(turn),
        }
    }
    let items = Node::from(writer.items);
    if !is_request {
        return cx.reply(object!(arena, "output": items));
    }
    let input = match items.items() {
        [only @ Node::Object([_, _])]
            if cx.transcript.kept.is("is_text") && only.get("role").word() == "user" =>
        {
            Node::from(only.get("content").text()).or(items)
        }
        _ => items,
    };
    let (key, defined) = (
        cx.list_key("input"),
        arena.list(tools.listed.iter().map(|tool| definition(arena, tool))),
    );
    cx.request(
        object!(arena, "instructions": instructions, key: input),
        defined,
        &tools,
    )
}

fn definition<'a>(arena: &'a Arena, tool: &Tool<'a>) -> Node<'a> {
    object!(arena, "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters.or(Node::Null), "strict": false)
}

/// What kind of item a part goes in.
#[derive(PartialEq)]
enum Item {
    Message,
    Reasoning,
    ItsOwn,
}

impl Item {
    fn of(part: &Part<'_>) -> Self {
        match (&part.body, part.kept.word("slot")) {
            (Body::Reasoning { .. }, _) => Self::Reasoning,
            (_, "annotations") => Self::Message,
            (Body::Opaque { .. }, _) if part.kept.is("is_block") => Self::Message,
            (Body::Text(_) | Body::File(_), slot) if slot != "output" => Self::Message,
            _ => Self::ItsOwn,
        }
    }
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    calls: Calls<'a>,
    is_request: bool,
    /// The requests for approval whose answers were read.
    decided: Map<Option<Text<'a>>, ()>,
    items: Pile<'a, Node<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn turn(&mut self, turn: &Turn<'a>) {
        let (arena, message, mut parts) = (self.cx.arena, turn.message, &turn.parts[..]);
        // Reasoning is refused without the item that followed it.
        while let [
            rest @ ..,
            last @ Part {
                body: Body::Reasoning { .. },
                ..
            },
        ] = parts
            && self.is_request
            && self.cx.may_mend(last.at, Defect::Reasoning)
        {
            self.cx.lose_part(last, " at the end of a message");
            parts = rest;
        }
        let is_one_item = !message.kept.is_own() && turn.role != Role::Assistant;
        let together = |a: &&Part<'a>, b: &&Part<'a>| {
            Item::of(a) == Item::of(b)
                && Item::of(a) != Item::ItsOwn
                && (is_one_item || b.kept.is(JOINS))
        };
        for run in parts.chunk_by(together) {
            let item = match Item::of(run[0]) {
                Item::Message => self.message(turn.role, run),
                Item::Reasoning => self.reasoning(run),
                Item::ItsOwn => self.alone(turn.role, run[0]),
            };
            let is_sent_back = self.is_request && message.kept.is(IS_REPLY);
            let item = item.map(|item| {
                self.cx.encodable(
                    message,
                    if is_sent_back {
                        as_sent_back(arena, item)
                    } else {
                        item
                    },
                )
            });
            self.items.extend(item);
        }
        parts.iter().for_each(|part| self.decision(part));
    }

    fn message(&mut self, role: Role, run: &[&'a Part<'a>]) -> Option<Node<'a>> {
        let (arena, first) = (self.cx.arena, run[0]);
        let role = if role == Role::Tool { Role::User } else { role };
        let is_output = role == Role::Assistant && first.kept.is("is_list");
        let mut content = arena.pile_for(run.len());
        for group in run.chunk_by(|_, next| next.kept.word("slot") == "annotations") {
            let annotations = is_output.then(|| {
                arena.list(
                    group[1..]
                        .iter()
                        .filter_map(|part| blocks::write_annotation(self.cx, part)),
                )
            });
            match blocks::write(self.cx, group[0], annotations.into())
                .filter(|_| group[0].kept.word("slot").is_empty())
            {
                Some(block) => content.push(block),
                None => self.cx.lose_part(group[0], ""),
            }
        }
        let content = match content[..] {
            [] => return None,
            [only @ Node::Object([_, _])] if !first.kept.is("is_list") && only.has("text") => {
                only.get("text")
            }
            _ => content.into(),
        };
        let item = object!(arena, "type": is_output.then_some("message"), "role": role.name(), "content": content, "status": is_output.then_some("completed"));
        let item = self.cx.settle_item(first, item);
        Some(match item.get("role").word() {
            "developer" if role == Role::System => item,
            _ => self
                .cx
                .insist(item, "role", role.name(), first.at, Defect::Dialect),
        })
    }

    /// Only OpenAI's own reasoning can go back, since it needs its id.
    fn reasoning(&mut self, run: &[&'a Part<'a>]) -> Option<Node<'a>> {
        let (arena, first) = (self.cx.arena, run[0]);
        let Body::Reasoning { signature, .. } = first.body else {
            return None;
        };
        if !first.kept.hints().has("slot") || first.kept.is(JOINS) {
            run.iter().for_each(|part| self.cx.lose_part(part, ""));
            return None;
        }
        let (mut summary, mut content) = (arena.pile(), arena.pile());
        for part in run {
            self.cx
                .lose_rest(&part.kept, part.at, &["text", "signature"]);
            let (list, kind, text) = match (part.body, part.kept.word("slot")) {
                (Body::Reasoning { text, .. }, "content") => (&mut content, "reasoning_text", text),
                (Body::Reasoning { text, .. }, slot) if slot != "none" || !text.is_empty() => {
                    (&mut summary, "summary_text", text)
                }
                _ => continue,
            };
            list.push(self.cx.settle(
                &part.kept,
                part.at,
                object!(arena, "type": kind, "text": text),
            ));
        }
        let item = object!(arena, "type": "reasoning", "summary": summary, "content": Node::from(content).unless_empty(), "encrypted_content": signature);
        Some(self.cx.settle_item(first, item))
    }

    fn alone(&mut self, role: Role, part: &'a Part<'a>) -> Option<Node<'a>> {
        let arena = self.cx.arena;
        match &part.body {
            Body::Call(call) => return Some(self.call(part, call)),
            Body::Result(result) => return self.result(part, result),
            // An output whose call is not here is a user's words, once that is mended.
            Body::Text(text) if role != self.cx.message(part.at).role => {
                return Some(object!(arena, "role": "user", "content": *text));
            }
            Body::Text(text) => {
                return Some(self.cx.settle(
                    &part.kept,
                    part.at,
                    object!(arena, "type": "function_call_output", "output": *text),
                ));
            }
            _ => {}
        }
        let raw = part
            .raw_of(NAME)
            .filter(|raw| raw.is_object() && role == self.cx.message(part.at).role);
        self.cx.or_lose(part, raw)
    }

    fn call(&mut self, part: &Part<'a>, call: &Call<'a>) -> Node<'a> {
        let (cx, sent, at) = (&mut *self.cx, self.calls.get(call.id), part.at);
        cx.lose_rest(&part.kept, at, &arguments::HELD);
        let (kind, id_key, input) = match custom_input(part, call) {
            _ if part.kept.word("slot") == MCP => ("mcp_approval_request", "id", None),
            Some(input) => ("custom_tool_call", "call_id", Some(input)),
            None => ("function_call", "call_id", None),
        };
        let arguments = input.is_none().then(|| cx.spelled_arguments(part, call));
        let item = object!(cx.arena, "type": kind, id_key: sent.id, "name": sent.name, "arguments": arguments, "input": input);
        let item = cx.settle(&part.kept, at, item);
        let item = cx.insist(item, id_key, sent.id, at, Defect::CallId);
        let item = cx.insist(item, "name", sent.name, at, Defect::ToolName);
        if input.is_some() {
            item
        } else {
            cx.with_accepted_arguments(part, call, item)
        }
    }

    /// Answers a request for approval that has been decided since it was read.
    fn decision(&mut self, part: &Part<'a>) {
        if let Some(sent) = part
            .call()
            .filter(|_| part.kept.word("slot") == MCP)
            .map(|call| self.calls.get(call.id))
            && let Some((decision @ (Decision::Approved | Decision::Rejected), _)) = sent.approval
            && !self.decided.contains_key(&Some(sent.id))
        {
            let is_approved = decision == Decision::Approved;
            self.items.push(object!(self.cx.arena, "type": "mcp_approval_response", "approval_request_id": sent.id, "approve": is_approved));
        }
    }

    fn result(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> Option<Node<'a>> {
        let (arena, sent) = (self.cx.arena, self.calls.get(result.call_id));
        let (id, name, of, call) = (sent.id, sent.name, sent.part, sent.part.call()?);
        if part.kept.word("slot") == MCP {
            let key = if result.is_error { "error" } else { "output" };
            let arguments = self.cx.spelled_arguments(of, &call);
            let item = object!(arena, "type": "mcp_call", "approval_request_id": id, "name": name, "arguments": arguments, key: result.output);
            return Some(self.cx.settle(&part.kept, part.at, item));
        }
        if of.kept.word("slot") == MCP && (result.is_synthetic || part.id.is_empty()) {
            return None;
        }
        self.cx.lose_rest(&part.kept, part.at, &outputs::HELD);
        let output = match self.cx.said(part, result) {
            _ if self.cx.keeps_json(part, result) => result.output,
            Said::Text(text) => text.into(),
            Said::Items(items) => arena.list(items.iter().map(|item| {
                let block = blocks::write(self.cx, item, Node::Absent);
                block.unwrap_or_else(|| blocks::input_text(arena, self.cx.left_out(item)))
            })),
        };
        let kind = if custom_input(of, &call).is_some() {
            "custom_tool_call_output"
        } else {
            "function_call_output"
        };
        let item = self.cx.settle(
            &part.kept,
            part.at,
            object!(arena, "type": kind, "call_id": id, "output": output),
        );
        Some(self.cx.insist(item, "call_id", id, part.at, Defect::CallId))
    }
}

/// An item without what the SDK's helpers add to a reply.
fn as_sent_back<'a>(arena: &'a Arena, item: Node<'a>) -> Node<'a> {
    arena.mapped(item, |key, value| match key {
        "parsed_arguments" => Node::Absent,
        "content" => arena.mapped(value, |_, block| {
            if block.has("parsed") {
                arena.with(block, "parsed", Node::Absent)
            } else {
                block
            }
        }),
        _ => value,
    })
}
