//! The conventional `metadata`, from the names that providers and logs give these things.

use super::Reading;
use crate::formats::time;
use crate::formats::transcript::{Message, Role};
use crate::json::tree::{Arena, Node, object};

/// The keys that an import fills.
pub const KEYS: [&str; 6] = [
    "title",
    "createdAt",
    "updatedAt",
    "model",
    "usage",
    "finishReason",
];

fn first_time<'a>(arena: &'a Arena, source: Node<'a>, keys: &[&str]) -> Node<'a> {
    keys.iter()
        .find_map(|key| time::of(arena, source.get(key)))
        .into()
}

fn created<'a>(arena: &'a Arena, source: Node<'a>) -> Node<'a> {
    first_time(
        arena,
        source,
        &["created_at", "createdAt", "created", "timestamp"],
    )
}

pub fn of_conversation<'a>(arena: &'a Arena, record: Node<'a>) -> Node<'a> {
    object!(arena,
        "title": record.get("title").text(),
        "createdAt": created(arena, record),
        "updatedAt": first_time(arena, record, &["updated_at", "updatedAt"]),
    )
}

/// What a message, or the reply around it, says of it.
#[inline]
pub fn of_message<'a>(arena: &'a Arena, source: Node<'a>) -> Node<'a> {
    match source.members().len() {
        ..=2 => Node::Absent,
        _ => of_reply(arena, source),
    }
}

/// The same for an object that need not have a role and content.
pub fn of_reply<'a>(arena: &'a Arena, source: Node<'a>) -> Node<'a> {
    object!(arena,
        "createdAt": created(arena, source),
        "model": source.get("model").filled(),
        "usage": usage(arena, source.get("usage")),
        "finishReason": source.get("finish_reason").or(source.get("stop_reason")).filled(),
    )
}

/// Gives a record's `model` to each reply that names none, and its `usage` to the last.
pub fn share_out<'a>(cx: &mut Reading<'a>, record: Node<'a>) {
    let arena = cx.arena;
    let (model, mut usage) = (
        record.get("model").filled(),
        usage(arena, record.get("usage")),
    );
    if model.is_none() && usage.is_absent() {
        return;
    }
    // A total beside the replies' own counts would be counted twice.
    if cx
        .messages()
        .iter()
        .any(|message| message.metadata.has("usage"))
    {
        usage = Node::Absent;
    }
    for reply in cx
        .messages()
        .iter_mut()
        .rev()
        .filter(|message| message.role == Role::Assistant)
    {
        let shared = object!(arena, "model": model, "usage": std::mem::take(&mut usage));
        reply.metadata = arena.updated(shared, reply.metadata.members());
    }
}

/// Leaves a response's usage on its last message alone, where a log has a line for each of its blocks.
pub fn count_once<'a>(arena: &'a Arena, messages: &mut [Message<'a>]) {
    let mut later = None;
    for message in messages
        .iter_mut()
        .rev()
        .filter(|message| message.metadata.has("usage"))
    {
        let input = message.metadata.get("usage").get("inputTokens");
        let response = message.kept.source.get("id").name().map(|id| (id, input));
        if response.is_some() && response == later {
            message.metadata = arena.with(message.metadata, "usage", Node::Absent);
        }
        later = response;
    }
}

const CACHED: &[&str] = &[
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "cache_read_tokens",
    "cachedContentTokenCount",
    "cached_content_token_count",
];
const REASONING: &[&str] = &[
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "output_token_details.reasoning",
    "output_reasoning_tokens",
];

/// `outputTokens` counts reasoning too, and `inputTokens` counts cached tokens too, as OpenAI does and Anthropic does not.
fn usage<'a>(arena: &'a Arena, given: Node<'a>) -> Node<'a> {
    if !given.is_object() {
        return Node::Absent;
    }
    let first = |keys: &[&str]| {
        keys.iter()
            .find_map(|path| path.split('.').fold(given, Node::get).integer())
    };
    let sum =
        |a: Option<i64>, b: Option<i64>| a.map(|a| a.saturating_add(b.unwrap_or_default())).or(b);
    let (read, written) = (
        first(&["cache_read_input_tokens"]),
        first(&["cache_creation_input_tokens"]),
    );
    let fresh = first(&["input_tokens"]).and_then(|fresh| sum(sum(Some(fresh), read), written));
    // Gemini counts thoughts, and the prompts of its own tools, apart.
    let thoughts = first(&["thoughtsTokenCount", "thoughts_token_count"]);
    let prompt = sum(
        first(&["promptTokenCount", "prompt_token_count"]),
        first(&["toolUsePromptTokenCount", "tool_use_prompt_token_count"]),
    );
    let output = sum(
        first(&["candidatesTokenCount", "candidates_token_count"]),
        thoughts,
    );
    let number = |count: Option<i64>| count.map(|count| arena.number(count));
    object!(arena,
        "inputTokens": number(first(&["prompt_tokens"]).or(fresh).or(prompt)),
        "outputTokens": number(first(&["completion_tokens", "output_tokens"]).or(output)),
        "cachedInputTokens": number(first(CACHED).or(read)),
        "cacheWriteTokens": number(written.or(first(&["cache_write_tokens", "input_token_details.cache_creation"]))),
        "reasoningTokens": number(first(REASONING).or(thoughts)),
    ).unless_empty()
}
