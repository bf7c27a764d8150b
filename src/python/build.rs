//! From canonical JSON to Python values.

use super::objects::{new_frozen_dict, new_frozen_list, untrack};
use super::strings::{Place, ShortStrings, build_str};
use crate::json::number::{self, Number};
use crate::json::walk;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Containers {
    Plain,
    Frozen,
}

pub struct Builder<'py> {
    py: Python<'py>,
    containers: Containers,
    strings: ShortStrings,
    /// The position and the error live here, so that the recursion returns in one register.
    at: usize,
    error: Option<PyErr>,
}

impl<'py> Builder<'py> {
    #[inline]
    pub fn new(py: Python<'py>, containers: Containers) -> Self {
        Self {
            py,
            containers,
            strings: ShortStrings::default(),
            at: 0,
            error: None,
        }
    }

    /// The value at `at`. Recursion is safe: validated text is hardly deeper than a tree.
    #[inline]
    pub fn build(&mut self, text: &[u8], at: usize) -> PyResult<Bound<'py, PyAny>> {
        if text[at] == b'"' {
            return Ok(build_str(self.py, text, at)?.0.into_any());
        }
        self.at = at;
        let value = self.other(text);
        value.ok_or_else(|| self.error.take().expect("a failure leaves its error"))
    }

    #[inline(always)]
    fn succeeded<T>(&mut self, result: PyResult<T>) -> Option<T> {
        result.map_err(|error| self.error = Some(error)).ok()
    }

    #[inline(always)]
    fn value(&mut self, text: &[u8]) -> Option<Bound<'py, PyAny>> {
        match text[self.at] {
            b'"' => self.string(text, Place::Value),
            _ => self.other(text),
        }
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8], place: Place) -> Option<Bound<'py, PyAny>> {
        let built = self.strings.build(self.py, text, self.at, place);
        let string;
        (string, self.at) = self.succeeded(built)?;
        Some(string.into_any())
    }

    fn other(&mut self, text: &[u8]) -> Option<Bound<'py, PyAny>> {
        let (py, start) = (self.py, self.at);
        let first = text[start];
        match first {
            b'{' => return self.object(text),
            b'[' => return self.array(text),
            _ => self.at = walk::skip_scalar(text, start),
        }
        match first {
            b't' | b'f' => Some(PyBool::new(py, first == b't').to_owned().into_any()),
            b'n' => Some(py.None().into_bound(py)),
            _ => self.succeeded(build_number(py, &text[start..self.at])),
        }
    }

    #[inline(never)]
    fn object(&mut self, text: &[u8]) -> Option<Bound<'py, PyAny>> {
        let dict = match self.containers {
            Containers::Plain => PyDict::new(self.py),
            Containers::Frozen => self.succeeded(new_frozen_dict(self.py))?,
        };
        self.at += usize::from(text[self.at + 1] == b'}');
        while text[self.at] != b'}' {
            self.at += 1;
            let key = self.string(text, Place::Key)?;
            self.at += 1;
            let value = self.value(text)?;
            self.succeeded(dict.set_item(key, value))?;
        }
        Some(self.finished(dict.into_any()))
    }

    #[inline(never)]
    fn array(&mut self, text: &[u8]) -> Option<Bound<'py, PyAny>> {
        let list = match self.containers {
            Containers::Plain => PyList::empty(self.py),
            Containers::Frozen => self.succeeded(new_frozen_list(self.py))?,
        };
        self.at += usize::from(text[self.at + 1] == b']');
        while text[self.at] != b']' {
            self.at += 1;
            let value = self.value(text)?;
            self.succeeded(list.append(value))?;
        }
        Some(self.finished(list.into_any()))
    }

    #[inline(always)]
    fn finished(&mut self, container: Bound<'py, PyAny>) -> Bound<'py, PyAny> {
        self.at += 1;
        if self.containers == Containers::Frozen {
            untrack(&container);
        }
        container
    }
}

fn build_number<'py>(py: Python<'py>, literal: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match number::value(literal) {
        Number::Integer(integer) => Ok(PyInt::new(py, integer).into_any()),
        Number::Float(float) => Ok(PyFloat::new(py, float).into_any()),
        Number::Big(digits) => py.get_type::<PyInt>().call1((digits,)),
    }
}
