//! The last steps that the writers of chats share.

use super::{Tools, Writing};
use crate::formats::defect::Defect;
use crate::formats::reading::chat::{HAS_TITLE, IS_ONE, IS_PROMPT};
use crate::formats::reading::{is_content_id, metadata};
use crate::formats::transcript::{At, Message, Role};
use crate::json::tree::{Member, Node, Text, object};

impl<'a> Writing<'a> {
    /// The hint `as` of a conversation that was read from one reply, for as long as it is just that.
    /// Any other is written as a request.
    pub fn reply_shape(&self) -> Option<&'a str> {
        let (messages, count) = (
            self.transcript.messages,
            self.transcript.kept.get("count").integer().unwrap_or(1),
        );
        let is_alone = messages.len() as i64 == count
            && messages
                .iter()
                .all(|each| each.kept.is_own() && !each.kept.is(IS_PROMPT));
        Some(self.transcript.kept.word("as")).filter(|shape| is_alone && !shape.is_empty())
    }

    /// A written message without half a surrogate pair, which no UTF-8 can hold.
    #[inline]
    pub fn encodable(&mut self, message: &Message<'a>, written: Node<'a>) -> Node<'a> {
        if self.transcript.may_have_surrogate
            && written.has_surrogate()
            && self.may_mend(message.at, Defect::Surrogate)
        {
            self.lose(message.at, "a lone surrogate, so each becomes U+FFFD");
            return self.arena.without_surrogates(written);
        }
        written
    }

    /// The key of the record's list of messages.
    pub fn list_key(&self, usual: &'static str) -> Text<'a> {
        let key = self
            .transcript
            .kept
            .get("key")
            .filled()
            .filter(|_| !self.transcript.kept.hints().has("as"));
        key.unwrap_or(usual.into())
    }

    /// The id of a conversation that came from elsewhere, unless that only follows from its content.
    pub fn foreign_id(&self) -> Option<Text<'a>> {
        Some(self.transcript.id).filter(|&id| {
            !self.transcript.kept.is_own()
                && !self.is_learning()
                && !is_content_id(id)
                && !id.has_surrogate()
        })
    }

    /// A reply with whatever stood beside these `fields`.
    pub fn reply(&mut self, fields: Node<'a>) -> Node<'a> {
        self.report_head(&Tools::none(self.arena), false);
        self.settle(&self.transcript.kept, At::ROOT, fields)
    }

    /// A request with whatever stood beside its messages. `tools` are written from those `defined`.
    pub fn request(&mut self, fields: Node<'a>, tools: Node<'a>, defined: &Tools<'a>) -> Node<'a> {
        let (arena, transcript) = (self.arena, self.transcript);
        let kept = &transcript.kept;
        let title = transcript
            .metadata
            .get("title")
            .text()
            .filter(|_| kept.is(HAS_TITLE));
        self.report_head(defined, title.is_some());
        let tools = if transcript.may_have_surrogate {
            arena.without_surrogates(tools)
        } else {
            tools
        };
        let request = arena.with(
            arena.updated(object!(arena, "title": title), fields.members()),
            "tools",
            tools.unless_empty(),
        );
        if kept.hints().has("as") {
            self.lose_own_fields(At::ROOT, self.options.format, kept.hints(), &[]);
            return request;
        }
        match self.settle(kept, At::ROOT, request) {
            Node::Object(
                [
                    Member {
                        value: Node::List([only]),
                        ..
                    },
                ],
            ) if kept.is(IS_ONE) => *only,
            request => request,
        }
    }

    pub fn report_head(&mut self, defined: &Tools<'a>, has_title: bool) {
        let (kept, metadata) = (&self.transcript.kept, self.transcript.metadata);
        let is_copied = |key: &str| metadata::KEYS.contains(&key) && (has_title || key != "title");
        let is_copy = kept.is_own()
            && metadata
                .members()
                .iter()
                .all(|member| is_copied(member.key.body()));
        let held = [
            "schemaVersion",
            "messages",
            if is_copy { "metadata" } else { "" },
        ];
        self.lose_rest_but(kept, At::ROOT, &held, &defined.mapped);
    }
}

/// Whether a message is the one that a record's `system` became.
pub fn is_prompt(message: &Message<'_>) -> bool {
    message.role == Role::System && message.kept.is(IS_PROMPT)
}
