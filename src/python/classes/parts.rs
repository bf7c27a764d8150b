//! The methods of the parts. Those of the known ones are made from the schema's table.

use super::arguments::with_call;
use super::construct::{New, construct};
use super::fields::{Kept, extensions};
use super::types::{self, ConversationPart, Object, UnknownPart};
use crate::python::ffi::{make_leaf, set_constructor};
use crate::python::to_python::frozen;
use crate::schema::Kind;
use crate::schema::table::with_parts;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

#[pymethods]
impl ConversationPart {
    /// The id, unique among the messages and parts of a conversation.
    #[getter]
    fn id<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        (this.as_super().get()).get(this.py(), const { Kind::UnknownPart.field("id") })
    }

    /// The part's type on the wire, such as "text".
    #[getter]
    fn r#type<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        (this.as_super().get()).get(this.py(), const { Kind::UnknownPart.field("type") })
    }
}

#[pymethods]
impl UnknownPart {
    #[new]
    #[pyo3(signature = (*args, **fields), text_signature = None)]
    fn create<'py>(args: &Bound<'py, PyTuple>, fields: Option<&Bound<'py, PyDict>>) -> Object<'py> {
        with_call(args.py(), args.as_slice(), fields, |call| {
            construct(Kind::UnknownPart, &call, None)
        })
    }

    /// The entire JSON object, `id` and `type` included.
    #[getter]
    fn raw<'py>(this: &Bound<'py, Self>) -> Object<'py> {
        let (py, part) = (this.py(), this.as_super().as_super().get());
        part.kept(py, Kept::Content, || {
            frozen(py, part.record.fields().value())
        })
    }
}

/// Redacted reasoning shows its data as plain bytes, so the data's extension fields need a name.
macro_rules! define_methods {
    (RedactedReasoningPart $class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class {
            $($methods)*

            /// The extension fields of the data object that holds the bytes.
            #[getter]
            fn data_extra<'py>(this: &Bound<'py, Self>) -> Object<'py> {
                let part = this.as_super().as_super().get().record.fields();
                extensions(this.py(), part.data().expect("the field is required"))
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
            use types::$class;

            define_methods!($class $class {
                #[new]
                #[pyo3(signature = (*args, **fields), text_signature = None)]
                fn create<'py>(args: &Bound<'py, PyTuple>, fields: Option<&Bound<'py, PyDict>>) -> Object<'py> {
                    with_call(args.py(), args.as_slice(), fields, |call| construct(Kind::$class, &call, None))
                }

                $(
                    $(#[doc = $field_doc])*
                    #[getter]
                    fn $name<'py>(this: &Bound<'py, Self>) -> Object<'py> {
                        let field = const { Kind::$class.field(stringify!($name)) };
                        this.as_super().as_super().get().get(this.py(), field)
                    }
                )*
            });
        )*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            module.add_class::<ConversationPart>()?;
            $(
                module.add_class::<$class>()?;
                make_leaf::<$class>(module.py());
                set_constructor::<New<{ Kind::$class as u8 }>>(&module.py().get_type::<$class>());
            )*
            module.add_class::<UnknownPart>()?;
            make_leaf::<UnknownPart>(module.py());
            Ok(())
        }
    };
}
with_parts!(define_classes);
