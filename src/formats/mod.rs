//! Other programs' transcripts, in and out, from bytes to bytes.
//!
//! ```text
//! import   JSON → tree → Format::read → transcript → Format::write, to learn the residues → snapshot
//! export   snapshot → transcript → Format::write → tree → JSON
//! ```
//!
//! A reader only maps what it understands. The engine then runs the format's writer over the result,
//! and keeps as [`hints`] wherever that differs from the source. So a record comes back equal, and a
//! format has no second account of itself.

mod anthropic;
mod arguments;
mod bit;
mod chatgpt;
mod defect;
mod digest;
mod engine;
mod envelope;
mod gemini;
pub mod hints;
mod langchain;
pub mod markdown;
pub mod media;
mod openai;
mod pydantic_ai;
mod reading;
mod recognise;
mod responses;
mod sharegpt;
mod time;
mod transcript;
mod vercel;
mod writing;

pub use digest::{Digest, content_digest};
pub use engine::{
    Export, Exported, Import, Writes, export, findings, identify_text, import, unpacked,
};
pub use openai::REASONING_FIELDS;
pub use recognise::{Kind, identify, is_listed_item};
pub use transcript::{OUTPUT_MARK, RAW_INPUT, TRIMMED};
pub use writing::{Finding, Loss};

use crate::error::Result;
use crate::json::Value;
use crate::json::tree::{Arena, Node};
use crate::model::Message;
use reading::{Head, Reading};
use recognise::Fit;
use writing::{Rules, Signer, Tools, Writing};

/// What options and reports call our own format.
pub const OWN: &str = "snapshot";

/// Every format. Of two that fit a record equally, the first is taken.
pub static FORMATS: [&Format; 10] = [
    &openai::FORMAT,
    &anthropic::FORMAT,
    &responses::FORMAT,
    &gemini::FORMAT,
    &vercel::FORMAT,
    &sharegpt::FORMAT,
    &chatgpt::FORMAT,
    &langchain::FORMAT,
    &pydantic_ai::FORMAT,
    &bit::FORMAT,
];

pub struct Format {
    pub name: &'static str,
    /// The extension field that holds its hints.
    pub key: &'static str,
    /// Judges a record by its own keys, and those of its messages.
    recognises: fn(Node<'_>) -> Fit,
    read: for<'a> fn(&mut Reading<'a>, Node<'a>) -> Result<Head<'a>>,
    write: for<'a> fn(&mut Writing<'a>) -> Node<'a>,
    /// `None` for a format that is a store's, and so holds ids and metadata as we do.
    provider: Option<Provider>,
}

/// What the other writers, and the counts, need to know of a provider's format.
struct Provider {
    rules: Rules,
    /// The definitions of tools among the fields that stood beside the messages.
    tools: for<'a> fn(&'a Arena, Node<'a>) -> Tools<'a>,
    /// Who signed the reasoning that has these hints.
    signer: fn(Node<'_>) -> Signer,
    has_error_flag: bool,
}

impl Provider {
    /// An agent framework, whose messages go on to any provider.
    const FRAMEWORK: Self = Self {
        rules: Rules {
            max_id: 40,
            has_strict_ids: true,
            takes_files_in_reply: true,
            ..Rules::LENIENT
        },
        tools: |arena, _| Tools::none(arena),
        signer: Signer::in_hints,
        has_error_flag: true,
    };
}

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name == name)
    }

    /// The format whose hints a stored record has.
    fn of(wire: Node<'_>) -> Option<&'static Self> {
        let keys = wire.members().iter().map(|member| member.key.body());
        keys.filter(|key| key.starts_with("x-"))
            .find_map(Self::keyed)
    }

    /// The format whose hints are in this field.
    fn keyed(key: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.key == key)
    }

    /// The hints that any format has left in a stored record.
    fn hints_of(wire: Node<'_>) -> Node<'_> {
        Self::of(wire).map(|format| wire.get(format.key)).into()
    }

    /// The format that a message was imported from. Extension fields come before its id.
    pub fn of_message(message: &Message) -> Option<&'static Self> {
        let members = Value::trusted(message.json()).members();
        let mut keys = members
            .map(|member| member.key)
            .take_while(|key| *key != "id");
        keys.find_map(|key| FORMATS.iter().copied().find(|format| key == format.key))
    }

    /// Whether an export to it says which conversation it was.
    pub fn writes_id(&self) -> bool {
        self.provider.is_none()
    }

    /// Whether its results say if the call failed.
    pub fn has_error_flag(&self) -> bool {
        self.provider
            .as_ref()
            .is_none_or(|provider| provider.has_error_flag)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
