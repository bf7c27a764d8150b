//! The classes as data: each object is a view of a validated record.

use crate::memory;
use crate::model::{self, Message, Messages, Record};
use crate::python::ffi::{Leaf, Release, Slot, new_leaf};
use crate::python::runtime;
use crate::schema::table::with_parts;
use crate::schema::{Kind, Rule};
use once_cell::race::OnceBox;
use pyo3::prelude::*;
use std::sync::Arc;

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// What conversations, messages, parts and file data have in common.
#[pyclass(
    name = "_Record",
    module = "ai_sdk_conversation._core",
    subclass,
    frozen,
    immutable_type
)]
pub struct View {
    pub record: Record,
    /// Fields that have been converted. None of them refers back to a view, so there are no cycles.
    pub(super) kept: [Slot; 7],
}

impl View {
    #[inline(always)]
    fn new(record: Record) -> Self {
        let kept = Default::default();
        Self { record, kept }
    }
}

impl Release for View {
    #[inline(always)]
    fn release(self, py: Python<'_>) {
        for slot in self.kept {
            slot.release(py);
        }
    }
}

/// Conversation(*, id, messages, metadata=None, schema_version=1, extra=None)
/// --
///
/// An immutable, valid snapshot of a conversation. Edits return a new one that shares the rest.
#[pyclass(module = "ai_sdk_conversation", extends = View, frozen, immutable_type)]
pub struct Conversation;

impl Conversation {
    #[inline]
    pub fn of<'a>(this: &'a Bound<'_, Self>) -> &'a model::Conversation {
        match &this.as_super().get().record {
            Record::Conversation(conversation) => conversation,
            _ => unreachable!("the class follows from the record"),
        }
    }
}

/// ConversationMessage(*, id, role, parts, status='complete', metadata=None, extra=None)
/// --
///
/// One turn of a conversation, made of parts.
#[pyclass(module = "ai_sdk_conversation", extends = View, frozen, immutable_type)]
pub struct ConversationMessage {
    /// The ConversationRole.
    #[pyo3(get)]
    role: Py<PyAny>,
    /// The ConversationMessageStatus.
    #[pyo3(get)]
    status: Py<PyAny>,
}

impl ConversationMessage {
    #[inline]
    pub fn of<'a>(this: &'a Bound<'_, Self>) -> &'a Message {
        match &this.as_super().get().record {
            Record::Message(message) => message,
            _ => unreachable!("the class follows from the record"),
        }
    }
}

impl Leaf for ConversationMessage {
    type Base = View;
}

/// ConversationFileBytes(bytes, *, extra=None)
/// --
///
/// The contents of a file, stored in the snapshot as base64.
#[pyclass(module = "ai_sdk_conversation", extends = View, frozen, immutable_type)]
pub struct ConversationFileBytes;

/// ConversationFileProviderReference(*, namespace, id, extra=None)
/// --
///
/// A file that a model provider holds.
#[pyclass(module = "ai_sdk_conversation", extends = View, frozen, immutable_type)]
pub struct ConversationFileProviderReference;

/// One piece of a message. Build one of its subclasses, or an UnknownPart for a type of your own.
#[pyclass(module = "ai_sdk_conversation", extends = View, subclass, frozen, immutable_type)]
pub struct ConversationPart;

/// UnknownPart(*, id, type, raw)
/// --
///
/// A part of a type that this version of the format does not define, kept whole.
///
/// `raw` is the entire JSON object, and must hold the same `id` and `type`.
#[pyclass(module = "ai_sdk_conversation", extends = ConversationPart, frozen, immutable_type)]
pub struct UnknownPart;

impl Leaf for UnknownPart {
    type Base = View;
}

/// What follows a parameter's name in the signature that `help()` shows.
#[rustfmt::skip]
macro_rules! default {
    (OptionalStr) => { "=None" };
    (OptionalMap) => { "=None" };
    (OptionalData) => { "=None" };
    (Bool) => { "=False" };
    (Flag) => { "=False" };
    (InlineData) => { ", data_extra=None" };
    ($required:ident) => { "" };
}

macro_rules! define_parts {
    ($($(#[doc = $doc:tt])* $class:ident $tag:literal {
        $($(#[doc = $field_doc:tt])* $name:ident $key:literal $rule:ident,)*
    })*) => {
        $(
            #[doc = concat!(
                stringify!($class), "(*, id, ", $(stringify!($name), default!($rule), ", ",)*
                "extra=None)\n--\n"
            )]
            $(#[doc = $doc])*
            #[pyclass(module = "ai_sdk_conversation", extends = ConversationPart, frozen, immutable_type)]
            pub struct $class;

            impl Leaf for $class {
                type Base = View;
            }
        )*

        pub fn part_view(py: Python<'_>, part: model::Part) -> Object<'_> {
            let (kind, base) = (part.kind(), View::new(Record::Part(part)));
            match kind {
                $(Kind::$class => new_leaf(py, $class, base),)*
                _ => new_leaf(py, UnknownPart, base),
            }
        }
    };
}
with_parts!(define_parts);

#[inline(always)]
pub fn message_view(py: Python<'_>, message: Message) -> Object<'_> {
    let own = ConversationMessage {
        role: runtime::member(py, Rule::Role, message.role())?.unbind(),
        status: runtime::member(py, Rule::MessageStatus, message.status())?.unbind(),
    };
    new_leaf(py, own, View::new(Record::Message(message)))
}

/// A new object of the record's class.
#[inline(always)]
pub fn view_of(py: Python<'_>, record: Record) -> Object<'_> {
    match record {
        Record::Part(part) => part_view(py, part),
        Record::Message(message) => message_view(py, message),
        record => other_view(py, record),
    }
}

fn other_view(py: Python<'_>, record: Record) -> Object<'_> {
    memory::check()?;
    let (kind, base) = (record.kind(), PyClassInitializer::from(View::new(record)));
    Ok(match kind {
        Kind::Conversation => Bound::new(py, base.add_subclass(Conversation))?.into_any(),
        Kind::ConversationFileBytes => {
            Bound::new(py, base.add_subclass(ConversationFileBytes))?.into_any()
        }
        _ => Bound::new(py, base.add_subclass(ConversationFileProviderReference))?.into_any(),
    })
}

/// What a lazy sequence holds.
pub enum Items {
    Messages(Arc<Messages>),
    Parts(Message, OnceBox<Vec<Slot>>),
}

/// An immutable sequence of messages or parts. It equals a list or a tuple of equal items.
#[pyclass(
    name = "_Sequence",
    module = "ai_sdk_conversation._core",
    frozen,
    sequence
)]
pub struct RecordSequence {
    pub items: Items,
}
