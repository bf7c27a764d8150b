//! The classes of conversations, messages and file data.

use super::record::{CONTENT_SLOT, Record, Value};
use super::sequence::{Records, parts_of};
use super::strings::{joined_str, str_of};
use super::writer::Writer;
use super::{construct, runtime};

use crate::model;
use crate::schema::{Kind, Rule};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// The methods of a value class: its constructor, a getter for each plain field, then its own.
macro_rules! define_methods {
    ($class:ident { $($(#[doc = $doc:tt])* $name:ident,)* } $($methods:tt)*) => {
        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = (*args, **fields), text_signature = None)]
            fn new(
                args: &Bound<'_, PyTuple>,
                fields: Option<&Bound<'_, PyDict>>,
            ) -> PyResult<PyClassInitializer<Self>> {
                let record = construct::new(Kind::$class, args, fields)?;
                Ok(PyClassInitializer::from(record).add_subclass(Self))
            }

            $(
                $(#[doc = $doc])*
                #[getter]
                fn $name<'py>(this: &Bound<'py, Self>) -> Object<'py> {
                    let field = const { Kind::$class.field(stringify!($name)) };
                    this.as_super().get().get(this.py(), field)
                }
            )*

            $($methods)*
        }
    };
}

/// Conversation(*, id, messages, metadata=None, schema_version=1, extra=None)
/// --
///
/// An immutable, valid snapshot of a conversation. Edits return a new one that shares the rest.
#[pyclass(module = "ai_sdk_conversation", extends = Record, frozen, immutable_type)]
pub struct Conversation;

impl Conversation {
    pub fn of<'a>(this: &'a Bound<'_, Self>) -> &'a model::Conversation {
        match &this.as_super().get().value {
            Value::Conversation(conversation) => conversation,
            _ => unreachable!("the class follows from the value"),
        }
    }
}

define_methods! {
    Conversation {
        /// The version of the wire format, which is always 1.
        schema_version,
        /// The conversation's id.
        id,
        /// The app's own data.
        metadata,
    }

    /// The messages, as an immutable sequence.
    #[getter]
    fn messages<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        Records::Messages(Self::of(this).messages.clone()).lazy(this.py())
    }

    /// Return a conversation with these messages added at the end.
    #[pyo3(signature = (*messages))]
    fn append<'py>(this: &Bound<'py, Self>, messages: &Bound<'py, PyTuple>) -> Object<'py> {
        let conversation = Self::of(this);
        let added = construct::messages(messages, conversation.messages.len())?;
        let messages = conversation.messages.appended(added)?;
        Value::Conversation(conversation.with_messages(messages)).view(this.py())
    }

    /// Return a conversation with `message` in place of the one that has its id.
    ///
    /// Raises KeyError if there is none.
    fn with_message<'py>(
        this: &Bound<'py, Self>,
        message: &Bound<'py, ConversationMessage>,
    ) -> Object<'py> {
        let (py, conversation, message) = (this.py(), Self::of(this), ConversationMessage::of(message));
        let Some(index) = conversation.messages.position(message.id()) else {
            return Err(PyKeyError::new_err(str_of(py, message.id())?.unbind()));
        };
        let messages = conversation.messages.replaced(index, message.clone())?;
        Value::Conversation(conversation.with_messages(messages)).view(py)
    }

    /// Return the message with this id, or raise KeyError.
    fn message<'py>(this: &Bound<'py, Self>, id: Bound<'py, PyString>) -> Object<'py> {
        let messages = &Self::of(this).messages;
        match messages.position(&Writer::json(&id)?).and_then(|index| messages.get(index)) {
            Some(message) => ConversationMessage::alone(this.py(), message),
            None => Err(PyKeyError::new_err(id.unbind())),
        }
    }

    /// Return the ToolCallPart with this call id, or raise KeyError.
    fn tool_call<'py>(this: &Bound<'py, Self>, call_id: Bound<'py, PyString>) -> Object<'py> {
        let found = Self::of(this).messages.tool_call(&Writer::json(&call_id)?);
match found.and_then(|(message, index)| message.kept(message.size()).part(index)) {
            Some(call) => Value::Other(call).view(this.py()),
            None => Err(PyKeyError::new_err(call_id.unbind())),
        }
    }
}

