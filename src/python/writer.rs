//! From Python values to respelled JSON.
//!
//! The validator judges what is written here. The writer refuses only what JSON cannot express, and
//! stops at the limits on trees, because a heavily shared list would expand without bound.

use super::objects::{next_item, str_data};
use super::runtime;
use crate::error::{Code, Error};
use crate::json::scan::Stop;
use crate::json::{MAX_TREE_DEPTH, MAX_TREE_NODES, describe, number, transcode};

use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{
    PyBool, PyDict, PyFloat, PyInt, PyIterator, PyList, PyMapping, PyString, PyTuple,
};

pub type Written<T = ()> = Result<T, Failure>;

pub struct Failure(Box<Cause>);

enum Cause {
    Python(PyErr),
    /// With the containers that it has left so far, innermost first.
    Invalid(Error, Vec<Crossed>),
}

struct Crossed {
    address: usize,
    step: String,
}

impl From<PyErr> for Failure {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self(Box::new(Cause::Python(error)))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Cause::Invalid(error, Vec::new())))
    }
}

impl From<Failure> for PyErr {
    #[cold]
    fn from(failure: Failure) -> Self {
        match *failure.0 {
            Cause::Python(error) => error,
            Cause::Invalid(error, trail) => located(error, trail).into(),
        }
    }
}

impl Failure {
    /// Whether the value is at fault, and not the Python code or the memory that it needed.
    pub fn is_invalid(&self) -> bool {
        matches!(&*self.0, Cause::Invalid(error, _) if error.code != Code::OutOfMemory)
    }

    /// Prefixes the path with the step from a record to one of its fields.
    #[cold]
    pub fn within(self, steps: &str) -> Self {
        match *self.0 {
            Cause::Invalid(error, trail) => located(error, trail).within(steps).into(),
            Cause::Python(error) => error.into(),
        }
    }

    #[cold]
    fn leaving(mut self, container: &Bound<'_, PyAny>, step: String) -> Self {
        if let Cause::Invalid(_, trail) = &mut *self.0 {
            let address = container.as_ptr().addr();
            trail.push(Crossed { address, step });
        }
        self
    }
}

/// A cycle shows as a limit that was reached, so only a failure pays for looking for one.
fn located(error: Error, mut trail: Vec<Crossed>) -> Error {
    trail.reverse();
    let steps = |trail: &[Crossed]| trail.iter().map(|c| c.step.as_str()).collect::<String>();
    let repeats = |&n: &usize| trail[..n].iter().any(|c| c.address == trail[n].address);
    match (0..trail.len()).find(repeats) {
        Some(n) => {
            Error::new(Code::Cycle, "this value contains itself").within(&steps(&trail[..n]))
        }
        None if error.code == Code::TooManyNodes => error,
        None => error.within(&steps(&trail)),
    }
}

/// An error that names the Python type of `found`.
#[cold]
pub fn wrong_type(code: Code, expected: &str, found: &Bound<'_, PyAny>) -> Failure {
    match found.get_type().name() {
        Ok(name) => Error::mismatch(code, expected, &name.to_string_lossy()).into(),
        Err(error) => error.into(),
    }
}

/// The items of any mapping.
pub enum Items<'py> {
    Dict(Bound<'py, PyDict>, isize),
    Other(Bound<'py, PyIterator>),
}

impl<'py> Items<'py> {
    #[inline(always)]
    pub fn of(value: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        // Other subclasses, such as OrderedDict, may keep an order or values of their own.
        if let Ok(dict) = value.cast::<PyDict>()
            && (dict.is_exact_instance_of::<PyDict>()
                || dict.is_exact_instance(runtime::frozen_dict(value.py())?))
        {
            return Ok(Some(Self::Dict(dict.clone(), 0)));
        }
        if !value.is_instance_of::<PyMapping>() {
            return Ok(None);
        }
        Ok(Some(Self::Other(value.call_method0("items")?.try_iter()?)))
    }

    #[inline(always)]
    pub fn next(&mut self) -> PyResult<Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
        match self {
            Self::Dict(dict, position) => Ok(next_item(dict, position)),
            Self::Other(items) => items.next().map(|item| item?.extract()).transpose(),
        }
    }
}

#[inline]
pub fn is_array(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()
}

