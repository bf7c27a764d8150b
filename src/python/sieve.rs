//! Finding strings in a record's JSON, without making Python values of the rest.

use super::objects;
use super::record::Record;
use super::strings::str_of;
use crate::json::{unicode, walk};
use crate::schema::base64;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyString, PyTuple};

/// The longest sibling whose text is given. Those that say what an object is are short.
const SHORT: usize = 256;

/// Picks the strings under one of `keys`, and the strings and keys whose canonical JSON holds one
/// of `needles`, in any ASCII case.
#[pyclass(frozen, name = "_Sieve", module = "ai_sdk_conversation._core")]
struct Sieve {
    keys: Vec<String>,
    needles: Vec<String>,
    /// By `slot`, whether a needle may begin with those bytes.
    starts: Box<[bool; 1 << 15]>,
}

/// Five bits of each of the first three bytes, which are the same in either case.
fn slot(bytes: &[u8]) -> usize {
    let bits = |index: usize| usize::from(bytes[index] & 31);
    bits(0) << 10 | bits(1) << 5 | bits(2)
}

#[pymethods]
impl Sieve {
    #[new]
    fn new(keys: Vec<String>, needles: Vec<String>) -> PyResult<Self> {
        let mut starts = Box::new([false; 1 << 15]);
        for needle in &needles {
            if needle.len() < 3 {
                return Err(PyValueError::new_err("a needle has at least three bytes"));
            }
            starts[slot(needle.as_bytes())] = true;
        }
        Ok(Self {
            keys,
            needles,
            starts,
        })
    }

    /// What it picks in a record, in the order of the text. A conversation's messages are left out.
    fn strings(&self, record: &Bound<'_, Record>) -> PyResult<Vec<Found>> {
        let mut search = Search {
            sieve: self,
            record,
            text: record.get().value.fields().json,
            path: Vec::new(),
            found: Vec::new(),
        };
        search.container(0)?;
        Ok(search.found)
    }
}

impl Sieve {
    fn has_needle(&self, text: &[u8]) -> bool {
        let begins = |rest: &[u8], needle: &String| {
            let head = rest.get(..needle.len());
            head.is_some_and(|head| head.eq_ignore_ascii_case(needle.as_bytes()))
        };
        text.windows(3).enumerate().any(|(at, window)| {
            self.starts[slot(window)] && self.needles.iter().any(|each| begins(&text[at..], each))
        })
    }

    fn has_key(&self, key: &[u8]) -> bool {
        let key = unicode::body(key);
        self.keys.iter().any(|each| each.as_bytes() == key)
    }
}

enum Step<'a> {
    Key(&'a [u8]),
    Index(usize),
}

struct Search<'a, 'py> {
    sieve: &'a Sieve,
    record: &'a Bound<'py, Record>,
    text: &'a [u8],
    path: Vec<Step<'a>>,
    found: Vec<Found>,
}

impl Search<'_, '_> {
    /// Searches the object or array at `start`, and returns its end.
    fn container(&mut self, start: usize) -> PyResult<usize> {
        let (text, sieve) = (self.text, self.sieve);
        let (mut next, mut index) = (start + 1, 0);
        while !matches!(text[next], b'}' | b']') {
            let item = next + usize::from(index > 0);
            let key = (text[start] == b'{').then(|| walk::value(text, item));
            let at = key.map_or(item, |key| item + key.len() + 1);
            self.path.push(key.map_or(Step::Index(index), Step::Key));
            if key.is_some_and(|key| sieve.has_needle(key)) {
                self.report(start, item, true)?;
            }
            next = match text[at] {
                b'{' | b'[' => self.container(at)?,
                _ => walk::skip(text, at),
            };
            if text[at] == b'"'
                && (key.is_some_and(|key| sieve.has_key(key)) || sieve.has_needle(&text[at..next]))
            {
                self.report(start, at, false)?;
            }
            self.path.pop();
            index += 1;
        }
        Ok(next + 1)
    }

    fn report(&mut self, container: usize, at: usize, is_key: bool) -> PyResult<()> {
        let py = self.record.py();
        let path = self.path.iter().map(|step| match step {
            Step::Key(key) => str_of(py, key).map(Bound::into_any),
            Step::Index(index) => Ok(PyInt::new(py, *index).into_any()),
        });
        let path = PyTuple::new(py, path.collect::<PyResult<Vec<_>>>()?)?;
        self.found.push(Found {
            record: self.record.clone().unbind(),
            path: path.unbind(),
            is_key,
            container,
            at,
        });
        Ok(())
    }
}

/// A string in a record. Its text is copied only when it is asked for.
#[pyclass(frozen, name = "_Found", module = "ai_sdk_conversation._core")]
struct Found {
    record: Py<Record>,
    #[pyo3(get)]
    path: Py<PyTuple>,
    /// Whether it is the last key of the path, rather than the value there.
    #[pyo3(get)]
    is_key: bool,
    container: usize,
    at: usize,
}

impl Found {
    fn json(&self) -> &[u8] {
        self.record.get().value.fields().json
    }
}

#[pymethods]
impl Found {
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        str_of(py, walk::value(self.json(), self.at))
    }

    /// Its bytes, or None unless it is canonical base64.
    fn decoded<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let text = self.json();
        base64::scan(text, self.at)
            .map(|end| objects::decoded_bytes(py, unicode::body(&text[self.at..end])))
            .transpose()
    }

    /// The members of the object that holds it. A value is None unless it is a short string.
    fn siblings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (text, siblings) = (self.json(), PyDict::new(py));
        if text[self.container] == b'{' {
            for member in walk::members(text, self.container) {
                let string = (text[member.at] == b'"').then(|| walk::value(text, member.at));
                let short = string.filter(|string| string.len() <= SHORT);
                siblings.set_item(
                    str_of(py, walk::value(text, member.start))?,
                    short.map(|string| str_of(py, string)).transpose()?,
                )?;
            }
        }
        Ok(siblings)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sieve>()?;
    module.add_class::<Found>()
}