/// ConversationMessage(*, id, role, parts, status='complete', metadata=None, extra=None)
/// --
///
/// One turn of a conversation, made of parts.
#[pyclass(module = "ai_sdk_conversation", extends = Record, frozen, immutable_type)]
pub struct ConversationMessage;

impl ConversationMessage {
    /// A view of a message that is taken out of its conversation.
    #[inline(always)]
    pub fn alone<'py>(py: Python<'py>, message: &model::Message) -> Object<'py> {
        let record = Value::Message(message.kept(message.size())).into();
        view(py, Kind::ConversationMessage, record)
    }

    #[inline]
    pub fn of<'a>(this: &'a Bound<'_, Self>) -> &'a model::Message {
        match &this.as_super().get().value {
            Value::Message(message) => message,
            _ => unreachable!("the class follows from the value"),
        }
    }
}

define_methods! {
    ConversationMessage {
        /// The id, unique among the messages and parts of a conversation.
        id,
        /// The app's own data.
        metadata,
    }

    /// The ConversationRole.
    #[getter]
    fn role<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        runtime::member(this.py(), Rule::Role, Self::of(this).role())
    }

    /// The ConversationMessageStatus.
    #[getter]
    fn status<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        runtime::member(this.py(), Rule::MessageStatus, Self::of(this).status())
    }

    /// The parts, as an immutable sequence.
    #[getter]
    fn parts<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        let (py, view) = (this.py(), this.as_super().get());
        view.cached(py, CONTENT_SLOT, || parts_of(py, Self::of(this)))
    }

    /// The texts of the TextParts, joined with nothing between them.
    #[getter]
    fn text<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyString>> {
        let texts = Self::of(this).parts().filter(|part| part.kind == Kind::TextPart);
        let texts = texts.filter_map(|part| part.get(const { Kind::TextPart.field("text") }));
        joined_str(this.py(), &texts.collect::<Vec<_>>())
    }
}

/// ConversationFileBytes(bytes, *, extra=None)
/// --
///
/// The contents of a file, stored in the snapshot as base64.
#[pyclass(module = "ai_sdk_conversation", extends = Record, frozen, immutable_type)]
pub struct ConversationFileBytes;

define_methods! {
    ConversationFileBytes {
        /// The contents, decoded on each access.
        bytes,
    }

    #[classattr]
    fn __match_args__() -> (&'static str,) {
        ("bytes",)
    }
}

/// ConversationFileProviderReference(*, namespace, id, extra=None)
/// --
///
/// A file that a model provider holds.
#[pyclass(module = "ai_sdk_conversation", extends = Record, frozen, immutable_type)]
pub struct ConversationFileProviderReference;

define_methods! {
    ConversationFileProviderReference {
        /// The provider.
        namespace,
        /// The provider's id for the file.
        id,
    }
}

#[inline(always)]
pub fn view(py: Python<'_>, kind: Kind, record: Record) -> Object<'_> {
    let record = PyClassInitializer::from(record);
    Ok(match kind {
        Kind::Conversation => Bound::new(py, record.add_subclass(Conversation))?.into_any(),
        Kind::ConversationMessage => {
            Bound::new(py, record.add_subclass(ConversationMessage))?.into_any()
        }
        Kind::ConversationFileBytes => {
            Bound::new(py, record.add_subclass(ConversationFileBytes))?.into_any()
        }
        _ => Bound::new(py, record.add_subclass(ConversationFileProviderReference))?.into_any(),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Conversation>()?;
    module.add_class::<ConversationMessage>()?;
    module.add_class::<ConversationFileBytes>()?;
    module.add_class::<ConversationFileProviderReference>()
}