/// Calls `visit` with each element of a list or a tuple. `false` if the value is neither.
#[inline]
pub fn each_element<'py>(
    value: &Bound<'py, PyAny>,
    mut visit: impl FnMut(usize, &Bound<'py, PyAny>) -> Written,
) -> Written<bool> {
    if let Ok(list) = value.cast::<PyList>() {
        (list.iter().enumerate()).try_for_each(|(index, element)| visit(index, &element))?;
    } else if let Ok(tuple) = value.cast::<PyTuple>() {
        (tuple.as_slice().iter().enumerate()).try_for_each(|(index, item)| visit(index, item))?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

pub struct Writer {
    pub out: Vec<u8>,
    nodes_left: usize,
}

impl Writer {
    /// The largest valid field is a data object: a full tree of extensions, and three fields.
    const FIELD_NODES: usize = MAX_TREE_NODES + 3;
    /// More than the trees of any one record can hold together.
    const RECORD_NODES: usize = 8 * MAX_TREE_NODES;

    pub fn new() -> Self {
        Self {
            out: Vec::with_capacity(256),
            nodes_left: 0,
        }
    }

    /// The JSON of one value.
    pub fn json(value: &Bound<'_, PyAny>) -> Written<Vec<u8>> {
        let mut writer = Self::new();
        writer.field(value)?;
        Ok(writer.out)
    }

    /// Writes the value of one field.
    #[inline(always)]
    pub fn field(&mut self, value: &Bound<'_, PyAny>) -> Written {
        self.nodes_left = Self::FIELD_NODES;
        self.value(value, 0)
    }

    /// Writes a record that is given as a mapping. `special` may write the value of `special_key`
    /// itself, and says whether it did.
    #[inline(always)]
    pub fn record<'py>(
        &mut self,
        record: &Bound<'py, PyAny>,
        special_key: &[u8],
        mut special: impl FnMut(&mut Self, &Bound<'py, PyAny>) -> Written<bool>,
    ) -> Written {
        let Some(mut items) = Items::of(record)? else {
            return self.field(record);
        };
        let open = self.out.len();
        let mut nodes = 0;
        while let Some((key, value)) = items.next()? {
            let key = self.key(&key)?;
            if self.out[key.clone()] != *special_key || !special(self, &value)? {
                let written = self.field(&value);
                written.map_err(|failure| failure.within(&describe::key_step(&self.out[key])))?;
                nodes += Self::FIELD_NODES - self.nodes_left;
            }
            if nodes > Self::RECORD_NODES {
                return Err(describe::stop(Stop::TooManyNodes).into());
            }
        }
        self.close(open, b'{');
        Ok(())
    }

    /// Ends a container whose items were each written after a comma, from `open` on.
    #[inline]
    pub fn close(&mut self, open: usize, opener: u8) {
        match self.out.get_mut(open) {
            Some(first_comma) => *first_comma = opener,
            None => self.out.push(opener),
        }
        self.out.push(opener + 2);
    }

    /// Makes room, so that a value too large for memory is a `MemoryError` and not an abort.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Written {
        let reserved = self.out.try_reserve(bytes + 64);
        Ok(reserved.map_err(Error::from)?)
    }

    /// Appends text that is already JSON.
    #[inline]
    pub fn append(&mut self, json: &[u8]) -> Written {
        self.reserve(json.len())?;
        self.out.extend_from_slice(json);
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Written {
        let Some(nodes_left) = self.nodes_left.checked_sub(1) else {
            return Err(describe::stop(Stop::TooManyNodes).into());
        };
        self.nodes_left = nodes_left;
        match value.cast::<PyString>() {
            Ok(string) => self.string(string),
            Err(_) => self.other(value, depth),
        }
    }

    fn other(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Written {
        self.reserve(0)?;
        if value.is_instance_of::<PyDict>() {
            return self.object(value, depth);
        } else if value.is_none() {
            self.out.extend_from_slice(b"null");
        } else if let Ok(boolean) = value.cast::<PyBool>() {
            (self.out).extend_from_slice(if boolean.is_true() { b"true" } else { b"false" });
        } else if let Ok(integer) = value.cast::<PyInt>() {
            self.integer(integer)?;
        } else if is_array(value) {
            return self.array(value, depth);
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.float(float.value())?;
        } else {
            return self.object(value, depth);
        }
        Ok(())
    }

    fn array(&mut self, array: &Bound<'_, PyAny>, depth: usize) -> Written {
        let open = self.out.len();
        each_element(array, |index, element| {
            refuse_too_deep(depth)?;
            self.out.push(b',');
            let written = self.value(element, depth + 1);
            written.map_err(|failure| failure.leaving(array, format!("[{index}]")))
        })?;
        self.close(open, b'[');
        Ok(())
    }

    fn object(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Written {
        let Some(mut items) = Items::of(object)? else {
            return Err(wrong_type(Code::NotJson, "a JSON value", object));
        };
        let open = self.out.len();
        while let Some((key, value)) = items.next()? {
            refuse_too_deep(depth)?;
            let key = self.key(&key)?;
            let written = self.value(&value, depth + 1);
            written
                .map_err(|failure| failure.leaving(object, describe::key_step(&self.out[key])))?;
        }
        self.close(open, b'{');
        Ok(())
    }

    /// Writes `,"key":`, and returns where the key lies without its quotes.
    #[inline(always)]
    fn key(&mut self, key: &Bound<'_, PyAny>) -> Written<std::ops::Range<usize>> {
        let Ok(key) = key.cast::<PyString>() else {
            return Err(wrong_type(Code::NonStringKey, "keys of type str", key));
        };
        self.out.push(b',');
        let start = self.out.len();
        self.string(key)?;
        self.out.push(b':');
        Ok(start + 1..self.out.len() - 2)
    }

    #[inline(always)]
    pub fn string(&mut self, string: &Bound<'_, PyString>) -> Written {
        let data = str_data(string)?;
        self.reserve(longest_spelling(data))?;
        match data {
            PyStringData::Ucs1(points) => transcode::encode_narrow(points, &mut self.out),
            PyStringData::Ucs2(points) => transcode::encode(points, &mut self.out),
            PyStringData::Ucs4(points) => transcode::encode(points, &mut self.out),
        }
        Ok(())
    }

    fn integer(&mut self, integer: &Bound<'_, PyInt>) -> Written {
        if let Ok(small) = integer.extract::<i64>() {
            (self.out).extend_from_slice(itoa::Buffer::new().format(small).as_bytes());
            return Ok(());
        }
        // Through `int` itself, which a subclass cannot override. The size is checked first, because
        // printing a huge integer takes quadratic time.
        let class = integer.py().get_type::<PyInt>();
        let bits: usize = class.call_method1("bit_length", (integer,))?.extract()?;
        if bits > f64::MAX_EXP as usize {
            return Err(describe::stop(Stop::NonFinite).into());
        }
        let digits: String = class.call_method1("__repr__", (integer,))?.extract()?;
        self.reserve(digits.len())?;
        self.out.extend_from_slice(digits.as_bytes());
        Ok(())
    }

    fn float(&mut self, float: f64) -> Written {
        if !float.is_finite() {
            let found = float.to_string();
            return Err(Error::mismatch(Code::NonFiniteNumber, "a finite number", &found).into());
        }
        number::write_float(&mut self.out, float);
        Ok(())
    }
}

/// A byte can take six to spell. For a long string that guess is too wasteful, so they are counted.
#[inline(always)]
fn longest_spelling(data: PyStringData<'_>) -> usize {
    fn counted<P: Copy + Into<u32>>(points: &[P]) -> usize {
        let length = |&point: &P| match point.into() {
            ..0x20 | 0xd800..0xe000 => 6,
            0x22 | 0x5c => 2,
            0x20..0x80 => 1,
            0x80..0x800 => 2,
            0x800..0x10000 => 3,
            _ => 4,
        };
        points.iter().map(length).sum()
    }
    match data {
        _ if data.as_bytes().len() < 1 << 20 => 6 * data.as_bytes().len(),
        PyStringData::Ucs1(points) => counted(points),
        PyStringData::Ucs2(points) => counted(points),
        PyStringData::Ucs4(points) => counted(points),
    }
}

#[inline]
fn refuse_too_deep(container_depth: usize) -> Written {
    if container_depth == MAX_TREE_DEPTH {
        return Err(describe::stop(Stop::TooDeep).into());
    }
    Ok(())
}
