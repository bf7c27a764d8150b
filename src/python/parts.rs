//! The classes of the parts. The known ones are made from the schema's table.

use super::construct;
use super::record::{self, CONTENT_SLOT, Record, Value};
use crate::model;
use crate::schema::Kind;
use crate::schema::table::with_parts;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// One piece of a message. Build one of its subclasses, or an UnknownPart for a type of your own.
#[pyclass(module = "ai_sdk_conversation", extends = Record, subclass, frozen, immutable_type)]
pub struct ConversationPart;

#[pymethods]
impl ConversationPart {
    /// The id, unique among the messages and parts of a conversation.
    #[getter]
    fn id<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        (this.as_super().get()).get(this.py(), const { Kind::UnknownPart.field("id") })
    }

    /// The part's type on the wire, such as "text".
    #[getter]
    fn r#type<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        (this.as_super().get()).get(this.py(), const { Kind::UnknownPart.field("type") })
    }
}

#[inline]
fn initializer(record: Record) -> PyClassInitializer<ConversationPart> {
    PyClassInitializer::from(record).add_subclass(ConversationPart)
}

/// UnknownPart(*, id, type, raw)
/// --
///
/// A part of a type that this version of the format does not define, kept whole.
///
/// `raw` is the entire JSON object, and must hold the same `id` and `type`.
#[pyclass(module = "ai_sdk_conversation", extends = ConversationPart, frozen, immutable_type)]
pub struct UnknownPart;

#[pymethods]
impl UnknownPart {
    #[new]
    #[pyo3(signature = (*args, **fields), text_signature = None)]
    fn new(
        args: &Bound<'_, PyTuple>,
        fields: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        Ok(initializer(construct::new(Kind::UnknownPart, args, fields)?).add_subclass(Self))
    }

    /// The entire JSON object, `id` and `type` included.
    #[getter]
    fn raw<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, part) = (this.py(), this.as_super().as_super().get());
        part.cached(py, CONTENT_SLOT, || {
            record::frozen(py, part.value.fields().json, 0)
        })
    }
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

/// Redacted reasoning shows its data as plain bytes, so the data's extension fields need a name.
macro_rules! define_methods {
    (RedactedReasoningPart $class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class {
            $($methods)*

            /// The extension fields of the data object that holds the bytes.
            #[getter]
            fn data_extra<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
                let part = this.as_super().as_super().get().value.fields();
                let at = part.find(const { Kind::$class.field("data") }).unwrap_or_default();
                record::extensions(this.py(), part.data(at))
            }
        }
    };
    ($other:ident $class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class { $($methods)* }
    };
}

macro_rules! define_classes {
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

            define_methods!($class $class {
                #[new]
                #[pyo3(signature = (*args, **fields), text_signature = None)]
                fn new(
                    args: &Bound<'_, PyTuple>,
                    fields: Option<&Bound<'_, PyDict>>,
                ) -> PyResult<PyClassInitializer<Self>> {
                    Ok(initializer(construct::new(Kind::$class, args, fields)?).add_subclass(Self))
                }

                $(
                    $(#[doc = $field_doc])*
                    #[getter]
                    fn $name<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
                        let field = const { Kind::$class.field(stringify!($name)) };
                        this.as_super().as_super().get().get(this.py(), field)
                    }
                )*
            });
        )*

        #[inline(always)]
        pub fn view(py: Python<'_>, part: model::Record) -> PyResult<Bound<'_, PyAny>> {
            let kind = part.kind();
            let part = initializer(Value::Other(part).into());
            Ok(match kind {
                $(Kind::$class => Bound::new(py, part.add_subclass($class))?.into_any(),)*
                _ => Bound::new(py, part.add_subclass(UnknownPart))?.into_any(),
            })
        }

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            module.add_class::<ConversationPart>()?;
            $(module.add_class::<$class>()?;)*
            module.add_class::<UnknownPart>()
        }
    };
}
with_parts!(define_classes);
