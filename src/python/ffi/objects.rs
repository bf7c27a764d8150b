//! Filling objects in place, and reading them raw.
//!
//! PyO3's own constructors panic when memory runs out. These raise `MemoryError`.

use crate::json::transcode::Points;
use crate::model::Conversation;
use crate::python::runtime::{self, detach_if_large};
use crate::schema::base64;
use pyo3::exceptions::{PyMemoryError, PySystemError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyString, PyTuple};
use std::convert::Infallible;
use std::mem::MaybeUninit;

type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// A `bytes` that `fill` writes in place, without zeroing it first.
/// `fill` returns how many bytes it initialised from the start, which must be all.
fn new_bytes(
    py: Python<'_>,
    length: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> usize + Send,
) -> PyResult<Bound<'_, PyBytes>> {
    let size = length.try_into().map_err(|_| PyMemoryError::new_err(()))?;
    // SAFETY: a null source asks for a new `bytes` of `length` uninitialised bytes. Nobody else has
    // it yet (the shared empty one has no bytes to write), and it outlives the slice.
    let (bytes, buffer) = unsafe {
        let bytes = ffi::PyBytes_FromStringAndSize(std::ptr::null(), size);
        let bytes = Bound::from_owned_ptr_or_err(py, bytes)?;
        let start = ffi::PyBytes_AsString(bytes.as_ptr()).cast();
        let buffer = std::slice::from_raw_parts_mut(start, length);
        (bytes.cast_into_unchecked(), buffer)
    };
    prefer_huge_pages(buffer);
    if detach_if_large(py, length, || fill(buffer)) != length {
        return Err(PySystemError::new_err("a buffer was not filled"));
    }
    Ok(bytes)
}

/// Filling fresh memory costs a page fault for each 4 KiB, which outweighs the copy many times over.
fn prefer_huge_pages(buffer: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = buffer.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let length = buffer.len().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length >= 2 * HUGE_PAGE {
        #[cfg(target_os = "linux")]
        // SAFETY: the range is whole pages inside `buffer`, and this advice changes no contents.
        // A kernel that refuses it just uses small pages.
        unsafe {
            libc::madvise(
                buffer[skipped..].as_mut_ptr().cast(),
                length,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// Writes `piece` at `at`, which moves past it.
#[inline(always)]
fn put(buffer: &mut [MaybeUninit<u8>], at: &mut usize, piece: &[u8]) {
    let target = &mut buffer[*at..*at + piece.len()];
    // SAFETY: the two are equally long, and a unique borrow overlaps no other.
    unsafe {
        (target.as_mut_ptr().cast::<u8>()).copy_from_nonoverlapping(piece.as_ptr(), piece.len())
    };
    *at += piece.len();
}

pub fn copied_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    new_bytes(py, bytes.len(), |buffer| {
        put(buffer, &mut 0, bytes);
        bytes.len()
    })
}

/// Its canonical JSON.
pub fn dumped<'py>(py: Python<'py>, conversation: &Conversation) -> PyResult<Bound<'py, PyBytes>> {
    new_bytes(py, conversation.size(), |buffer| {
        let mut at = 0;
        let Ok(()) = conversation.write(
            #[inline(always)]
            |piece| {
                put(buffer, &mut at, piece);
                Ok::<_, Infallible>(())
            },
        );
        at
    })
}

pub fn decoded_bytes<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    new_bytes(py, base64::decoded_length(text), |buffer| {
        base64::decode(text, buffer).map_or(0, |written| written.len())
    })
}

/// CPython compares strings by their layout, so it needs the narrowest, which `Points` always is.
#[inline(always)]
pub fn new_str<'py>(py: Python<'py>, points: Points<'_>) -> PyResult<Bound<'py, PyString>> {
    let ((start, length, width), max) = (points.layout(), points.limit());
    debug_assert!(points.iter().all(|point| point <= max));
    // SAFETY: `PyUnicode_New` returns an unshared string with room for `length` points of the width
    // that goes with `max` (or the shared empty one, to which nothing is written).
    unsafe {
        let string = Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_New(length as isize, max))?;
        let data = ffi::PyUnicode_DATA(string.as_ptr()).cast::<u8>();
        data.copy_from_nonoverlapping(start, length * width);
        Ok(string.cast_into_unchecked())
    }
}

