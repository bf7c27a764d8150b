//! From Python values to respelled JSON.
//!
//! This refuses what JSON cannot express, and stops at the limits on trees, because a heavily shared
//! list would expand without bound. It says what it knows of the result, and the validator looks at
//! the rest.

use super::exact_bytes;
use super::failure::{Written, wrong_type};
use crate::error::{Code, Error};
use crate::json::scan::Stop;
use crate::json::string::is_surrogate;
use crate::json::tree::{self, MAX_RECORD_DEPTH};
use crate::json::{MAX_TREE_DEPTH, MAX_TREE_NODES, Str, Value, Writer, describe, transcode};
use crate::python::ffi::{self, next_item, str_data};
use crate::python::runtime;
use crate::schema::{Known, base64};
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{
    PyBool, PyDict, PyFloat, PyInt, PyIterator, PyList, PyMapping, PyString, PyTuple,
};

/// The items of any mapping.
pub enum Items<'a, 'py> {
    Dict(&'a Bound<'py, PyDict>, isize),
    Other(Bound<'py, PyIterator>),
}

impl<'a, 'py> Items<'a, 'py> {
    #[inline(always)]
    pub fn of(value: &'a Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        // Other subclasses, such as OrderedDict, may keep an order or values of their own.
        if let Ok(dict) = value.cast::<PyDict>()
            && (dict.is_exact_instance_of::<PyDict>()
                || dict.is_exact_instance(runtime::frozen_dict(value.py())?))
        {
            return Ok(Some(Self::Dict(dict, 0)));
        }
        if !value.is_instance_of::<PyMapping>() {
            return Ok(None);
        }
        Ok(Some(Self::Other(
            ffi::attribute(value, "items")?.call0()?.try_iter()?,
        )))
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
#[inline(always)]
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

/// The respelled JSON of one value.
pub struct Json(pub Writer);

impl Json {
    pub fn value(&self) -> Value<'_> {
        Value::trusted(&self.0)
    }
}

pub fn json(value: &Bound<'_, PyAny>) -> Written<Json> {
    let mut out = Writer::default();
    write_tree(&mut out, value)?;
    Ok(Json(out))
}

/// The JSON of another program's record, which may be larger than a tree, and hold NaN and pydantic's models.
pub fn record_json(value: &Bound<'_, PyAny>) -> Written<Json> {
    let mut out = Writer::default();
    Tree::<true>::new(&mut out).value(value, 0)?;
    Ok(Json(out))
}

/// Runs `work` on the canonical spelling of a string.
pub fn with_str<T>(string: &Bound<'_, PyString>, work: impl FnOnce(Str<'_>) -> T) -> Written<T> {
    Ok(work(Str::trusted(&json(string)?.0)))
}

/// Writes the value of one field.
#[inline(always)]
pub fn write_tree(out: &mut Writer, value: &Bound<'_, PyAny>) -> Written<Known> {
    write_counted(out, value, &mut 0)
}

/// The same, and adds to `nodes` about how many it has.
#[inline(always)]
pub fn write_counted(
    out: &mut Writer,
    value: &Bound<'_, PyAny>,
    nodes: &mut usize,
) -> Written<Known> {
    match ffi::narrow(value) {
        Some(points) => Ok(transcode::encode_narrow(points, out).map(|()| Known::Tree)?),
        None => write_other(out, value, nodes),
    }
}

#[inline(never)]
fn write_other(out: &mut Writer, value: &Bound<'_, PyAny>, nodes: &mut usize) -> Written<Known> {
    let mut tree = Tree::<false>::new(out);
    tree.other(value, 0)?;
    *nodes += tree.nodes;
    Ok(if tree.nodes > MAX_TREE_NODES {
        Known::Nothing
    } else {
        tree.known
    })
}

#[inline(always)]
fn write_string(out: &mut Writer, string: PyStringData<'_>) -> Written {
    Ok(match string {
        PyStringData::Ucs1(points) => transcode::encode_narrow(points, out),
        PyStringData::Ucs2(points) => transcode::encode(points, out),
        PyStringData::Ucs4(points) => transcode::encode(points, out),
    }?)
}

#[inline(always)]
pub fn key_data<'a>(key: &'a Bound<'_, PyAny>) -> Written<PyStringData<'a>> {
    match key.cast::<PyString>() {
        Ok(key) => Ok(str_data(key)?),
        Err(_) => Err(wrong_type(Code::NonStringKey, "keys of type str", key)),
    }
}

/// Writes `"key":`.
pub fn write_key(out: &mut Writer, key: PyStringData<'_>) -> Written {
    write_string(out, key)?;
    Ok(out.byte(b':')?)
}

/// The step of a path for the key that was written at `start`.
#[cold]
pub fn step_of(out: &Writer, start: usize) -> String {
    describe::key_step(Str::trusted(Value::trusted(&out[start..]).raw()))
}

/// Whether a key that differs from the others in Python is sure to differ in JSON. A subclass has
/// its own idea of equality, and two surrogate halves are spelled like the character that they make.
#[inline(always)]
fn stays_distinct(key: &Bound<'_, PyAny>, data: PyStringData<'_>) -> bool {
    key.is_exact_instance_of::<PyString>()
        && match data {
            PyStringData::Ucs1(_) => true,
            PyStringData::Ucs2(points) => !points.iter().any(|&point| is_surrogate(point.into())),
            PyStringData::Ucs4(points) => !points.iter().any(|&point| is_surrogate(point)),
        }
}

struct Tree<'a, const IS_RECORD: bool> {
    out: &'a mut Writer,
    nodes: usize,
    known: Known,
}

