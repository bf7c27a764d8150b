//! The keys and the shapes of what is no words.

use crate::formats::hints::SIGNS;
use crate::formats::hints::pack::MARK;
use crate::formats::{FORMATS, OUTPUT_MARK, TRIMMED, media};
use crate::json::tree::{Arena, Node, Text};
use crate::model::conventions::{STAMP, parsed_time};
use crate::schema::Kind;

/// The extension field with the other versions of a message, in which each line is a message or a mark.
pub const BRANCHES: &str = "x-branches";
/// The fields that bind records to each other or to a provider, beside those that the table calls ids.
pub const NAMES: [&str; 6] = [
    "toolName",
    "approvalId",
    "executionDeniedApprovalId",
    "policyVersion",
    "sourceId",
    "namespace",
];
/// The members that hold a provider's seal, or its own encrypted copy of reasoning.
pub const SIGNATURES: [&str; 6] = [
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "reasoningEncryptedContent",
    SIGNS,
];
/// The members that spell a text out again in tokens, where no pattern can find it.
pub const TOKEN_LISTS: [&str; 5] = [
    "logprobs",
    "prompt_logprobs",
    "logprobsResult",
    "token_ids",
    "prompt_token_ids",
];
/// The keys of a packed value.
pub const PACKING: [&str; 11] = [
    MARK, "json", "data", "members", "pieces", "stretch", "value", "rest", "kind", "base64", "url",
];

pub fn may_list_tokens(json: &[u8]) -> bool {
    ["logprobs", "token_ids"]
        .iter()
        .any(|word| memchr::memmem::find(json, word.as_bytes()).is_some())
}

pub fn is_hints(key: &str) -> bool {
    FORMATS.iter().any(|format| format.key == key)
}

pub fn is_own_extension(kind: Kind, key: &str) -> bool {
    let ours = [
        BRANCHES,
        STAMP,
        TRIMMED,
        OUTPUT_MARK,
        "x-blobs",
        "x-blob",
        "x-claimed",
        "x-lease",
        "rawInput",
        "inputPending",
    ];
    is_hints(key)
        || ours.contains(&key)
        || kind == Kind::UnknownPart && matches!(key, "provider" | "raw" | "data")
}

fn is_made_of(value: Node<'_>, is_allowed: impl Fn(u8) -> bool) -> bool {
    value
        .text()
        .is_some_and(|text| text.body().bytes().all(is_allowed))
}

/// Base64, a media type, or a word of a program's.
pub fn is_token(value: Node<'_>) -> bool {
    is_made_of(value, |byte| {
        byte.is_ascii_alphanumeric() || b"+/=_-.".contains(&byte)
    })
}

pub fn is_hashes(value: Node<'_>) -> bool {
    is_made_of(value, |byte| byte.is_ascii_hexdigit() || byte == b' ')
}

pub fn is_recipe(value: Node<'_>) -> bool {
    is_made_of(value, |byte| {
        byte.is_ascii_digit() || br"._uU/- \nrt".contains(&byte)
    })
}

pub fn is_flag(word: &str) -> bool {
    word.bytes()
        .all(|byte| byte.is_ascii_lowercase() || b"_ ".contains(&byte))
}

pub fn is_time(value: Node<'_>) -> bool {
    parsed_time(value.word()).is_some()
}

/// Reasoning without its signature, wherever it has one.
pub fn unsigned<'a>(arena: &'a Arena, value: Node<'a>) -> Node<'a> {
    arena.mapped(value, |key, inner| match SIGNATURES.contains(&key) {
        true => Node::Absent,
        false => unsigned(arena, inner),
    })
}

/// Whether bytes of this type may be words. Those of no known type are, if they are UTF-8.
pub fn is_text_type(declared: Text<'_>) -> bool {
    let name = declared.body().split(';').next().unwrap_or_default().trim();
    [media::UNKNOWN_TYPE, "message/rfc822"]
        .iter()
        .any(|other| name.eq_ignore_ascii_case(other))
        || name.len() < 256 && media::is_text_type(&name.to_ascii_lowercase())
}