/// A string's code points as it stores them. Unlike asking for its UTF-8, this takes lone
/// surrogates, and leaves no second copy attached to the caller's string.
#[inline(always)]
pub fn str_data<'a>(string: &'a Bound<'_, PyString>) -> PyResult<PyStringData<'a>> {
    // SAFETY: these read a C bit field, whose layout PyO3 knows and the test suite exercises for
    // each width. A one-byte string is ready, has that many bytes, and lives as long as `string`.
    unsafe {
        let raw = string.as_ptr();
        if ffi::PyUnicode_KIND(raw) == ffi::PyUnicode_1BYTE_KIND {
            let length = ffi::PyUnicode_GET_LENGTH(raw) as usize;
            let points = std::slice::from_raw_parts(ffi::PyUnicode_1BYTE_DATA(raw), length);
            return Ok(PyStringData::Ucs1(points));
        }
        string.data()
    }
}

/// The code points of an exact `str` of one byte each, if that is quick to tell. It is for one that
/// holds only ASCII, which nearly every key and id does.
#[inline(always)]
pub fn narrow<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a [u8]> {
    let string = value.cast_exact::<PyString>().ok()?;
    // PyO3 does not know the layout of these versions.
    #[cfg(Py_3_14)]
    return match str_data(string) {
        Ok(PyStringData::Ucs1(points)) => Some(points),
        _ => None,
    };
    #[cfg(not(Py_3_14))]
    // SAFETY: this reads the same bit field as `str_data`. Such a string has its bytes right after
    // its header, for as long as it lives.
    unsafe {
        (ffi::PyUnicode_IS_COMPACT_ASCII(string.as_ptr()) != 0).then(|| {
            let header = string.as_ptr().cast::<ffi::PyASCIIObject>();
            std::slice::from_raw_parts(header.add(1).cast(), (*header).length as usize)
        })
    }
}

pub fn text<'py>(py: Python<'py>, text: &str) -> Object<'py> {
    PyString::from_bytes(py, text.as_bytes()).map(Bound::into_any)
}

pub fn attribute<'py>(object: &Bound<'py, PyAny>, name: &str) -> Object<'py> {
    object.getattr(PyString::from_bytes(object.py(), name.as_bytes())?)
}

#[inline(always)]
pub fn set_item(
    dict: &Bound<'_, PyDict>,
    key: &Bound<'_, PyAny>,
    value: &Bound<'_, PyAny>,
) -> PyResult<()> {
    // SAFETY: the three are live objects, and the first is a dict.
    match unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(dict.py())),
    }
}

#[inline(always)]
pub fn new_int(py: Python<'_>, integer: i64) -> Object<'_> {
    // SAFETY: this returns a new reference, or null with an exception.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromLongLong(integer)) }
}

#[inline(always)]
pub fn new_float(py: Python<'_>, float: f64) -> Object<'_> {
    // SAFETY: this returns a new reference, or null with an exception.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyFloat_FromDouble(float)) }
}

/// Its value, if that fits.
#[inline(always)]
pub fn small_int(integer: &Bound<'_, PyInt>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: for an `int` this calls no method and raises nothing.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

#[inline(always)]
pub fn new_dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    // SAFETY: this returns a new reference to a dict, or null with an exception.
    unsafe { Ok(Bound::from_owned_ptr_or_err(py, ffi::PyDict_New())?.cast_into_unchecked()) }
}

#[inline(always)]
pub fn new_list<'py>(
    py: Python<'py>,
    length: usize,
    mut item: impl FnMut(usize) -> Object<'py>,
) -> PyResult<Bound<'py, PyList>> {
    // SAFETY: the new list has `length` null items, which its destructor and the collector accept.
    // Each is set once, before the list is given to anyone.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(length as isize))?;
        for index in 0..length {
            ffi::PyList_SET_ITEM(list.as_ptr(), index as isize, item(index)?.into_ptr());
        }
        Ok(list.cast_into_unchecked())
    }
}

#[inline(always)]
pub fn empty_list(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    new_list(py, 0, |_| unreachable!("it has no items"))
}

