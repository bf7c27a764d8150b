//! From a transcript that was read to the JSON of a snapshot, with its hints packed.
//!
//! Members are given in wire order, which spares the loader a second pass. It would take any order.

use super::open::IS_PACKED;
use super::*;
use crate::formats::hints::echo::Finder;
use crate::formats::hints::{KEEPS_KEY, SIGNS, VERSION, VERSION_KEY, guard, pack};
use crate::json::tree::{Member, object, text};

pub struct Sealer<'a> {
    pub arena: &'a Arena,
    /// The extension field for the hints.
    pub key: &'static str,
}

impl<'a> Sealer<'a> {
    pub fn conversation(&self, transcript: &'a Transcript<'a>) -> Node<'a> {
        let Self { arena, key } = *self;
        let hints = transcript.kept.hints().unless_empty();
        let hints = pack::packed_hints(arena, hints, &mut Finder::new(arena, transcript.messages));
        let work = arena.mapped(transcript.work, |_, value| pack::packed(arena, value));
        let mut extensions = arena.updated(object!(arena, key: hints), work.members());
        // They are one tree together. The hints, which only we read, give way first.
        for field in [self.key, ARTIFACTS, RUNS] {
            if extensions.has(field) && !pack::fits(extensions) {
                extensions = arena.with(
                    extensions,
                    field,
                    pack::collapsed(arena, extensions.get(field)),
                );
            }
        }
        if !hints.is_absent() {
            extensions = arena.with(
                extensions,
                self.key,
                self.versioned(extensions.get(self.key), None),
            );
        }
        let messages = (0..transcript.messages.len())
            .map(|index| self.message(&transcript.messages[..=index]));
        let fields = [
            Member::new("schemaVersion", arena.number(crate::schema::VERSION.into())),
            Member::new("id", transcript.id),
            Member::new("metadata", transcript.metadata.unless_empty()),
            Member::new("messages", arena.list(messages)),
        ];
        arena.updated(extensions, &fields)
    }

    fn versioned(&self, hints: Node<'a>, keeps: Option<Text<'a>>) -> Node<'a> {
        const { assert!(VERSION == 2) };
        let beside = [
            Member::new(VERSION_KEY, Node::Number("2")),
            Member::new(KEEPS_KEY, keeps),
        ];
        self.arena.updated(hints, &beside)
    }

    /// The last of these. What a tool says may repeat its call, which is in the one before.
    pub fn message(&self, messages: &'a [Message<'a>]) -> Node<'a> {
        let message = &messages[messages.len() - 1];
        let near = messages
            .len()
            .saturating_sub(if message.role == Role::Tool { 2 } else { 1 });
        let Self { arena, key } = *self;
        let echoes = &mut Finder::new(arena, &messages[near..]);
        let parts = arena.list(message.parts.iter().map(|part| self.part(part, echoes)));
        echoes.subject = message
            .parts
            .iter()
            .find(|part| matches!(part.body, Body::Text(_)));
        let hints = self.packed_hints(&message.kept, echoes);
        object!(arena,
            key: self.versioned(hints, message.keeps.get().names(arena)),
            "id": message.id,
            "role": message.role.name(),
            "status": message.status,
            "metadata": message.metadata.unless_empty(),
            "parts": parts,
        )
    }

    #[inline]
    fn packed_hints(&self, kept: &Kept<'a>, echoes: &mut Finder<'a>) -> Node<'a> {
        match kept.hints() {
            Node::Absent | Node::Object([]) => Node::Absent,
            hints => pack::packed_hints(self.arena, hints, echoes),
        }
    }

    /// Packs the content of a part, and notes it if that changed anything.
    fn packed(&self, part: &Part<'a>, content: Node<'a>) -> Node<'a> {
        let packed = pack::packed(self.arena, content);
        if packed != content {
            part.kept.set(self.arena, IS_PACKED, true);
        }
        packed
    }

    fn part(&self, part: &'a Part<'a>, echoes: &mut Finder<'a>) -> Node<'a> {
        let Self { arena, key } = *self;
        let content = match part.body {
            Body::Result(Outcome {
                items: Some(items), ..
            }) => {
                let items = items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.item(item, index));
                self.packed(part, arena.list(items))
            }
            Body::Result(Outcome {
                output: content, ..
            })
            | Body::Opaque { raw: content, .. } => self.packed(part, content),
            Body::Other { data, .. } => pack::packed(arena, data),
            _ => Node::Absent,
        };
        if let Body::Reasoning {
            text,
            signature: Some(_),
        } = part.body
        {
            part.kept.set(arena, SIGNS, guard::of(arena, text.into()));
        }
        echoes.subject = Some(part);
        let hints = self.packed_hints(&part.kept, echoes);
        macro_rules! part {
            ($($key:tt: $value:expr),* $(,)?) => {
                object!(arena, key: hints, "id": part.id, "type": part.body.kind(), $($key: $value),*)
            };
        }
        match part.body {
            Body::Text(text) => part!("text": text),
            Body::Reasoning { text, signature } => part!("text": text, "signature": signature),
            Body::Redacted(base64) => {
                part!("data": self.data(Content::Base64(base64.unwrap_or_default())))
            }
            Body::File(file) => part!(
                "uri": file.uri(),
                "mimeType": file.media_type,
                "name": file.name,
                "data": file.uri().is_none().then(|| self.data(file.content)),
            ),
            Body::Source(source) => part!(
                "uri": source.uri,
                "sourceId": source.id,
                "mediaType": source.uri.is_none().then_some(media::UNKNOWN_TYPE),
                "title": source.title,
            ),
            Body::Call(Call {
                id,
                name,
                arguments,
            }) => match arguments {
                Arguments::Whole(arguments) => {
                    part!("callId": id, "name": name, "arguments": arguments)
                }
                Arguments::Raw(raw) => {
                    part!("callId": id, "name": name, "arguments": Node::EMPTY_OBJECT, INPUT_PENDING: true, RAW_INPUT: raw)
                }
            },
            Body::Result(result) => part!(
                           "callId": result.call_id,
                           "output": content,
                           "isError": result.is_error,
                           "toolName": result.tool_name,
            "preliminary": result.is_preliminary.then_some(true),
                           // A data URL has become a data object.
                           "outputKind": result.kind.filter(|_| result.output.text().is_none() || content.text().is_some()),
                           "executionDeniedReason": result.denial,
                       ),
            Body::Approval(approval) => {
                let fields = part!("callId": approval.call_id, "status": approval.decision.name(), "approvalId": approval.id, "toolName": approval.tool_name);
                arena.updated(object!(arena, "reason": approval.reason), fields.members())
            }
            Body::Opaque { provider, .. } => {
                self.as_one_tree(part!("provider": provider, "raw": content), "raw")
            }
            Body::Other { .. } => self.as_one_tree(part!("data": content), "data"),
        }
    }

    /// An unknown part is one tree, hints and all.
    fn as_one_tree(&self, mut part: Node<'a>, content: &'static str) -> Node<'a> {
        let arena = self.arena;
        if !pack::fits(part) {
            let hints = pack::collapsed(arena, arena.with(part.get(self.key), IS_PACKED, true));
            part = arena.with(part, self.key, hints);
        }
        if !pack::fits(part) {
            part = arena.with(part, content, pack::collapsed(arena, part.get(content)));
        }
        part
    }

    fn data(&self, content: Content<'a>) -> Node<'a> {
        match content {
            Content::Uri(url) => object!(self.arena, "kind": "url", "url": url),
            Content::Base64(base64) => object!(self.arena, "kind": "bytes", "base64": base64),
            Content::Reference { namespace, id } => {
                object!(self.arena, "kind": "provider_reference", "namespace": namespace, "id": id)
            }
        }
    }

    /// An item of a result's content: a text, a file or an opaque one.
    fn item(&self, item: &Part<'a>, index: usize) -> Node<'a> {
        let Self { arena, key } = *self;
        let fields = match item.body {
            Body::Text(text) => object!(arena, "text": text),
            Body::File(file) => {
                object!(arena, "mediaType": file.media_type, "filename": file.name, "data": self.data(file.content))
            }
            Body::Opaque { provider, raw } => object!(arena, "provider": provider, "raw": raw),
            _ => Node::Absent,
        };
        let start = object!(arena,
            "id": text!(arena, "tool-output-{index}"),
            "type": item.body.kind(),
            key: item.kept.hints().unless_empty(),
        );
        arena.updated(start, fields.members())
    }
}
