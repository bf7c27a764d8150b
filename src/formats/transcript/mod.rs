//! A conversation as readers make it and writers take it: typed, and in an arena.
//!
//! [`open`] makes one of a snapshot, and [`seal`] a snapshot of one. Neither knows any format.

pub mod open;
pub mod seal;

use super::defect::Defects;
use super::hints::Kept;
use super::media;
use crate::json::tree::{Arena, Node, Text};
use crate::schema::table::ROLES;
use std::cell::Cell;

/// The Dart SDK's extension fields of a call whose arguments are incomplete.
pub const RAW_INPUT: &str = "rawInput";
pub const INPUT_PENDING: &str = "inputPending";
/// The types of the parts that `extensions` reads, and the conversation's fields for those in no message.
pub const ARTIFACT: &str = "x-artifact";
pub const RUN: &str = "x-agent-run";
pub const ARTIFACTS: &str = "x-artifacts";
pub const RUNS: &str = "x-agent-runs";
/// Marks a result of `extensions.tool_result`, all of whose output is the tool's own.
pub const OUTPUT_MARK: &str = "x-output";
/// Names the last message that `history.trim` kept, where it cut something from before signed reasoning.
pub const TRIMMED: &str = "x-trimmed";

pub struct Transcript<'a> {
    pub id: Text<'a>,
    pub metadata: Node<'a>,
    /// An object with the fields [`ARTIFACTS`] and [`RUNS`], if it has any.
    pub work: Node<'a>,
    pub messages: &'a [Message<'a>],
    pub kept: Kept<'a>,
    /// Whether a lone surrogate may be anywhere in it.
    pub may_have_surrogate: bool,
}

impl<'a> Transcript<'a> {
    pub fn parts(&self) -> impl Iterator<Item = &'a Part<'a>> + use<'a> {
        self.messages.iter().flat_map(|message| message.parts)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

impl Role {
    /// In the order of [`ROLES`].
    pub const ALL: [Self; 4] = [Self::System, Self::User, Self::Assistant, Self::Tool];

    pub fn name(self) -> &'static str {
        ROLES[self as usize]
    }
}

#[derive(Clone)]
pub struct Message<'a> {
    pub id: Text<'a>,
    pub at: At,
    pub role: Role,
    pub status: &'static str,
    pub metadata: Node<'a>,
    pub parts: &'a [Part<'a>],
    pub kept: Kept<'a>,
    /// What its source got wrong, which is written back so.
    pub keeps: Cell<Defects>,
    /// Whether the first release imported it, which printed numbers as Python does.
    pub is_version_1: bool,
}

/// A place in a conversation, as far down as it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct At {
    pub message: Option<u32>,
    pub part: Option<u32>,
    /// Of a result's content.
    pub item: Option<u32>,
}

impl At {
    pub const ROOT: Self = Self {
        message: None,
        part: None,
        item: None,
    };

    /// The message, part or item with this index here.
    pub fn down(mut self, index: usize) -> Self {
        let below = [&mut self.message, &mut self.part, &mut self.item];
        if let Some(step) = below.into_iter().find(|step| step.is_none()) {
            *step = Some(index as u32);
        }
        self
    }

    /// Such as `$.messages[3]`, where `index` spells each index.
    pub fn path(self, index: impl Fn(u32) -> String) -> String {
        let steps = [
            ("messages", self.message),
            ("parts", self.part),
            ("output", self.item),
        ];
        let step = |(name, at): (&str, Option<u32>)| Some(format!(".{name}[{}]", index(at?)));
        ["$".into()]
            .into_iter()
            .chain(steps.into_iter().filter_map(step))
            .collect()
    }
}

#[derive(Clone)]
pub struct Part<'a> {
    pub id: Text<'a>,
    pub at: At,
    pub body: Body<'a>,
    pub kept: Kept<'a>,
}

impl<'a> Part<'a> {
    pub fn call(&self) -> Option<Call<'a>> {
        match self.body {
            Body::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome<'a>> {
        match &self.body {
            Body::Result(result) => Some(result),
            _ => None,
        }
    }

