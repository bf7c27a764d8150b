//! The few things that need CPython's own API: filling objects in place, and reading strings raw.
#![allow(unsafe_code)]

use super::{detach_if_large, runtime};
use crate::json::transcode::Points;
use crate::schema::base64;
use pyo3::exceptions::{PyMemoryError, PySystemError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use std::mem::MaybeUninit;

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

pub fn joined_bytes<'py>(py: Python<'py>, pieces: &[&[u8]]) -> PyResult<Bound<'py, PyBytes>> {
    let length = pieces.iter().map(|piece| piece.len()).sum();
    new_bytes(py, length, |buffer| {
        pieces.iter().fold(0, |at, piece| {
            let target = &mut buffer[at..at + piece.len()];
            // SAFETY: the two are equally long, and a unique borrow overlaps no other.
            unsafe { (target.as_mut_ptr().cast::<u8>()).copy_from(piece.as_ptr(), piece.len()) };
            at + piece.len()
        })
    })
}

pub fn decoded_bytes<'py>(py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    new_bytes(py, base64::decoded_length(text), |buffer| {
        base64::decode(text, buffer).map_or(0, |written| written.len())
    })
}

/// A `str` of `points`. CPython compares strings by their layout, which is why it is the narrowest.
#[inline(always)]
pub fn new_str<'py>(py: Python<'py>, points: Points<'_>) -> PyResult<Bound<'py, PyString>> {
    let (start, length, width, max): (*const u8, _, _, _) = match points {
        Points::Ascii(points) => (points.as_ptr(), points.len(), 1, 0x7f),
        Points::Latin1(points) => (points.as_ptr(), points.len(), 1, 0xff),
        Points::Ucs2(points) => (points.as_ptr().cast(), points.len(), 2, 0xffff),
        Points::Ucs4(points) => (points.as_ptr().cast(), points.len(), 4, 0x10ffff),
    };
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

/// An empty `FrozenDict`, to be filled through the C API, which its overrides do not see.
pub fn new_frozen_dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let class = runtime::frozen_dict(py)?.as_type_ptr();
    let arguments = PyTuple::empty(py);
    // SAFETY: this is `dict.__new__(FrozenDict)`, and `FrozenDict` is a subclass of `dict`.
    unsafe {
        let new = ffi::PyDict_Type.tp_new.expect("dict has a constructor");
        let dict = new(class, arguments.as_ptr(), std::ptr::null_mut());
        Ok(Bound::from_owned_ptr_or_err(py, dict)?.cast_into_unchecked())
    }
}

/// Likewise an empty `FrozenList`.
pub fn new_frozen_list(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    let class = runtime::frozen_list(py)?.as_type_ptr();
    // SAFETY: this is `list.__new__(FrozenList)`, and `FrozenList` is a subclass of `list`.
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
    // SAFETY: `Records` is a subclass of `tuple`, and this allocates one with `length` null items,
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

/// The next item of a dict. PyO3's iterator panics if the dict changes; this just carries on.
#[inline(always)]
pub fn next_item<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut ffi::Py_ssize_t,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let (py, mut key, mut value) = (dict.py(), std::ptr::null_mut(), std::ptr::null_mut());
    with_critical_section(dict, || {
        // SAFETY: `PyDict_Next` checks the position against the dict as it is now. The references it
        // lends are made our own before the lock is released or any other code can run.
        unsafe {
            let found = ffi::PyDict_Next(dict.as_ptr(), position, &mut key, &mut value) != 0;
            found.then(|| {
                (
                    Bound::from_borrowed_ptr(py, key),
                    Bound::from_borrowed_ptr(py, value),
                )
            })
        }
    })
}