impl<'a, const IS_RECORD: bool> Tree<'a, IS_RECORD> {
    /// The largest valid field is a data object: a full tree of extensions, and three fields.
    const MAX_NODES: usize = MAX_TREE_NODES + 3;
    const MAX_RECORD_BYTES: usize = 1 << 30;

    #[inline(always)]
    fn new(out: &'a mut Writer) -> Self {
        Self {
            out,
            nodes: 1,
            known: Known::Tree,
        }
    }

    #[inline]
    fn refuse_too_deep(container_depth: usize) -> Written {
        match IS_RECORD {
            true if container_depth >= MAX_RECORD_DEPTH => {
                Err(tree::too_deep(MAX_RECORD_DEPTH).into())
            }
            false if container_depth == MAX_TREE_DEPTH => Err(describe::stop(Stop::TooDeep).into()),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn value(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Written {
        self.nodes += 1;
        if IS_RECORD && self.out.len() > Self::MAX_RECORD_BYTES {
            return Err(
                Error::new(Code::TooLarge, "the record is larger than 1 GiB as JSON").into(),
            );
        }
        if !IS_RECORD && self.nodes > Self::MAX_NODES {
            return Err(describe::stop(Stop::TooManyNodes).into());
        }
        match ffi::narrow(value) {
            Some(points) => Ok(transcode::encode_narrow(points, self.out)?),
            None => self.other(value, depth),
        }
    }

    fn other(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Written {
        if let Ok(string) = value.cast::<PyString>() {
            write_string(self.out, str_data(string)?)
        } else if value.is_instance_of::<PyDict>() {
            self.object(value, depth)
        } else if value.is_none() {
            Ok(self.out.null()?)
        } else if let Ok(boolean) = value.cast::<PyBool>() {
            Ok(self.out.boolean(boolean.is_true())?)
        } else if let Ok(integer) = value.cast::<PyInt>() {
            match ffi::small_int(integer) {
                Some(small) => Ok(self.out.integer(small)?),
                None => self.big_integer(integer),
            }
        } else if is_array(value) {
            self.array(value, depth)
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.float(float.value())
        } else {
            self.object(value, depth)
        }
    }

    #[inline(never)]
    fn array(&mut self, array: &Bound<'_, PyAny>, depth: usize) -> Written {
        self.out.byte(b'[')?;
        each_element(
            array,
            #[inline(always)]
            |index, element| {
                Self::refuse_too_deep(depth)?;
                if index > 0 {
                    self.out.byte(b',')?;
                }
                match self.value(element, depth + 1) {
                    Err(failure) => Err(failure.leaving(array, format!("[{index}]"))),
                    written => written,
                }
            },
        )?;
        Ok(self.out.byte(b']')?)
    }

    #[inline(never)]
    fn object(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Written {
        let Some(mut items) = Items::of(object)? else {
            return self.model(object, depth);
        };
        // A mapping's own code, or without the GIL another thread, may give a key twice.
        if matches!(items, Items::Other(_)) || cfg!(Py_GIL_DISABLED) {
            self.known = Known::Nothing;
        }
        let mut separator = b'{';
        while let Some((name, value)) = items.next()? {
            Self::refuse_too_deep(depth)?;
            let start = self.out.len() + 1;
            self.key(std::mem::replace(&mut separator, b','), &name)?;
            if let Err(failure) = self.value(&value, depth + 1) {
                return Err(failure.leaving(object, step_of(self.out, start)));
            }
        }
        if separator == b'{' {
            self.out.byte(b'{')?;
        }
        Ok(self.out.byte(b'}')?)
    }

    /// An SDK's object, or bytes, as that SDK would send them.
    #[cold]
    fn model(&mut self, model: &Bound<'_, PyAny>, depth: usize) -> Written {
        if IS_RECORD && let Some(bytes) = exact_bytes(model)? {
            return Ok(base64::write(self.out, bytes.as_bytes())?);
        }
        let dump = IS_RECORD.then(|| ffi::attribute(model, "model_dump").ok());
        let Some(dump) = dump.flatten() else {
            return Err(wrong_type(Code::NotJson, "a JSON value", model));
        };
        Self::refuse_too_deep(depth)?;
        let (py, options) = (model.py(), ffi::new_dict(model.py())?);
        ffi::set_item(&options, &ffi::text(py, "mode")?, &ffi::text(py, "json")?)?;
        for flag in ["by_alias", "exclude_none"] {
            ffi::set_item(
                &options,
                &ffi::text(py, flag)?,
                PyBool::new(py, true).as_any(),
            )?;
        }
        self.value(&dump.call((), Some(&options))?, depth + 1)
    }

    #[inline(always)]
    fn key(&mut self, separator: u8, key: &Bound<'_, PyAny>) -> Written {
        match ffi::narrow(key) {
            Some(key) if transcode::encode_short_between([separator], key, *b":", self.out)? => {
                Ok(())
            }
            _ => self.other_key(separator, key),
        }
    }

    #[inline(never)]
    fn other_key(&mut self, separator: u8, key: &Bound<'_, PyAny>) -> Written {
        let data = key_data(key)?;
        if !stays_distinct(key, data) {
            self.known = Known::Nothing;
        }
        self.out.byte(separator)?;
        write_key(self.out, data)
    }

    /// Goes through `int` itself, which a subclass cannot override. The size is checked first,
    /// because printing a huge integer takes quadratic time.
    #[cold]
    fn big_integer(&mut self, integer: &Bound<'_, PyInt>) -> Written {
        let class = integer.py().get_type::<PyInt>();
        let call = |method| ffi::attribute(&class, method)?.call1((integer,));
        let bits: usize = call("bit_length")?.extract()?;
        if bits > f64::MAX_EXP as usize {
            return Err(describe::stop(Stop::NonFinite).into());
        }
        let digits: String = call("__repr__")?.extract()?;
        self.known = Known::Nothing;
        Ok(self.out.raw(digits.as_bytes())?)
    }

    fn float(&mut self, float: f64) -> Written {
        if !float.is_finite() {
            let found = float.to_string();
            if IS_RECORD {
                return Ok(self.out.raw(found.replace("inf", "Infinity").as_bytes())?);
            }
            return Err(Error::mismatch(Code::NonFiniteNumber, "a finite number", &found).into());
        }
        Ok(self.out.float(float)?)
    }
}
