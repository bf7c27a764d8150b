//! A hash of what a conversation says, which is the same in every format that can hold it.
//!
//! ```text
//! openai      assistant [call a, call b]   tool [result a]   tool [result b: "{\"n\": 1}"]
//! vercel      assistant [call x, result x, call y, result y: {"n":1}]
//! hashed      call, call, then the results of the first call, and those of the second
//! ```
//!
//! Left out are ids, metadata, options, statuses, signatures, error flags, and where messages begin.

use super::transcript::{Arguments, Body, Content, Outcome, Part, Role, open};
use crate::error::Result;
use crate::json::tree::{Arena, Map, Node, Numbers, Style, Text, must, print};
use crate::model::Conversation;
use blake2b_simd::{Params, State};

pub type Digest = [u8; 16];

pub fn content_digest(arena: &mut Arena, conversation: &Conversation) -> Result<Digest> {
    arena.run(|arena| {
        let transcript = open::open(arena, conversation, open::NO_HINTS)?;
        let state = Params::new().hash_length(size_of::<Digest>()).to_state();
        let (mut hasher, mut calls, mut answers) =
            (Hasher { arena, state }, Map::default(), arena.pile());
        for message in transcript.messages {
            for part in message.parts {
                match part.body {
                    Body::Call(call) => _ = calls.insert(call.id, calls.len()),
                    Body::Result(Outcome { call_id, .. }) => answers.push((call_id, part)),
                    Body::Approval(approval) => answers.push((approval.call_id, part)),
                    _ => {}
                }
                if !matches!(part.body, Body::Result(_) | Body::Approval(_)) {
                    hasher.part(message.role, part);
                }
            }
        }
        answers.sort_unstable_by_key(|(id, part)| (calls[id], part.at.message, part.at.part));
        for (id, part) in answers.iter() {
            hasher.add("of call", [arena.number(calls[id] as i64)]);
            hasher.part(Role::Tool, part);
        }
        Ok(hasher
            .state
            .finalize()
            .as_bytes()
            .try_into()
            .expect("it has that length"))
    })
}

struct Hasher<'a> {
    arena: &'a Arena,
    state: State,
}

impl<'a> Hasher<'a> {
    /// Each value goes in as JSON, so no two sequences give the same bytes.
    fn add<const N: usize>(&mut self, label: &str, values: [Node<'a>; N]) {
        let style = Style {
            numbers: Numbers::Literal,
            is_sorted: true,
            ..Style::COMPACT
        };
        self.state.update(label.as_bytes());
        self.arena.with_scratch(|json| {
            must(print(
                self.arena.list(values.map(|value| value.or(Node::Null))),
                style,
                json,
            ));
            self.state.update(json);
        });
    }

    /// A provider takes an output as text, so JSON counts the same as a value and spelled out.
    fn parsed(&self, text: Text<'a>) -> Node<'a> {
        match self.arena.parse_inside(text) {
            Node::Absent | Node::Text(_) => text.into(),
            value => value,
        }
    }

    fn output(&mut self, given: Node<'a>) {
        let mut output = given.text().map_or(given, |text| self.parsed(text));
        // Gemini takes only an object, so it has any other output in one.
        if let [only] = output.members()
            && matches!(only.key.body(), "output" | "error")
        {
            output = only
                .value
                .text()
                .map_or(only.value, |text| self.parsed(text));
        }
        if output != "".into() {
            self.add("output", [output]);
        }
    }

    fn part(&mut self, role: Role, part: &Part<'a>) {
        let (who, kind) = (role.name(), part.body.kind().into());
        match part.body {
            Body::Text(text) if text.is_empty() => {}
            Body::Text(text) if role == Role::Tool => self.output(text.into()),
            Body::Text(text) | Body::Reasoning { text, .. } => self.add(who, [kind, text.into()]),
            Body::Redacted(base64) => self.add(
                who,
                [kind, Node::from(base64).or(part.kept.wire.get("data"))],
            ),
            Body::File(file) => match file.content {
                Content::Uri(content) | Content::Base64(content) => {
                    self.add(who, ["file".into(), content.into()])
                }
                Content::Reference { namespace, id } => {
                    self.add(who, ["file".into(), namespace.into(), id.into()])
                }
            },
            Body::Source(source) => self.add(who, [kind, source.uri.or(source.title).into()]),
            Body::Call(call) => {
                let arguments = match call.arguments {
                    Arguments::Whole(arguments) => arguments,
                    Arguments::Raw(text) => self.parsed(text),
                };
                self.add(who, [kind, call.name.into(), arguments]);
            }
            Body::Result(Outcome {
                items: Some(items), ..
            }) => items.iter().for_each(|item| self.part(role, item)),
            Body::Result(Outcome { output, .. }) => self.output(output),
            Body::Approval(approval) => self.add(who, [kind, approval.decision.name().into()]),
            Body::Opaque { .. } | Body::Other { .. } => {
                self.add(who, [part.unknown_fields(self.arena)])
            }
        }
    }
}
