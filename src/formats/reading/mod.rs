//! What the readers share: ids, binding results to calls, errors, and the usual shapes of a chat.

mod calls;
pub mod chat;
pub mod expect;
mod ids;
pub mod list;
pub mod metadata;
pub mod turns;

pub use calls::CallBook;
pub use ids::{Ids, UNSEEN_ID, content_id, is_content_id, own_id};

use super::hints::{IS_DERIVED, Kept};
use super::media;
use super::transcript::{
    Arguments, At, Body, Call, Content, File, FileKind, Message, Outcome, Part, Role, Source,
};
use super::writing::Aliases;
use crate::json::tree::{Arena, Map, Node, Pile, Text, text};
use chat::{IS_PROMPT, IS_REPLY};

/// What a reader makes of all but the messages.
#[derive(Default)]
pub struct Head<'a> {
    /// The record's own id.
    pub id: Option<Text<'a>>,
    /// The value from which an id follows, if it has none.
    pub whole: Node<'a>,
    pub metadata: Node<'a>,
    pub work: Node<'a>,
    pub kept: Kept<'a>,
    /// An object of what stands beside the messages, for when those are added to another conversation.
    pub beside: Node<'a>,
}

pub struct Reading<'a> {
    pub arena: &'a Arena,
    pub ids: Ids<'a>,
    pub calls: CallBook<'a>,
    messages: Pile<'a, Message<'a>>,
    /// How many of those were there before, if the record is added to a conversation.
    earlier: Option<usize>,
    /// The true names of the tools that were respelled for the provider.
    names: Map<Text<'a>, Text<'a>>,
}

impl<'a> Reading<'a> {
    pub fn new(arena: &'a Arena, earlier: Option<(&'a [Message<'a>], Aliases<'a>)>) -> Self {
        let (earlier, Aliases { ids, names }) = earlier
            .map_or_else(Default::default, |(messages, aliases)| {
                (Some(messages), aliases)
            });
        let mut reading = Self {
            arena,
            ids: Ids::new(arena, "~"),
            calls: CallBook::new(arena),
            messages: arena.pile(),
            earlier: earlier.map(<[_]>::len),
            names,
        };
        for message in earlier.unwrap_or_default() {
            reading.ids.reserve(message.id);
            for part in message.parts {
                reading.ids.reserve(part.id);
                reading.calls.recall(part, &ids);
            }
            reading.messages.push(message.clone());
        }
        for part in earlier
            .unwrap_or_default()
            .iter()
            .flat_map(|message| message.parts)
        {
            reading.calls.recall_result(part);
        }
        reading
    }