pub fn new_tuple<'py>(
    py: Python<'py>,
    items: &[Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyTuple>> {
    let list = new_list(py, items.len(), |index| Ok(items[index].clone()))?;
    list.as_sequence().to_tuple()
}

/// An empty `FrozenDict`, to be filled through the C API, which its overrides do not see.
pub fn new_frozen_dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let class = runtime::frozen_dict(py)?.as_type_ptr();
    let arguments = PyTuple::empty(py);
    // SAFETY: this is `dict.__new__(FrozenDict)`, and `runtime` has checked that it extends `dict`.
    unsafe {
        let new = ffi::PyDict_Type.tp_new.expect("dict has a constructor");
        let dict = new(class, arguments.as_ptr(), std::ptr::null_mut());
        Ok(Bound::from_owned_ptr_or_err(py, dict)?.cast_into_unchecked())
    }
}

/// Likewise an empty `FrozenList`.
pub fn new_frozen_list(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    let class = runtime::frozen_list(py)?.as_type_ptr();
    // SAFETY: this is `list.__new__(FrozenList)`, and `runtime` has checked that it extends `list`.
    unsafe {
        let list = ffi::PyType_GenericAlloc(class, 0);
        Ok(Bound::from_owned_ptr_or_err(py, list)?.cast_into_unchecked())
    }
}

/// A `Records` tuple of `length` views. Views are in no cycle, so it is left untracked.
#[inline(always)]
pub fn new_records<'py>(
    py: Python<'py>,
    length: usize,
    mut view: impl FnMut(usize) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let class = runtime::records(py)?.as_type_ptr();
    // SAFETY: `runtime` has checked that `Records` extends `tuple`. This has `length` null items,
    // which its destructor accepts. Untracked, it cannot be found before each is set, once. The
    // class has its own `__hash__`, so the hash that newer tuples cache is never read.
    unsafe {
        let tuple = ffi::PyType_GenericAlloc(class, length as isize);
        let tuple = Bound::from_owned_ptr_or_err(py, tuple)?;
        ffi::PyObject_GC_UnTrack(tuple.as_ptr().cast());
        for index in 0..length {
            ffi::PyTuple_SET_ITEM(tuple.as_ptr(), index as isize, view(index)?.into_ptr());
        }
        Ok(tuple.cast_into_unchecked())
    }
}

/// Hides a finished frozen container from the garbage collector. It holds only immutable values, so
/// it is in no cycle, and a history of them need not slow down every collection.
pub fn untrack(container: &Bound<'_, PyAny>) {
    assert!(container.is_instance_of::<PyDict>() || container.is_instance_of::<PyList>());
    // SAFETY: dicts and lists are collectable objects, and both this call and their destructors
    // accept one that is untracked already.
    unsafe { ffi::PyObject_GC_UnTrack(container.as_ptr().cast()) }
}

/// Holds the garbage collector back while many containers are made, none of them garbage. From
/// Python 3.12 on it waits by itself. No Python code may run meanwhile.
pub struct CollectorPause<'py> {
    was_enabled: bool,
    _attached: Python<'py>,
}

impl<'py> CollectorPause<'py> {
    pub fn new(py: Python<'py>) -> Self {
        // SAFETY: the thread is attached.
        let was_enabled = cfg!(not(Py_3_12)) && unsafe { ffi::PyGC_Disable() } == 1;
        Self {
            was_enabled,
            _attached: py,
        }
    }
}

impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the thread is attached for as long as the token lives.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

/// The next item of a dict. PyO3's iterator panics if the dict changes; this just carries on.
#[inline(always)]
pub fn next_item<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut ffi::Py_ssize_t,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let (py, mut key, mut value) = (dict.py(), MaybeUninit::uninit(), MaybeUninit::uninit());
    with_critical_section(dict, || {
        // SAFETY: `PyDict_Next` checks the position against the dict as it is now. If it finds an item it
        // lends two objects, which are made our own before the lock is released or any other code can run.
        unsafe {
            let found = ffi::PyDict_Next(
                dict.as_ptr(),
                position,
                key.as_mut_ptr(),
                value.as_mut_ptr(),
            ) != 0;
            let borrowed = |py, object: *mut ffi::PyObject| {
                std::hint::assert_unchecked(!object.is_null());
                Bound::from_borrowed_ptr(py, object)
            };
            found.then(|| {
                (
                    borrowed(py, key.assume_init()),
                    borrowed(py, value.assume_init()),
                )
            })
        }
    })
}
