//! Messages as turns.

use super::KEYS;
use crate::formats::arguments::{self, SPACED};
use crate::formats::hints::residue;
use crate::formats::openai;
use crate::formats::transcript::{Arguments, Body, Call, Message, Part, Role};
use crate::formats::writing::Writing;
use crate::formats::writing::arrange::{Arranged, Turn, arrange};
use crate::formats::writing::chat::is_prompt;
use crate::formats::writing::files::{Sendable, sendable};
use crate::formats::writing::outputs::{self, Said};
use crate::json::tree::{Node, Pile, Text, object, text};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let arena = cx.arena;
    cx.options.is_verbatim = true;
    let Arranged { turns, tools, .. } = arrange(cx);
    let (mut writer, mut system) = (
        Writer {
            cx,
            turns: arena.pile_for(turns.len()),
        },
        None,
    );
    for run in turns.chunk_by(|_, next| next.is_gathered) {
        match run[0].parts[..] {
            [
                &Part {
                    body: Body::Text(text),
                    ..
                },
            ] if is_prompt(run[0].message) && writer.turns.is_empty() && system.is_none() => {
                system = Some(text)
            }
            _ if run[0].are_results => writer.results(run),
            _ => writer.turn(&run[0]),
        }
    }
    let turns = Node::from(writer.turns);
    let defined = arena.list(
        tools
            .listed
            .iter()
            .map(|tool| openai::function_definition(arena, tool)),
    );
    let defined = (!defined.is_empty()).then(|| arena.json_text(defined, SPACED));
    let (id, key) = (cx.foreign_id(), cx.list_key(KEYS[0]));
    let system_key = if cx.transcript.kept.is("has_prompt_key") {
        "system_prompt"
    } else {
        "system"
    };
    cx.request(
        object!(arena, "id": id, system_key: system, key: turns),
        defined.into(),
        &tools,
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    turns: Pile<'a, Node<'a>>,
}

impl<'a> Writer<'a, '_> {
    /// `is_its_own` says whether this is the kind of turn that the message was read from.
    fn add(
        &mut self,
        message: &Message<'a>,
        from: &'static str,
        value: Node<'a>,
        is_its_own: bool,
    ) {
        let mut turn = object!(self.cx.arena, "from": from, "value": value);
        if is_its_own && self.cx.takes_residue(message) {
            turn = self.cx.settle(&message.kept, message.at, turn);
        }
        self.turns.push(self.cx.encodable(message, turn));
    }

    fn turn(&mut self, turn: &Turn<'a>) {
        let (arena, message) = (self.cx.arena, turn.message);
        let (mut texts, mut calls, mut thought) = (arena.pile(), arena.pile(), Text::default());
        for &part in turn.parts.iter() {
            match part.body {
                Body::Call(Call {
                    arguments: Arguments::Raw(raw),
                    ..
                }) if part.kept.is("is_unparsed") => calls.push(raw.into()),
                Body::Call(call) => {
                    self.cx.lose_rest(&part.kept, part.at, &arguments::HELD);
                    let arguments = if self.cx.is_own(part) {
                        self.cx.spelled_arguments(part, &call)
                    } else {
                        self.cx.value_arguments(part, &call)
                    };
                    let written = object!(arena, "name": call.name, "arguments": arguments);
                    self.cx.settle(&part.kept, part.at, written);
                    // Its keys must come in one order while the writer learns and afterwards, since it becomes text.
                    calls.push(
                        residue::restored(arena, written, part.kept.hints()).unwrap_or(written),
                    );
                }
                Body::Reasoning { text, .. } if part.kept.hints().has("slot") => {
                    thought = text!(arena, "<think>{text}</think>")
                }
                _ => match self.words(part) {
                    Some(words) => texts.push(words),
                    None => self.cx.lose_part(part, ""),
                },
            }
        }
        if !texts.is_empty() || turn.parts.is_empty() {
            let value =
                Node::from((!texts.is_empty()).then(|| arena.joined(texts.iter().copied())))
                    .or(Node::Null);
            let from = ["system", "human", "gpt", "observation"][turn.role as usize];
            self.add(message, from, value, calls.is_empty());
        }
        let json = match calls[..] {
            [] => return,
            [Node::Text(raw)] => raw,
            [only] if !message.kept.is("is_list") => arena.json_text(only, SPACED),
            _ => arena.json_text(calls.into(), SPACED),
        };
        self.add(
            message,
            "function_call",
            arena.joined([thought, json]).into(),
            true,
        );
    }

    /// A text, or what a file of text says.
    fn words(&mut self, part: &Part<'a>) -> Option<Text<'a>> {
        let arena = self.cx.arena;
        let words = match part.body {
            Body::Text(text) => text,
            Body::File(file) => match sendable(arena, &file) {
                Sendable::Text(text) => text!(
                    arena,
                    "\\n[file: {}]\\n{text}\\n",
                    file.name.unwrap_or(file.type_or_guess())
                ),
                _ => return None,
            },
            _ => return None,
        };
        self.cx.lose_rest_of_content(part, true);
        Some(words)
    }

    fn results(&mut self, run: &[Turn<'a>]) {
        let (arena, message) = (self.cx.arena, run[0].message);
        let mut outputs = arena.pile();
        for (part, result) in run
            .iter()
            .flat_map(|turn| turn.parts.iter())
            .filter_map(|part| Some((part, part.outcome()?)))
        {
            self.cx.lose_rest(&part.kept, part.at, &outputs::HELD);
            outputs.push(match self.cx.said(part, result) {
                Said::Text(_) if message.kept.is("is_list") => result.output,
                Said::Text(text) => text.into(),
                Said::Items(items) => arena
                    .joined(
                        items
                            .iter()
                            .map(|item| self.words(item).unwrap_or_else(|| self.cx.left_out(item))),
                    )
                    .into(),
            });
        }
        let value = match outputs[..] {
            [Node::Text(only)] if !message.kept.is("is_list") => only,
            _ => arena.json_text(outputs.into(), SPACED),
        };
        self.add(
            message,
            "observation",
            value.into(),
            message.role == Role::Tool,
        );
    }
}
