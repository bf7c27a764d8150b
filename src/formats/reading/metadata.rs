//! The conventional `metadata`, from the names that providers and logs give these things.

use super::Reading;
use crate::formats::time;
use crate::formats::transcript::Role;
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
    if source.members().len() <= 2 {
        return Node::Absent;
    }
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

/// `inputTokens` counts cached tokens too, as OpenAI does and Anthropic does not.
fn usage<'a>(arena: &'a Arena, given: Node<'a>) -> Node<'a> {
    if !given.is_object() {
        return Node::Absent;
    }
    let count = |key| given.get(key).integer();
    let detail =
        |keys: [&str; 2], key| given.get(keys[0]).or(given.get(keys[1])).get(key).integer();
    let (read, written) = (
        count("cache_read_input_tokens"),
        count("cache_creation_input_tokens"),
    );
    let with_cached = |fresh: i64| {
        [read, written]
            .into_iter()
            .flatten()
            .fold(fresh, i64::saturating_add)
    };
    let number = |count: Option<i64>| count.map(|count| arena.number(count));
    let cached = detail(
        ["prompt_tokens_details", "input_tokens_details"],
        "cached_tokens",
    );
    object!(arena,
        "inputTokens": number(count("prompt_tokens").or(count("input_tokens").map(with_cached))),
        "outputTokens": number(count("completion_tokens").or(count("output_tokens"))),
        "cachedInputTokens": number(cached.or(read)),
        "cacheWriteTokens": number(written),
        "reasoningTokens": number(detail(["completion_tokens_details", "output_tokens_details"], "reasoning_tokens")),
    )
    .unless_empty()
}
