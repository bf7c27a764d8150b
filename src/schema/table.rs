//! The one table of records and their fields, in wire order. The validator, the assembler, the
//! constructors and the Python classes of the parts are all made from it.

/// What a field accepts, and when it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The integer 1.
    Version,
    /// The `type` of a part or the `kind` of a data object, which chose this record.
    Tag,
    /// A string that is not blank.
    Id,
    Str,
    NonEmptyStr,
    OptionalStr,
    /// The non-empty string that ties a call to its results and approvals.
    CallId,
    Bool,
    /// A boolean that is written only when true.
    Flag,
    /// An object that is one tree.
    Map,
    /// The same, written only when not empty.
    OptionalMap,
    /// Any value that is one tree.
    Any,
    Role,
    MessageStatus,
    ApprovalStatus,
    /// A data object of either kind, which stands in for the record's `uri`.
    OptionalData,
    /// A data object of kind `bytes`.
    InlineData,
    Base64,
    Parts,
    Messages,
}

pub const ROLES: &[&str] = &["system", "user", "assistant", "tool"];
pub const MESSAGE_STATUSES: &[&str] = &[
    "complete",
    "pending",
    "streaming",
    "interrupted",
    "failed",
    "pending_approval",
];
pub const APPROVAL_STATUSES: &[&str] = &["pending", "approved", "rejected"];

impl Rule {
    pub const fn is_optional(self) -> bool {
        matches!(
            self,
            Self::OptionalStr | Self::Flag | Self::OptionalMap | Self::OptionalData
        )
    }

    /// The values of an enum. Empty for other rules.
    pub const fn choices(self) -> &'static [&'static str] {
        match self {
            Self::Role => ROLES,
            Self::MessageStatus => MESSAGE_STATUSES,
            Self::ApprovalStatus => APPROVAL_STATUSES,
            _ => &[],
        }
    }

    /// The place of one of the choices. For `const` blocks, where a wrong name fails the build.
    pub const fn choice(self, name: &str) -> u8 {
        let mut index = 0;
        while !self.choices()[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        index as u8
    }

    /// Whether this canonical value means the same as leaving the field out.
    #[inline(always)]
    pub fn is_unset(self, value: &[u8]) -> bool {
        matches!(
            (self, value),
            (Self::Flag, b"false") | (Self::OptionalMap, b"{}")
        ) || (self.is_optional() && value == b"null")
    }
}

#[derive(Debug)]
pub struct Field {
    /// The name in Python.
    pub name: &'static str,
    /// The name on the wire.
    pub key: &'static str,
    /// `,"key":`, as it stands before the value.
    pub prefix: &'static str,
    pub rule: Rule,
}

impl Field {
    /// The step of a path that leads to it.
    pub fn step(&self) -> String {
        format!(".{}", self.key)
    }
}

macro_rules! fields {
    ($($name:ident $key:literal $rule:ident,)*) => {
        &[$(Field {
            name: stringify!($name),
            key: $key,
            prefix: concat!(",\"", $key, "\":"),
            rule: Rule::$rule,
        },)*]
    };
}

