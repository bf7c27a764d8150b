//! Any JSON value, with plain or frozen containers.

use super::strings::{Position, ShortStrings, next_str};
use crate::json::number::{self, Number};
use crate::json::{Cursor, Type, Value};
use crate::python::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt};

#[inline(always)]
pub fn frozen<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    match value.of_type() {
        Type::String => Ok(next_str(py, &mut value.cursor())?.into_any()),
        _ => Trees::new(py, Containers::Frozen).build(&mut value.cursor()),
    }
}

pub fn plain<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    Trees::new(py, Containers::Plain).build(&mut value.cursor())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Containers {
    Plain,
    Frozen,
}

pub struct Trees<'py> {
    py: Python<'py>,
    containers: Containers,
    strings: ShortStrings,
    /// The error lives here, so that the recursion returns in one register.
    error: Option<PyErr>,
}

impl<'py> Trees<'py> {
    #[inline]
    pub fn new(py: Python<'py>, containers: Containers) -> Self {
        Self {
            py,
            containers,
            strings: ShortStrings::default(),
            error: None,
        }
    }

    /// The next value. Recursion is safe: validated text is hardly deeper than a tree.
    #[inline]
    pub fn build(&mut self, cursor: &mut Cursor<'_>) -> PyResult<Bound<'py, PyAny>> {
        self.value(cursor).ok_or_else(|| self.take_error())
    }

    /// Reads what is left of an object.
    #[inline(always)]
    pub fn add_members(
        &mut self,
        dict: &Bound<'py, PyDict>,
        cursor: &mut Cursor<'_>,
    ) -> PyResult<()> {
        self.members(dict, cursor).ok_or_else(|| self.take_error())
    }

    #[cold]
    fn take_error(&mut self) -> PyErr {
        self.error.take().expect("a failure leaves its error")
    }

    #[inline(always)]
    fn succeeded<T>(&mut self, result: PyResult<T>) -> Option<T> {
        result.map_err(|error| self.error = Some(error)).ok()
    }

    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor<'_>) -> Option<Bound<'py, PyAny>> {
        match cursor.peek().of_type() {
            Type::String => self.string(cursor, Position::Value),
            _ => self.other(cursor),
        }
    }

    #[inline(always)]
    fn string(&mut self, cursor: &mut Cursor<'_>, position: Position) -> Option<Bound<'py, PyAny>> {
        let built = self.strings.next(self.py, cursor, position);
        self.succeeded(built).map(Bound::into_any)
    }

    fn other(&mut self, cursor: &mut Cursor<'_>) -> Option<Bound<'py, PyAny>> {
        let (py, value) = (self.py, cursor.peek());
        match value.of_type() {
            Type::Object => self.object(cursor),
            Type::Array => self.array(cursor),
            Type::Bool => Some(
                PyBool::new(py, cursor.skip() == b"true")
                    .to_owned()
                    .into_any(),
            ),
            Type::Null => {
                cursor.skip();
                Some(py.None().into_bound(py))
            }
            _ => self.succeeded(build_number(py, cursor.skip())),
        }
    }

    #[inline(never)]
    fn object(&mut self, cursor: &mut Cursor<'_>) -> Option<Bound<'py, PyAny>> {
        let dict = self.succeeded(match self.containers {
            Containers::Plain => ffi::new_dict(self.py),
            Containers::Frozen => ffi::new_frozen_dict(self.py),
        })?;
        self.members(&dict, cursor)?;
        Some(self.finished(dict.into_any()))
    }

    #[inline(always)]
    fn members(&mut self, dict: &Bound<'py, PyDict>, cursor: &mut Cursor<'_>) -> Option<()> {
        while cursor.next_in(b'{') {
            let key = self.string(cursor, Position::Key)?;
            cursor.take(1);
            let value = self.value(cursor)?;
            self.succeeded(ffi::set_item(dict, &key, &value))?;
        }
        Some(())
    }

    #[inline(never)]
    fn array(&mut self, cursor: &mut Cursor<'_>) -> Option<Bound<'py, PyAny>> {
        let list = self.succeeded(match self.containers {
            Containers::Plain => ffi::empty_list(self.py),
            Containers::Frozen => ffi::new_frozen_list(self.py),
        })?;
        while cursor.next_element() {
            let value = self.value(cursor)?;
            self.succeeded(list.append(value))?;
        }
        Some(self.finished(list.into_any()))
    }

    #[inline(always)]
    fn finished(&mut self, container: Bound<'py, PyAny>) -> Bound<'py, PyAny> {
        if self.containers == Containers::Frozen {
            ffi::untrack(&container);
        }
        container
    }
}

pub(super) fn build_number<'py>(py: Python<'py>, literal: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match number::value(literal) {
        Number::Integer(integer) => ffi::new_int(py, integer),
        Number::Float(float) => ffi::new_float(py, float),
        Number::Big(digits) => py
            .get_type::<PyInt>()
            .call1((ffi::copied_bytes(py, digits)?,)),
    }
}
