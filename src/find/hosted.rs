//! The tools that a provider runs itself, such as web search or an MCP server's. An import keeps them as opaque parts.
//!
//! ```text
//! {"type":"server_tool_use","id":"s1","name":"web_search","input":{…}}
//! {"type":"web_search_tool_result","tool_use_id":"s1","content":{"type":"web_search_tool_result_error"}}
//! {"type":"mcp_call","name":"lookup","arguments":"{…}","error":"No such train"}
//! ```

use crate::json::{Type, Value};
use crate::memory::{self, Allocated};
use crate::model::{Conversation, Fields, Message};
use crate::schema::Kind;
use hashbrown::HashSet;

/// The members that hold what such a tool was given, and what it gave.
pub const SAID: [&str; 12] = [
    "input",
    "arguments",
    "action",
    "queries",
    "code",
    "executableCode",
    "output",
    "outputs",
    "content",
    "results",
    "error",
    "codeExecutionResult",
];

pub struct Call<'a> {
    /// As JSON spells it, without the quotes.
    pub tool: &'a [u8],
    pub has_failed: bool,
}

/// The provider's own block.
pub fn block_of(part: Fields<'_>) -> Option<Value<'_>> {
    let is_opaque = part.kind() == Kind::UnknownPart && part.string("type")?.body() == b"opaque";
    is_opaque.then(|| part.value().get("raw"))?
}

fn word<'a>(block: Value<'a>, key: &str) -> Option<&'a [u8]> {
    Some(block.get(key)?.as_str()?.body())
}

fn has_failed(block: Value<'_>) -> bool {
    let content = block
        .get("content")
        .and_then(|content| word(content, "type"));
    word(block, "status") == Some(b"failed")
        || block
            .get("error")
            .is_some_and(|error| error.of_type() != Type::Null)
        || block.get("is_error").and_then(Value::as_bool) == Some(true)
        || content.is_some_and(|kind| kind.ends_with(b"_error"))
}

pub fn calls_of(conversation: &Conversation) -> Allocated<Vec<Call<'_>>> {
    let blocks = || {
        conversation
            .messages
            .iter()
            .flat_map(Message::parts)
            .filter_map(block_of)
    };
    let mut failed = HashSet::with_hasher(foldhash::fast::RandomState::default());
    for id in blocks()
        .filter(|&block| has_failed(block))
        .filter_map(|block| word(block, "tool_use_id"))
    {
        failed.try_reserve(1)?;
        failed.insert(id);
    }
    memory::collect(blocks().filter_map(|block| {
        let kind = word(block, "type")?;
        let kind = kind
            .strip_suffix(b"_call")
            .or_else(|| kind.strip_suffix(b"_tool_use"))?;
        Some(Call {
            tool: word(block, "name").unwrap_or(kind),
            has_failed: has_failed(block)
                || word(block, "id").is_some_and(|id| failed.contains(id)),
        })
    }))
}
