//! The methods of conversations, messages and file data.

use super::arguments::with_call;
use super::construct::{self, New, construct};
use super::fields::Kept;
use super::items;
use super::types::{
    Conversation, ConversationFileBytes, ConversationFileProviderReference, ConversationMessage,
    Items, Object, part_view, view_of,
};
use crate::model::{self, Record};
use crate::python::ffi::{make_leaf, set_constructor};
use crate::python::from_python;
use crate::python::to_python::{joined_str, str_of};
use crate::schema::Kind;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

/// The methods of a value class: its constructor, a getter for each plain field, then its own.
macro_rules! define_methods {
    ($class:ident { $($(#[doc = $doc:tt])* $name:ident,)* } $($methods:tt)*) => {
        #[pymethods]
        impl $class {
            #[new]
            #[pyo3(signature = (*args, **fields), text_signature = None)]
            fn create<'py>(args: &Bound<'py, PyTuple>, fields: Option<&Bound<'py, PyDict>>) -> Object<'py> {
                with_call(args.py(), args.as_slice(), fields, |call| construct(Kind::$class, &call, None))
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

impl Conversation {
    fn with_messages<'py>(this: &Bound<'py, Self>, messages: model::Messages) -> Object<'py> {
        view_of(
            this.py(),
            Record::Conversation(Self::of(this).with_messages(messages)),
        )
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
        let (py, view) = (this.py(), this.as_super().get());
        view.kept(py, Kept::Content, || Items::Messages(Self::of(this).messages.clone()).lazy(py))
    }

    /// Return a conversation with these messages added at the end.
    #[pyo3(signature = (*messages))]
    fn append<'py>(this: &Bound<'py, Self>, messages: &Bound<'py, PyTuple>) -> Object<'py> {
        let conversation = Self::of(this);
        let added = construct::messages(messages, conversation.messages.len())?;
        Self::with_messages(this, conversation.messages.appended(added)?)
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
        Self::with_messages(this, conversation.messages.replaced(index, message.clone())?)
    }

    /// Return the message with this id, or raise KeyError.
    fn message<'py>(this: &Bound<'py, Self>, id: Bound<'py, PyString>) -> Object<'py> {
        let messages = &Self::of(this).messages;
        match from_python::with_str(&id, |id| messages.memo(messages.position(id)?))? {
            Some(memo) => items::message(this.py(), memo),
            None => Err(PyKeyError::new_err(id.unbind())),
        }
    }

    /// Return the ToolCallPart with this call id, or raise KeyError.
    fn tool_call<'py>(this: &Bound<'py, Self>, call_id: Bound<'py, PyString>) -> Object<'py> {
        let messages = &Self::of(this).messages;
        let place = from_python::with_str(&call_id, |call_id| messages.place_of_call(call_id))?;
        let Some((message, index)) = place.and_then(|place| messages.get(place.message).zip(place.part)) else {
            return Err(PyKeyError::new_err(call_id.unbind()));
        };
        part_view(this.py(), message.taken_out()?.part(index).expect("the place of a part"))
    }
}

define_methods! {
    ConversationMessage {
        /// The id, unique among the messages and parts of a conversation.
        id,
        /// The app's own data.
        metadata,
    }

    /// The parts, as an immutable sequence.
    #[getter]
    fn parts<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        let (py, view) = (this.py(), this.as_super().get());
        view.kept(py, Kept::Content, || items::parts_of(py, Self::of(this)))
    }

    /// The texts of the TextParts, joined with nothing between them.
    #[getter]
    fn text<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyString>> {
        let texts = Self::of(this).parts().filter(|part| part.kind() == Kind::TextPart);
        joined_str(this.py(), texts.filter_map(|part| part.string("text")))
    }
}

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

define_methods! {
    ConversationFileProviderReference {
        /// The provider.
        namespace,
        /// The provider's id for the file.
        id,
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! add {
        ($($class:ident)*) => {$(
            module.add_class::<$class>()?;
            set_constructor::<New<{ Kind::$class as u8 }>>(&module.py().get_type::<$class>());
        )*};
    }
    add!(Conversation ConversationMessage ConversationFileBytes ConversationFileProviderReference);
    make_leaf::<ConversationMessage>(module.py());
    Ok(())
}
