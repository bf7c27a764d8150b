//! Gemini's `generateContent`: a request, a reply, or contents alone.
//!
//! Keys come in camel or snake case, even mixed. A part's flags `is_snake` and `has_snake` say which its
//! own key had, and which the keys inside had. A signature beside a call or a text stays in that part's
//! residue, and so on that very part.

mod parts;
mod read;
mod write;

use super::recognise::{Fit, messages_of};
use super::writing::{Rules, Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::{Arena, Node, Text};

const NAME: &str = "gemini";
/// The hint `as` of a conversation that was read from a reply.
const REPLY: &str = "candidates";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-gemini",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules {
            takes_name,

            gathers_results: true,
            takes_files_in_reply: true,
            ..Rules::LENIENT
        },
        tools,
        signer: |_| Signer::Google,
        has_error_flag: true,
    }),
};

/// A key in camel case, and in snake case.
#[derive(Clone, Copy)]
struct Key(&'static str, &'static str);

const SYSTEM: Key = Key("systemInstruction", "system_instruction");
const CALL: Key = Key("functionCall", "function_call");
const RESULT: Key = Key("functionResponse", "function_response");
const INLINE: Key = Key("inlineData", "inline_data");
const FILE: Key = Key("fileData", "file_data");
const URI: Key = Key("fileUri", "file_uri");
const TYPE: Key = Key("mimeType", "mime_type");
const SIGNATURE: Key = Key("thoughtSignature", "thought_signature");

impl Key {
    fn of(self, object: Node<'_>) -> Node<'_> {
        object.get(self.0).or(object.get(self.1))
    }

    fn is_snake_in(self, object: Node<'_>) -> Option<bool> {
        (!object.has(self.0) && object.has(self.1)).then_some(true)
    }

    fn spelled(self, is_snake: bool) -> &'static str {
        if is_snake { self.1 } else { self.0 }
    }
}

fn takes_name(name: Text<'_>) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte);
    let name = name.body();
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(is_allowed)
}

fn is_reply(record: Node<'_>) -> bool {
    !record.has("contents")
        && ["candidates", "promptFeedback", "prompt_feedback"]
            .iter()
            .any(|key| record.has(key))
}

fn recognises(record: Node<'_>) -> Fit {
    let is_content =
        |content: Node<'_>| matches!(content.get("parts"), Node::List(_)) && !content.has("kind");
    let is_candidate = |each: &Node<'_>| {
        each.get("content").is_object() || each.has("finishReason") || each.has("finish_reason")
    };
    let is_part =
        |part: &Node<'_>| !part.has("type") && !part.has("part_kind") && !part.has("kind");
    let listed = if record.has("history") {
        record.get("history")
    } else {
        record
    };
    let parts = || messages_of(listed).flat_map(|content| content.get("parts").items());
    match () {
        _ if is_reply(record) && record.get("candidates").items().iter().all(is_candidate) => {
            Fit::Surely
        }
        _ if is_content(record.get("contents"))
            || record
                .get("contents")
                .items()
                .iter()
                .any(|&each| is_content(each)) =>
        {
            Fit::Surely
        }
        _ if record.has("contents") => {
            if record.has("model") {
                Fit::Surely
            } else {
                Fit::Could
            }
        }
        _ if parts().next().is_some() && parts().all(is_part) => Fit::Surely,
        _ if messages_of(listed).next().is_some_and(is_content) && parts().all(is_part) => {
            Fit::Could
        }
        _ => Fit::No,
    }
}

fn tools<'a>(arena: &'a Arena, beside: Node<'a>) -> Tools<'a> {
    let (given, mut tools) = (beside.get("tools"), Tools::none(arena));
    let all = || {
        given
            .items()
            .iter()
            .copied()
            .chain(given.is_object().then_some(given))
    };
    let declared = |tool| Key("functionDeclarations", "function_declarations").of(tool);
    let as_others = all().flat_map(|tool| declared(tool).items()).map(|&each| {
        let schema = Key("parametersJsonSchema", "parameters_json_schema")
            .of(each)
            .or(json_schema(arena, each.get("parameters")));
        let named = arena.filtered(each, |member| !member.key.body().starts_with("parameters"));
        arena.with(named, "parameters", schema)
    });
    let others = all()
        .filter(|tool| tool.members().len() != 1 || declared(*tool).is_absent())
        .map(|_| Node::Null);
    tools.add(
        arena,
        arena.with(beside, "tools", arena.list(as_others.chain(others))),
        "tools",
        "parameters",
        |each| each,
    );
    tools
}

/// Gemini's own kind of schema has its types in capitals.
fn json_schema<'a>(arena: &'a Arena, schema: Node<'a>) -> Node<'a> {
    arena.mapped(schema, |key, value| match value.text() {
        Some(name) if key == "type" && name.body().len() < 16 && !name.body().contains('\\') => {
            arena.text(&name.body().to_ascii_lowercase()).into()
        }
        _ => json_schema(arena, value),
    })
}
