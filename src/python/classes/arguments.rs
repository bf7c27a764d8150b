//! Matching the arguments of a constructor or of `replace` with the fields of a kind.

use crate::python::errors::raise;
use crate::python::ffi::Call;
use crate::schema::table::MAX_FIELDS;
use crate::schema::{Kind, Rule};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The keywords that are no fields. Their places follow those of the fields.
const EXTRA: usize = MAX_FIELDS;
const DATA_EXTRA: usize = MAX_FIELDS + 1;
const RAW: usize = MAX_FIELDS + 2;

pub struct Arguments<'a, 'py> {
    pub kind: Kind,
    given: [Given<'a, 'py>; RAW + 1],
}

/// The name of each keyword of a kind, with its place.
fn keywords(kind: Kind) -> impl Iterator<Item = (&'static str, usize)> {
    let fields = kind
        .fields()
        .iter()
        .zip(0..)
        .filter(|(field, _)| field.rule != Rule::Tag);
    let others: &[_] = match kind {
        Kind::UnknownPart => &[("raw", RAW)],
        Kind::RedactedReasoningPart => &[("extra", EXTRA), ("data_extra", DATA_EXTRA)],
        _ => &[("extra", EXTRA)],
    };
    (fields.map(|(field, place)| (field.name, place))).chain(others.iter().copied())
}

/// The same as interned strings, which the keywords that are written out in a program are.
#[inline(always)]
pub fn interned(py: Python<'_>, kind: Kind) -> &[(Py<PyString>, usize)] {
    type Keywords = Vec<(Py<PyString>, usize)>;
    static ALL: PyOnceLock<Vec<Keywords>> = PyOnceLock::new();
    let intern = |(name, place)| (PyString::intern(py, name).unbind(), place);
    let of_kind = |&kind: &Kind| keywords(kind).map(intern).collect();
    &ALL.get_or_init(py, || Kind::ALL.iter().map(of_kind).collect())[kind as usize]
}

impl<'a, 'py> Arguments<'a, 'py> {
    #[inline(always)]
    pub fn none(kind: Kind) -> Self {
        let given = Default::default();
        Self { kind, given }
    }

    #[inline(always)]
    pub fn bind(&mut self, call: &Call<'a, 'py>) -> PyResult<()> {
        let interned = interned(call.py, self.kind);
        let mut rest = interned.iter();
        for (name, value) in call.names.iter().zip(call.values) {
            // Keywords mostly come in the order of the fields.
            let place = match rest.find(|(known, _)| known.is(name)) {
                Some(&(_, place)) => place,
                None => self.place_of(name, interned)?,
            };
            if self.given[place].replace(value).is_some() {
                return Err(self.repeated(&name.to_string()));
            }
        }
        match (call.positional, self.kind) {
            ([], _) => Ok(()),
            ([bytes], Kind::ConversationFileBytes) => match self.given[1].replace(bytes) {
                Some(_) => Err(self.repeated("bytes")),
                None => Ok(()),
            },
            (_, Kind::ConversationFileBytes) => Err(self.misuse("takes one positional argument")),
            _ => Err(self.misuse("takes keyword arguments only")),
        }
    }

    #[inline(never)]
    fn place_of(
        &self,
        name: &Bound<'_, PyAny>,
        interned: &[(Py<PyString>, usize)],
    ) -> PyResult<usize> {
        if let Some(&(_, place)) = interned.iter().find(|(known, _)| known.is(name)) {
            return Ok(place);
        }
        let name = name.cast::<PyString>()?.to_str()?;
        let found = keywords(self.kind).find(|&(known, _)| known == name);
        let unexpected =
            || self.misuse(&format!("got an unexpected keyword argument '{name:.200}'"));
        found.map(|(_, place)| place).ok_or_else(unexpected)
    }

    /// In the order of [`Kind::fields`].
    #[inline(always)]
    pub fn fields(&self) -> &[Given<'a, 'py>] {
        &self.given[..MAX_FIELDS]
    }

    #[inline(always)]
    pub fn extra(&self) -> Given<'a, 'py> {
        self.given[EXTRA]
    }

    pub fn data_extra(&self) -> Given<'a, 'py> {
        self.given[DATA_EXTRA]
    }

    pub fn raw(&self) -> Given<'a, 'py> {
        self.given[RAW]
    }

    #[cold]
    pub fn missing(&self, name: &str) -> PyErr {
        self.misuse(&format!("missing required argument '{name}'"))
    }

    #[cold]
    fn repeated(&self, name: &str) -> PyErr {
        self.misuse(&format!("got multiple values for argument '{name}'"))
    }

    #[cold]
    fn misuse(&self, complaint: &str) -> PyErr {
        raise::<PyTypeError>(&format!("{:?}() {complaint}", self.kind))
    }
}

/// Runs `work` on a call whose keywords came as a dict.
pub fn with_call<'py, T>(
    py: Python<'py>,
    positional: &[Bound<'py, PyAny>],
    keywords: Option<&Bound<'py, PyDict>>,
    work: impl FnOnce(Call<'_, 'py>) -> T,
) -> T {
    // One more than any kind has is sure to be refused.
    let keywords = keywords.into_iter().flatten().take(RAW + 2);
    let (names, values): (Vec<_>, Vec<_>) = keywords.unzip();
    work(Call {
        py,
        positional,
        names: &names,
        values: &values,
    })
}
