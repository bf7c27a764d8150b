//! A record's list of messages, and what stands beside it.

use super::chat::{HAS_TITLE, IS_ONE};
use super::expect::{self, mismatch, mismatch_at, wrong_format};
use super::{Head, Reading, metadata, own_id};
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::recognise::is_message;
use crate::json::tree::{Arena, Node, object};

pub struct Listed<'a> {
    /// With a bare list, or one message, put under the first key.
    pub record: Node<'a>,
    pub items: Node<'a>,
    pub kept: Kept<'a>,
    key: &'static str,
    given: Node<'a>,
}

impl<'a> Listed<'a> {
    /// The list under the first of `keys` that the record has, which may be JSON text. The hint `key`
    /// names any but the first.
    pub fn of(arena: &'a Arena, given: Node<'a>, keys: &[&'static str]) -> Result<Self> {
        let first = keys[0];
        let (record, is_bare) = match given {
            Node::List(_) => (object!(arena, first: given), true),
            Node::Object(_) if is_message(given) => {
                (object!(arena, first: arena.list([given])), true)
            }
            Node::Object(_) => (given, false),
            _ => return Err(mismatch("an object or an array", given)),
        };
        let key = keys
            .iter()
            .copied()
            .find(|key| record.has(key))
            .unwrap_or(first);
        let items = record
            .get(key)
            .text()
            .map_or(record.get(key), |json| arena.parse_inside(json));
        if !matches!(items, Node::List(_)) {
            return Err(mismatch_at(record, key, "an array"));
        }
        if is_bare {
            refuse_several_conversations(items.items())?;
        }
        let kept = Kept::read_from(record);
        kept.set(arena, IS_ONE, is_message(given).then_some(true));
        if key != first {
            kept.set(arena, "key", key);
        }
        Ok(Self {
            record,
            items,
            kept,
            key,
            given,
        })
    }

    pub fn each(&self, mut read: impl FnMut(Node<'a>) -> Result<()>) -> Result<()> {
        match self.given {
            Node::List(_) => expect::each(self.items, "", read),
            one if is_message(one) => read(one),
            _ => expect::each(self.items, "", read)
                .map_err(|error| error.within(&format!(".{}", self.key))),
        }
    }

    /// `prompt` is the key of what became the system message.
    pub fn head(self, cx: &mut Reading<'a>, prompt: &str) -> Head<'a> {
        let (
            arena,
            Self {
                record, kept, key, ..
            },
        ) = (cx.arena, self);
        cx.mark_if_added();
        metadata::share_out(cx, record);
        if record.get("title").text().is_some() {
            kept.set(arena, HAS_TITLE, true);
        }
        let beside = || arena.filtered(record, |member| member.key != key && member.key != prompt);
        Head {
            id: own_id(record.get("id")),
            whole: record,
            metadata: metadata::of_conversation(arena, record),
            work: Node::Absent,
            kept,
            beside: cx.is_adding().then(beside).into(),
        }
    }
}

/// A log of many chats, a message a line, is no conversation.
fn refuse_several_conversations(messages: &[Node<'_>]) -> Result<()> {
    for key in [
        "conversation_id",
        "conversationId",
        "session_id",
        "sessionId",
        "thread_id",
        "chat_id",
    ] {
        let is_chat = |message: &&Node<'_>| message.has("role");
        let mut ids = messages
            .iter()
            .take_while(is_chat)
            .map(|message| message.get(key))
            .filter(|id| !id.is_nothing());
        if ids.next().is_some_and(|first| ids.any(|id| id != first)) {
            return Err(wrong_format(&format!(
                "these messages differ in \"{key}\": group them into one record for each"
            )));
        }
    }
    Ok(())
}
