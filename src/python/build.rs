//! From canonical JSON to Python values.

use super::objects::{new_frozen_dict, new_frozen_list, new_str};
use crate::json::number::{self, Number};
use crate::json::{string, unicode, walk};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// A value, and the end of its text.
type Built<'py, T = PyAny> = PyResult<(Bound<'py, T>, usize)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Containers {
    Plain,
    Frozen,
}

/// Recursion is safe here: validated text is at most a few levels deeper than a tree.
pub struct Builder<'py> {
    py: Python<'py>,
    containers: Containers,
}

impl<'py> Builder<'py> {
    pub fn new(py: Python<'py>, containers: Containers) -> Self {
        Self { py, containers }
    }

    #[inline]
    pub fn value(&mut self, text: &[u8], at: usize) -> Built<'py> {
        let py = self.py;
        let boolean = |value| PyBool::new(py, value).to_owned().into_any();
        match text[at] {
            b'"' => build_str(py, text, at).map(|(string, end)| (string.into_any(), end)),
            b'{' => self.object(text, at),
            b'[' => self.array(text, at),
            b't' => Ok((boolean(true), at + 4)),
            b'f' => Ok((boolean(false), at + 5)),
            b'n' => Ok((py.None().into_bound(py), at + 4)),
            _ => {
                let end = walk::skip_scalar(text, at);
                Ok((build_number(py, &text[at..end])?, end))
            }
        }
    }

    fn object(&mut self, text: &[u8], start: usize) -> Built<'py> {
        let dict = match self.containers {
            Containers::Plain => PyDict::new(self.py),
            Containers::Frozen => new_frozen_dict(self.py)?,
        };
        let mut at = start + usize::from(text[start + 1] == b'}');
        while text[at] != b'}' {
            let (key, colon) = build_str(self.py, text, at + 1)?;
            let value;
            (value, at) = self.value(text, colon + 1)?;
            dict.set_item(key, value)?;
        }
        Ok((dict.into_any(), at + 1))
    }

    fn array(&mut self, text: &[u8], start: usize) -> Built<'py> {
        let list = match self.containers {
            Containers::Plain => PyList::empty(self.py),
            Containers::Frozen => new_frozen_list(self.py)?,
        };
        let mut at = start + usize::from(text[start + 1] == b']');
        while text[at] != b']' {
            let value;
            (value, at) = self.value(text, at + 1)?;
            list.append(value)?;
        }
        Ok((list.into_any(), at + 1))
    }
}

fn build_number<'py>(py: Python<'py>, literal: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match number::value(literal) {
        Number::Integer(integer) => Ok(PyInt::new(py, integer).into_any()),
        Number::Float(float) => Ok(PyFloat::new(py, float).into_any()),
        Number::Big(digits) => py.get_type::<PyInt>().call1((digits,)),
    }
}

#[inline]
pub fn build_str<'py>(py: Python<'py>, text: &[u8], at: usize) -> Built<'py, PyString> {
    if let Some(end) = string::plain_end(text, at) {
        return Ok((new_str(py, &text[at + 1..end - 1], 0x7f)?, end));
    }
    let end = string::skip(text, at);
    Ok((str_of_body(py, &text[at + 1..end - 1])?, end))
}

pub fn str_of_body<'py>(py: Python<'py>, body: &[u8]) -> PyResult<Bound<'py, PyString>> {
    let points: Vec<u32> = unicode::points(body).collect();
    match points.iter().fold(0, |bits, point| bits | point) {
        bits @ ..=0xff => {
            let narrow: Vec<u8> = points.iter().map(|&point| point as u8).collect();
            new_str(py, &narrow, bits | 0x7f)
        }
        0x100..=0xffff => {
            let narrow: Vec<u16> = points.iter().map(|&point| point as u16).collect();
            new_str(py, &narrow, 0xffff)
        }
        _ => new_str(py, &points, 0x10ffff),
    }
}
