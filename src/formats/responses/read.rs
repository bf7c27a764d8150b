//! Items as messages.

use super::{MCP, NAME, REPLY, blocks, is_reply};
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::reading::list::Listed;
use crate::formats::reading::turns::Turns;
use crate::formats::reading::{Head, Reading, chat, expect};
use crate::formats::transcript::{Approval, Body, Decision, Outcome, Part, Role};
use crate::formats::{anthropic, openai};
use crate::json::tree::{Map, Node, Text, object};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let (arena, is_reply) = (cx.arena, is_reply(record));
    let question = record
        .get("input")
        .text()
        .map(|text| arena.list([object!(arena, "role": "user", "content": text)]));
    let keys: &[_] = if is_reply {
        &["output"]
    } else {
        &["input", "messages", "items"]
    };
    let mut listed = Listed::of(
        arena,
        question.map_or(record, |input| arena.with(record, "input", input)),
        keys,
    )?;
    if question.is_some() {
        listed.kept.source = record;
        listed.kept.set(arena, "is_text", true);
    }
    // A reply only repeats the instructions of its request.
    if let Some(instructions) = record.get("instructions").filled().filter(|_| !is_reply) {
        cx.add_prompt(instructions);
    }
    let mut reader = Reader {
        turns: Turns::new(cx),
        decisions: Map::default(),
        is_continued: record.has("previous_response_id") || record.has("conversation"),
        cx,
    };
    for &item in listed
        .items
        .items()
        .iter()
        .filter(|item| item.get("type").word() == "mcp_approval_response")
    {
        reader
            .decisions
            .insert(item.get("approval_request_id").text(), item);
    }
    listed.each(|item| reader.item(item))?;
    reader.turns.end(reader.cx);
    let head = listed.head(cx, "instructions");
    if is_reply {
        cx.as_reply(&head.kept, REPLY, record);
    }
    Ok(head)
}

struct Reader<'a, 'r> {
    cx: &'r mut Reading<'a>,
    turns: Turns<'a>,
    /// The answers to requests for approval, by their ids.
    decisions: Map<Option<Text<'a>>, Node<'a>>,
    /// Whether OpenAI holds earlier items, so that an output may answer a call which is not here.
    is_continued: bool,
}