    /// What it holds, if it is opaque and this format's.
    pub fn raw_of(&self, format: &str) -> Option<Node<'a>> {
        match self.body {
            Body::Opaque { provider, raw } if provider == format => Some(raw),
            _ => None,
        }
    }

    /// All of an unknown part but its id and its hints, unpacked.
    pub fn unknown_fields(&self, arena: &'a Arena) -> Node<'a> {
        let is_content = |key: &str| key != "id" && super::Format::keyed(key).is_none();
        let fields = arena.filtered(self.kept.wire, |member| is_content(member.key.body()));
        match self.body {
            Body::Opaque { raw, .. } => arena.with(fields, "raw", raw),
            Body::Other { data, .. } => arena.with(fields, "data", data),
            _ => fields,
        }
    }

    pub fn is_derived(&self) -> bool {
        self.kept.is(super::hints::IS_DERIVED)
    }
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Text(Text<'a>),
    Reasoning {
        text: Text<'a>,
        signature: Option<Text<'a>>,
    },
    /// Its base64, or `None` once that was stripped or externalized.
    Redacted(Option<Text<'a>>),
    File(File<'a>),
    Source(Source<'a>),
    Call(Call<'a>),
    Result(Outcome<'a>),
    Approval(Approval<'a>),
    /// The Dart SDK's part for what only one provider understands.
    Opaque {
        provider: Text<'a>,
        raw: Node<'a>,
    },
    /// Any other unknown part, with its `data`.
    Other {
        kind: Text<'a>,
        data: Node<'a>,
    },
}

impl<'a> Body<'a> {
    /// Its `type` on the wire.
    pub fn kind(&self) -> Text<'a> {
        Text::plain(match self {
            Self::Text(_) => "text",
            Self::Reasoning { .. } => "reasoning",
            Self::Redacted(_) => "redacted_reasoning",
            Self::File(file) => file.kind.name(),
            Self::Source(Source { uri: Some(_), .. }) => "source",
            Self::Source(_) => "source-document",
            Self::Call(_) => "tool_call",
            Self::Result(_) => "tool_result",
            Self::Approval(_) => "approval",
            Self::Opaque { .. } => "opaque",
            Self::Other { kind, .. } => return *kind,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Image,
    File,
    OfReasoning,
}

impl FileKind {
    pub fn of(media_type: Option<Text<'_>>) -> Self {
        match media_type.is_some_and(|name| name.body().starts_with("image/")) {
            true => Self::Image,
            false => Self::File,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::File => "file",
            Self::OfReasoning => "reasoning_file",
        }
    }
}

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub kind: FileKind,
    pub media_type: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub content: Content<'a>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Uri(Text<'a>),
    Base64(Text<'a>),
    Reference { namespace: Text<'a>, id: Text<'a> },
}

impl<'a> File<'a> {
    /// Whether its bytes were stripped or externalized.
    pub fn is_stand_in(&self) -> bool {
        matches!(self.content, Content::Uri(uri) if media::is_stand_in(uri))
    }

    pub fn base64(&self) -> Option<Text<'a>> {
        match self.content {
            Content::Base64(base64) => Some(base64),
            _ => None,
        }
    }

    pub fn uri(&self) -> Option<Text<'a>> {
        match self.content {
            Content::Uri(uri) => Some(uri),
            _ => None,
        }
    }

    /// Its id at this provider.
    pub fn reference(&self, provider: &str) -> Option<Text<'a>> {
        match self.content {
            Content::Reference { namespace, id } if namespace == provider => Some(id),
            _ => None,
        }
    }

    /// The type that it declares, or else that of its bytes.
    pub fn type_or_guess(&self) -> Text<'a> {
        let guess = || {
            self.base64()
                .and_then(media::sniffed_base64)
                .unwrap_or(media::UNKNOWN_TYPE)
        };
        self.media_type
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| guess().into())
    }

    /// Its URI, or a `data:` URL of its bytes.
    pub fn url(&self, arena: &'a Arena) -> Option<Text<'a>> {
        let of_bytes = |base64| media::data_url(arena, self.type_or_guess(), base64);
        self.base64().map(of_bytes).or(self.uri())
    }
}

/// What an answer cites. Without a URI it is a document, which has a title.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub uri: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub title: Option<Text<'a>>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub arguments: Arguments<'a>,
}

#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    Whole(Node<'a>),
    /// Text that is cut short, is no object, or is too large for a tree. Such a call cannot be run.
    Raw(Text<'a>),
}

#[derive(Clone, Copy, Default)]
pub struct Outcome<'a> {
    pub call_id: Text<'a>,
    pub tool_name: Option<Text<'a>>,
    /// Absent where a reader gives `items`.
    pub output: Node<'a>,
    /// Those of an output of the kind `content`.
    pub items: Option<&'a [Part<'a>]>,
    pub kind: Option<Text<'a>>,
    pub denial: Option<Text<'a>>,
    pub is_error: bool,
    pub is_preliminary: bool,
    /// Whether `history.recover` made it up.
    pub is_synthetic: bool,
}

impl<'a> Outcome<'a> {
    pub const DENIED: &'static str = "execution_denied";

    /// A result that is one value.
    pub fn of(output: Node<'a>, is_error: bool) -> Self {
        let kind = match (output, is_error) {
            (Node::Text(_), false) => "text",
            (Node::Text(_), true) => "error_text",
            (_, false) => "json",
            (_, true) => "error_json",
        };
        Self {
            output: output.or(Node::Null),
            kind: Some(kind.into()),
            is_error,
            ..Self::default()
        }
    }

    pub fn of_items(items: &'a [Part<'a>], is_error: bool) -> Self {
        Self {
            items: Some(items),
            kind: Some("content".into()),
            is_error,
            ..Self::default()
        }
    }

    pub fn denied(reason: Option<Text<'a>>) -> Self {
        Self {
            kind: Some(Self::DENIED.into()),
            denial: reason,
            ..Self::of(Node::Null, true)
        }
    }

    pub fn is_denied(&self) -> bool {
        self.kind == Some(Self::DENIED.into())
    }
}

#[derive(Clone, Copy)]
pub struct Approval<'a> {
    pub call_id: Text<'a>,
    pub decision: Decision,
    pub tool_name: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub reason: Option<Text<'a>>,
}

impl<'a> Approval<'a> {
    pub fn of(call: Call<'a>, decision: Decision) -> Self {
        Self {
            call_id: call.id,
            decision,
            tool_name: Some(call.name),
            id: None,
            reason: None,
        }
    }
}

/// The status of an approval. Of several for one call the greatest counts, as in `approvals.verify`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    Approved,
    Pending,
    Rejected,
}

impl Decision {
    /// From whether it was approved, which is nothing until someone has said.
    pub fn of(is_approved: Node<'_>) -> Self {
        match is_approved {
            Node::Bool(true) => Self::Approved,
            Node::Bool(false) => Self::Rejected,
            _ => Self::Pending,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
        }
    }
}