    /// All the messages, and the index of the first that was read.
    pub fn finish(self) -> (&'a [Message<'a>], usize) {
        (self.messages.finish(), self.earlier.unwrap_or_default())
    }

    pub fn is_adding(&self) -> bool {
        self.earlier.is_some()
    }

    /// The messages that have been read.
    pub fn messages(&mut self) -> &mut [Message<'a>] {
        &mut self.messages[self.earlier.unwrap_or_default()..]
    }

    pub fn all_messages(&self) -> &[Message<'a>] {
        &self.messages
    }

    /// Adds the system message that stood beside the others.
    pub fn add_prompt(&mut self, text: Text<'a>) -> &mut Message<'a> {
        let (kept, mut parts) = (Kept::read_from(Node::Absent), self.arena.pile_for(1));
        kept.set(self.arena, IS_PROMPT, true);
        parts.push(self.part(Body::Text(text), Node::Absent));
        self.add(
            self.messages.len() - self.earlier.unwrap_or_default() + 1,
            Role::System,
            parts,
            kept,
        )
    }

    /// Adds to the last message the pages that it cites, each a URL and a title, once each.
    pub fn add_sources(&mut self, pages: impl Iterator<Item = (Node<'a>, Node<'a>)>) {
        let (mut seen, mut parts) = (Map::default(), self.arena.pile());
        for (uri, title) in pages
            .filter_map(|(uri, title)| Some((uri.name()?, title.text())))
            .filter(|&(uri, _)| seen.insert(uri, ()).is_none())
        {
            let last = self.messages.last().expect("a message cites them");
            let (id, at, number) = (last.id, last.at, last.parts.len() + parts.len() + 1);
            let part = self.hinted(
                Body::Source(Source {
                    uri: Some(uri),
                    id: None,
                    title,
                }),
                Node::Absent,
                IS_DERIVED,
                true,
            );
            parts.push(Part {
                id: self.ids.take(text!(self.arena, "{id}.{number}")),
                at,
                ..part
            });
        }
        if let Some(last) = self.messages.last_mut().filter(|_| !parts.is_empty()) {
            last.parts = self
                .arena
                .collect(last.parts.iter().chain(parts.iter()).cloned());
        }
    }

    /// Notes that the replies which were read are a provider's own, and not a client's copy of them.
    pub fn mark_replies(&mut self) {
        let arena = self.arena;
        for message in self
            .messages()
            .iter()
            .filter(|message| message.role == Role::Assistant)
        {
            message.kept.set(arena, IS_REPLY, true);
        }
    }

    pub fn mark_if_added(&mut self) {
        if self.is_adding() {
            self.mark_replies();
        }
    }

    /// Notes in a conversation's hints that its record was a reply of this shape, which `said` this of itself.
    pub fn as_reply(&mut self, kept: &Kept<'a>, shape: &'static str, said: Node<'a>) {
        let (arena, metadata) = (self.arena, metadata::of_reply(self.arena, said));
        // A reply that was blocked or cut short has said nothing, and has still cost tokens.
        if self.messages().is_empty() && metadata.has("usage") {
            self.add(
                1,
                Role::Assistant,
                arena.pile(),
                Kept::read_from(Node::Absent),
            );
        }
        let count = self.messages().len() as i64;
        self.mark_replies();
        kept.set(arena, "as", shape);
        kept.set(arena, "count", (count != 1).then(|| arena.number(count)));
        if let Some(last) = self
            .messages()
            .iter_mut()
            .rfind(|message| message.role == Role::Assistant)
        {
            last.metadata = metadata;
        }
    }

    /// The place of the message that is being read.
    #[inline]
    fn at(&self) -> At {
        At::ROOT.down(self.messages.len())
    }

    /// A part of the message that is being read, from this object or string of the source.
    #[inline]
    pub fn part(&self, body: Body<'a>, source: Node<'a>) -> Part<'a> {
        Part {
            id: Text::default(),
            at: self.at(),
            body,
            kept: Kept::read_from(source),
        }
    }

    /// The same with one hint.
    pub fn hinted(
        &self,
        body: Body<'a>,
        source: Node<'a>,
        name: &'static str,
        hint: impl Into<Node<'a>>,
    ) -> Part<'a> {
        let part = self.part(body, source);
        part.kept.set(self.arena, name, hint);
        part
    }

    pub fn opaque(&self, provider: &'static str, raw: Node<'a>) -> Part<'a> {
        let provider = provider.into();
        self.part(Body::Opaque { provider, raw }, Node::Absent)
    }

    /// The same for what is no text, call, result or file.
    pub fn aside(&self, provider: &'static str, raw: Node<'a>) -> Part<'a> {
        let part = self.opaque(provider, raw);
        part.kept.set(self.arena, "slot", "aside");
        part
    }

    /// A call under an id that is unique. Its hint `id` has the source's, if that differs.
    pub fn call(
        &mut self,
        id: Node<'a>,
        name: Node<'a>,
        arguments: Arguments<'a>,
        source: Node<'a>,
    ) -> Part<'a> {
        let name = name.filled().unwrap_or("unnamed".into());
        let name = self.names.get(&name).copied().unwrap_or(name);
        let unique = self.calls.add(id, name, self.messages.len());
        let call = Call {
            id: unique,
            name,
            arguments,
        };
        let part = self.part(Body::Call(call), source);
        if let Some(id) = id.text().filter(|&id| id != unique) {
            part.kept.set(self.arena, "id", id);
        }
        part
    }

    pub fn result(&self, call: Call<'a>, outcome: Outcome<'a>, source: Node<'a>) -> Part<'a> {
        let outcome = Outcome {
            call_id: call.id,
            tool_name: outcome.tool_name.or(Some(call.name)),
            ..outcome
        };
        self.part(Body::Result(outcome), source)
    }

    /// Adds a message that is `m3` for the number 3, and whose parts are `m3.1` and so on.
    pub fn add(
        &mut self,
        number: usize,
        role: Role,
        mut parts: Pile<'a, Part<'a>>,
        kept: Kept<'a>,
    ) -> &mut Message<'a> {
        let (arena, offset) = (self.arena, self.earlier);
        let mut numbered = |stem: &str, mark, number: usize| {
            let id = Text::trusted(arena.written(|out| {
                out.raw(stem.as_bytes())?;
                out.byte(mark)?;
                out.integer(number as i64)
            }));
            offset.map_or(id, |_| self.ids.take(id))
        };
        let id = numbered("", b'm', number + offset.unwrap_or_default());
        for (index, part) in parts.iter_mut().enumerate() {
            part.id = numbered(id.body(), b'.', index + 1);
        }
        self.add_named(id, role, parts, kept)
    }

    /// Adds a message whose ids came from [`Reading::ids`].
    pub fn add_named(
        &mut self,
        id: Text<'a>,
        role: Role,
        parts: Pile<'a, Part<'a>>,
        kept: Kept<'a>,
    ) -> &mut Message<'a> {
        self.messages.push(Message {
            id,
            at: self.at(),
            role,
            status: "complete",
            metadata: Node::Absent,
            parts: parts.finish(),
            kept,
            keeps: Default::default(),
            is_version_1: false,
        });
        self.messages.last_mut().expect("it was just added")
    }

    /// The file at `url`, which for a data URL is its bytes. `None` if that could pass for a URI of ours.
    pub fn file_at(&self, kind: FileKind, url: Text<'a>) -> Option<File<'a>> {
        let inline = media::DataUrl::of(url).and_then(|url| {
            let media_type = Node::from(url.media_type)
                .filled()
                .unwrap_or(media::UNKNOWN_TYPE.into());
            Some((media_type, media::canonical_base64(self.arena, url.base64)?))
        });
        let unknown = (kind != FileKind::Image).then_some(media::UNKNOWN_TYPE.into());
        let file = File {
            kind,
            media_type: inline.map(|(media_type, _)| media_type).or(unknown),
            name: None,
            content: inline.map_or(Content::Uri(url), |(_, base64)| Content::Base64(base64)),
        };
        (!file.is_stand_in() && !url.is_empty()).then_some(file)
    }

    /// The bytes of base64 in any spelling.
    pub fn inline(&self, base64: Node<'a>) -> Option<Content<'a>> {
        media::canonical_base64(self.arena, base64.text()?).map(Content::Base64)
    }

    /// A provider's token as redacted reasoning: decoded if it is plain base64, and else as its own UTF-8.
    pub fn redacted(&self, token: Text<'a>, source: Node<'a>) -> Part<'a> {
        if media::canonical_base64(self.arena, token) == Some(token) {
            return self.part(Body::Redacted(Some(token)), source);
        }
        let base64 = media::encoded(self.arena, token.lossy(self.arena).as_bytes());
        self.hinted(Body::Redacted(Some(base64)), source, "is_text", true)
    }

    /// An id for something that has none, such as `p1.approval`.
    pub fn id_below(&mut self, id: Text<'a>, name: Text<'a>) -> Text<'a> {
        self.ids.take(text!(self.arena, "{id}.{name}"))
    }
}