impl<'a> Reader<'a, '_> {
    fn turn(&mut self, role: Role, may_go_on: bool) {
        if !may_go_on || self.turns.role() != Some(role) {
            self.turns
                .begin(self.cx, role, Kept::read_from(Node::Absent), Node::Absent);
        }
    }

    fn item(&mut self, item: Node<'a>) -> Result<()> {
        let kind = item.get("type").word();
        match kind {
            "" | "message" => return self.message(item),
            "function_call_output" | "custom_tool_call_output" => self.output(item),
            _ => {
                self.turn(Role::Assistant, true);
                if self.of_model(kind, item).is_none() {
                    // What configures or links a request is no content.
                    let is_aside = matches!(
                        kind,
                        "additional_tools"
                            | "item_reference"
                            | "mcp_list_tools"
                            | "mcp_approval_response"
                    );
                    self.turns.parts.push(if is_aside {
                        self.cx.aside(NAME, item)
                    } else {
                        self.cx.opaque(NAME, item)
                    });
                }
            }
        }
        Ok(())
    }

    fn message(&mut self, item: Node<'a>) -> Result<()> {
        let role = chat::role(self.cx.arena, item)?;
        if role == Role::Tool || openai::is_own_message(item) {
            return Err(expect::wrong_format(
                "this is a message of chat completions",
            ));
        }
        chat::refuse_words_elsewhere(item)?;
        self.turn(role, role == Role::Assistant);
        let (cx, parts) = (&*self.cx, &mut self.turns.parts);
        let start = parts.len();
        match item.get("content") {
            Node::Text(text) => parts.push(cx.part(Body::Text(text), Node::Absent)),
            Node::List([]) => {
                parts.push(cx.aside(NAME, item));
                return Ok(());
            }
            content @ Node::List(_) => {
                expect::each(content, ".content", |block| {
                    let known = blocks::read(cx, block);
                    let has_annotations = known
                        .as_ref()
                        .is_some_and(|_| role == Role::Assistant && block.has("text"));
                    parts.push(known.map_or_else(|| unknown_block(cx, block), Ok)?);
                    let annotations = block
                        .get("annotations")
                        .objects()
                        .filter(|_| has_annotations);
                    parts.extend(
                        annotations
                            .unwrap_or_default()
                            .iter()
                            .map(|&each| blocks::read_annotation(cx, each)),
                    );
                    Ok(())
                })?;
                parts[start].kept.set(cx.arena, "is_list", true);
            }
            _ => return Err(expect::mismatch_at(item, "content", "a string or an array")),
        }
        cx.as_one_item(&mut parts[start..], item);
        Ok(())
    }

    /// `None` for an item that has no counterpart.
    fn of_model(&mut self, kind: &str, item: Node<'a>) -> Option<()> {
        let (cx, parts) = (&mut *self.cx, &mut self.turns.parts);
        match kind {
            "reasoning" => return self.reasoning(item),
            "function_call" => parts.push(cx.spelled_call(
                item.get("call_id"),
                item.get("name"),
                item.get("arguments"),
                item,
            )),
            "custom_tool_call" => parts.push(cx.custom_call(
                item.get("call_id"),
                item.get("name"),
                item.get("input").text()?,
                item,
            )),
            "mcp_approval_request" => {
                let id = item.get("id").name()?;
                let part =
                    cx.spelled_call(id.into(), item.get("name"), item.get("arguments"), item);
                part.kept.set(cx.arena, "slot", MCP);
                let answer = Node::from(self.decisions.get(&Some(id)).copied());
                let approval = Approval::of(part.call()?, Decision::of(answer.get("approve")));
                let approval = Approval {
                    reason: answer.get("reason").text(),
                    ..approval
                };
                parts.extend([part, cx.part(Body::Approval(approval), Node::Absent)]);
            }
            "mcp_call" => {
                let call = cx
                    .calls
                    .answer(item.get("approval_request_id").name()?.into(), Node::Absent)?;
                let outcome =
                    Outcome::of(item.get("error").or(item.get("output")), item.has("error"));
                let part = cx.result(call, outcome, item);
                part.kept.set(cx.arena, "slot", MCP);
                parts.push(part);
            }
            _ => return None,
        }
        Some(())
    }

    /// A part for each of its texts, or one that is empty. The first has the encrypted content as its signature.
    fn reasoning(&mut self, item: Node<'a>) -> Option<()> {
        let (cx, parts) = (&*self.cx, &mut self.turns.parts);
        let blocks = |slot: &'static str| {
            item.get(slot)
                .items()
                .iter()
                .map(move |&block| (slot, block))
        };
        let all = || blocks("summary").chain(blocks("content"));
        all()
            .all(|(_, block)| block.get("text").text().is_some())
            .then_some(())?;
        let (start, mut signature) = (parts.len(), item.get("encrypted_content").text());
        for (slot, block) in all().chain(all().next().is_none().then_some(("none", Node::Absent))) {
            let body = Body::Reasoning {
                text: block.get("text").text().unwrap_or_default(),
                signature: signature.take(),
            };
            parts.push(cx.hinted(body, block, "slot", slot));
        }
        cx.as_one_item(&mut parts[start..], item);
        Some(())
    }

    fn output(&mut self, item: Node<'a>) {
        let call = self.cx.calls.answer(item.get("call_id"), Node::Absent);
        self.turn(
            if call.is_none() && self.is_continued {
                Role::User
            } else {
                Role::Tool
            },
            call.is_some() || !self.is_continued,
        );
        let (cx, output) = (&*self.cx, item.get("output"));
        self.turns.parts.push(
            match (
                call,
                output
                    .objects()
                    .filter(|all| all.iter().all(|block| block.has("type"))),
            ) {
                (None, _) => output.text().map_or_else(
                    || cx.opaque(NAME, item),
                    |text| cx.hinted(Body::Text(text), item, "slot", "output"),
                ),
                (Some(call), Some(all)) => {
                    let read = |&block: &Node<'a>| {
                        blocks::read(cx, block).unwrap_or_else(|| cx.opaque(NAME, block))
                    };
                    cx.result(
                        call,
                        Outcome::of_items(cx.arena.collect(all.iter().map(read)), false),
                        item,
                    )
                }
                (Some(call), None) => {
                    let part = cx.result(call, Outcome::of(output, false), item);
                    part.kept
                        .set(cx.arena, "as", output.text().is_none().then_some("json"));
                    part
                }
            },
        );
    }
}

fn unknown_block<'a>(cx: &Reading<'a>, block: Node<'a>) -> Result<Part<'a>> {
    if anthropic::is_own_block(block) || openai::is_own_block(block) {
        return Err(expect::wrong_format("this is a block of another API"));
    }
    chat::refuse_dialect(block).map(|()| {
        cx.hinted(
            Body::Opaque {
                provider: NAME.into(),
                raw: block,
            },
            Node::Absent,
            "is_block",
            true,
        )
    })
}