/// Calls a macro with the known parts: class, `type`, and the fields that follow `id` and `type`.
/// The doc comments become Python docstrings.
macro_rules! with_parts {
    ($callback:ident) => {
        $callback! {
            /// Text that a person or a model wrote.
            TextPart "text" {
                /// The text, which may be empty.
                text "text" Str,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// A model's reasoning.
            ReasoningPart "reasoning" {
                /// The reasoning, which may be empty.
                text "text" Str,
                /// The provider's signature over it, or None.
                signature "signature" OptionalStr,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// An image. Give exactly one of `uri` and `data`.
            ImagePart "image" {
                /// Where the image is, or None. It is never fetched.
                uri "uri" OptionalStr,
                /// The media type, or None.
                mime_type "mimeType" OptionalStr,
                /// The inline bytes or the provider's reference, or None.
                data "data" OptionalData,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// Reasoning that the provider returned as opaque bytes.
            RedactedReasoningPart "redacted_reasoning" {
                /// The bytes, decoded on each access.
                data "data" InlineData,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// An attached file. Give exactly one of `uri` and `data`.
            FilePart "file" {
                /// Where the file is, or None. It is never fetched.
                uri "uri" OptionalStr,
                /// The media type.
                mime_type "mimeType" NonEmptyStr,
                /// The file's name, or None.
                name "name" OptionalStr,
                /// The inline bytes or the provider's reference, or None.
                data "data" OptionalData,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// A file that a model made while reasoning. Give exactly one of `uri` and `data`.
            ReasoningFilePart "reasoning_file" {
                /// Where the file is, or None. It is never fetched.
                uri "uri" OptionalStr,
                /// The media type.
                mime_type "mimeType" NonEmptyStr,
                /// The file's name, or None.
                name "name" OptionalStr,
                /// The inline bytes or the provider's reference, or None.
                data "data" OptionalData,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// A source that an answer cites, by URI.
            SourcePart "source" {
                /// Where the source is. It is never fetched.
                uri "uri" NonEmptyStr,
                /// The provider's id for the source, or None.
                source_id "sourceId" OptionalStr,
                /// The source's title, or None.
                title "title" OptionalStr,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// What providers said of the source, by provider.
                provider_metadata "providerMetadata" OptionalMap,
            }
            /// A document that an answer cites.
            DocumentSourcePart "source-document" {
                /// The provider's id for the source, or None.
                source_id "sourceId" OptionalStr,
                /// The document's media type.
                media_type "mediaType" NonEmptyStr,
                /// The document's title.
                title "title" NonEmptyStr,
                /// The document's file name, or None.
                name "name" OptionalStr,
                /// What providers said of the source, by provider.
                provider_metadata "providerMetadata" OptionalMap,
            }
            /// A model's request to run a tool.
            ToolCallPart "tool_call" {
                /// The id that results and approvals refer to, unique among a conversation's calls.
                call_id "callId" CallId,
                /// The tool's name.
                name "name" NonEmptyStr,
                /// The arguments, in the order they were given.
                arguments "arguments" Map,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
                /// Whether the provider runs the tool itself.
                provider_executed "providerExecuted" Flag,
            }
            /// What a tool call returned.
            ToolResultPart "tool_result" {
                /// The `call_id` of a tool call in the same conversation.
                call_id "callId" CallId,
                /// The result: any JSON value, None included.
                output "output" Any,
                /// Whether the call failed.
                is_error "isError" Bool,
                /// The tool's name, or None.
                tool_name "toolName" OptionalStr,
                /// How to read `output`, such as "text", "json" or "content"; or None.
                output_kind "outputKind" OptionalStr,
                /// Whether a final result is still to come.
                preliminary "preliminary" Flag,
                /// Whether the tool was defined at run time.
                is_dynamic "isDynamic" Flag,
                /// Why the call was not allowed to run, or None.
                execution_denied_reason "executionDeniedReason" OptionalStr,
                /// The approval that denied the call, or None.
                execution_denied_approval_id "executionDeniedApprovalId" OptionalStr,
                /// The app's own data.
                metadata "metadata" OptionalMap,
                /// Options for model providers, by provider.
                provider_options "providerOptions" OptionalMap,
            }
            /// A request for permission to run a tool call, and its answer.
            ApprovalPart "approval" {
                /// The `call_id` of a tool call in the same conversation.
                call_id "callId" CallId,
                /// The ApprovalStatus.
                status "status" ApprovalStatus,
                /// The id under which the request is answered, or None.
                approval_id "approvalId" OptionalStr,
                /// The tool that was asked about, or None.
                tool_name "toolName" OptionalStr,
                /// The arguments that were asked about, as canonical text; or None.
                arguments_fingerprint "argumentsFingerprint" OptionalStr,
                /// The version of the policy that asked, or None.
                policy_version "policyVersion" OptionalStr,
                /// The app's own data.
                metadata "metadata" OptionalMap,
            }
        }
    };
}
pub(crate) use with_parts;

macro_rules! define_kinds {
    ($($(#[$doc:meta])* $class:ident $tag:literal {
        $($(#[$field_doc:meta])* $name:ident $key:literal $rule:ident,)*
    })*) => {
        /// Every kind of record, named as its Python class.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Kind {
            Conversation,
            ConversationMessage,
            ConversationFileBytes,
            ConversationFileProviderReference,
            UnknownPart,
            $($class,)*
        }

        impl Kind {
            /// Indexed by `kind as usize`.
            pub const ALL: &[Self] = &[
                Self::Conversation,
                Self::ConversationMessage,
                Self::ConversationFileBytes,
                Self::ConversationFileProviderReference,
                Self::UnknownPart,
                $(Self::$class,)*
            ];

            pub const fn fields(self) -> &'static [Field] {
                match self {
                    Self::Conversation => fields! {
                        schema_version "schemaVersion" Version,
                        id "id" Id,
                        metadata "metadata" OptionalMap,
                        messages "messages" Messages,
                    },
                    Self::ConversationMessage => fields! {
                        id "id" Id,
                        role "role" Role,
                        status "status" MessageStatus,
                        metadata "metadata" OptionalMap,
                        parts "parts" Parts,
                    },
                    Self::ConversationFileBytes => fields! {
                        kind "kind" Tag,
                        bytes "base64" Base64,
                    },
                    Self::ConversationFileProviderReference => fields! {
                        kind "kind" Tag,
                        namespace "namespace" NonEmptyStr,
                        id "id" NonEmptyStr,
                    },
                    Self::UnknownPart => fields! { id "id" Id, type "type" Str, },
                    $(Self::$class => fields! {
                        id "id" Id, type "type" Tag, $($name $key $rule,)*
                    },)*
                }
            }

            /// The value of the record's [`Rule::Tag`] field, in its quotes. Empty if it has none.
            pub const fn tag(self) -> &'static str {
                match self {
                    Self::Conversation | Self::ConversationMessage | Self::UnknownPart => "",
                    Self::ConversationFileBytes => "\"bytes\"",
                    Self::ConversationFileProviderReference => "\"provider_reference\"",
                    $(Self::$class => concat!('"', $tag, '"'),)*
                }
            }

            /// The kind of part whose `type` is the value that `text` begins with.
            #[inline(always)]
            pub fn of_part(text: &[u8]) -> Self {
                $(if text.starts_with(Self::$class.tag().as_bytes()) {
                    return Self::$class;
                })*
                Self::UnknownPart
            }
        }
    };
}
with_parts!(define_kinds);

impl Kind {
    /// The kind of data object whose `kind` is the value that `text` begins with.
    pub fn of_data(text: &[u8]) -> Option<Self> {
        [
            Self::ConversationFileBytes,
            Self::ConversationFileProviderReference,
        ]
        .into_iter()
        .find(|kind| text.starts_with(kind.tag().as_bytes()))
    }

    #[inline(always)]
    pub const fn shape(self) -> Shape {
        match self {
            Self::Conversation => Shape::Conversation,
            Self::ConversationMessage => Shape::Message,
            Self::ConversationFileBytes | Self::ConversationFileProviderReference => Shape::Data,
            _ => Shape::Part,
        }
    }

    /// The place in [`Kind::fields`] of the field with this wire name.
    #[inline]
    pub fn position(self, key: &[u8]) -> Option<usize> {
        let mut fields = self.fields().iter();
        fields.position(|field| field.key.as_bytes() == key)
    }

    /// The field with this Python name. For `const` blocks, where a wrong name fails the build.
    pub const fn field(self, name: &str) -> &'static Field {
        let mut index = 0;
        while !(self.fields()[index].name.as_bytes()).eq_ignore_ascii_case(name.as_bytes()) {
            index += 1;
        }
        &self.fields()[index]
    }
}

/// What stands in a place, before its `type` or `kind` has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Conversation,
    Message,
    Part,
    Data,
}

/// The most fields that a record has.
pub const MAX_FIELDS: usize = 13;

const _: () = {
    let mut index = 0;
    while index < Kind::ALL.len() {
        assert!(Kind::ALL[index] as usize == index);
        assert!(Kind::ALL[index].fields().len() <= MAX_FIELDS);
        index += 1;
    }
};
