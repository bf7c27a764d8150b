//! How each call of a conversation ended.

use super::{Conversation, Message};
use crate::json::Str;
use crate::memory::{self, Allocated};
use crate::schema::Kind;
use hashbrown::HashMap;

pub struct Call<'a> {
    id: Str<'a>,
    pub tool: Str<'a>,
    /// The message with its last final result, or else its own.
    pub message: &'a Message,
    /// Of that result. `None` if it has none.
    pub is_error: Option<bool>,
}

/// In the order of the calls.
pub fn calls_of(conversation: &Conversation) -> Allocated<Vec<Call<'_>>> {
    let mut calls = Vec::new();
    let mut results = HashMap::with_hasher(foldhash::fast::RandomState::default());
    for message in conversation.messages.iter() {
        for entry in message.part_entries() {
            let json = || message.part_fields(entry).json();
            if entry.kind == Kind::ToolCallPart {
                let (id, tool) = (entry.call_id.of(json()), entry.tool_name(json()));
                memory::push(
                    &mut calls,
                    Call {
                        id,
                        tool,
                        message,
                        is_error: None,
                    },
                )?;
            } else if entry.kind == Kind::ToolResultPart && !entry.is_preliminary {
                results.try_reserve(1)?;
                results.insert(entry.call_id.of(json()), (message, entry.is_error));
            }
        }
    }
    for call in &mut calls {
        if let Some(&(message, is_error)) = results.get(&call.id) {
            (call.message, call.is_error) = (message, Some(is_error));
        }
    }
    Ok(calls)
}
