//! A place for an object that is made once.

use pyo3::ffi;
use pyo3::prelude::*;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

/// Empty, or the owner of one reference. It is one word, and has no lock that a fork could inherit.
#[derive(Default)]
pub struct Slot(AtomicPtr<ffi::PyObject>);

impl Slot {
    #[inline(always)]
    pub fn get<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        // SAFETY: the pointer is null, or a reference that the slot keeps until it is dropped.
        unsafe { Bound::from_borrowed_ptr_or_opt(py, self.0.load(Ordering::Acquire)) }
    }

    /// Keeps `object` unless the slot is full, and returns what it then holds.
    #[inline(always)]
    pub fn fill<'py>(&self, object: Bound<'py, PyAny>) -> Bound<'py, PyAny> {
        if !self.claim(object.as_ptr()) {
            return self.get(object.py()).unwrap_or(object);
        }
        std::mem::forget(object.clone());
        object
    }

    #[cfg(Py_GIL_DISABLED)]
    #[inline(always)]
    fn claim(&self, object: *mut ffi::PyObject) -> bool {
        let swap =
            (self.0).compare_exchange(null_mut(), object, Ordering::AcqRel, Ordering::Acquire);
        swap.is_ok()
    }

    /// The caller has the GIL, so nobody comes between the two steps.
    #[cfg(not(Py_GIL_DISABLED))]
    #[inline(always)]
    fn claim(&self, object: *mut ffi::PyObject) -> bool {
        let is_empty = self.0.load(Ordering::Relaxed).is_null();
        if is_empty {
            self.0.store(object, Ordering::Release);
        }
        is_empty
    }

    /// Drops it, without asking whether the thread is attached.
    #[inline(always)]
    pub fn release(mut self, py: Python<'_>) {
        let object = std::mem::replace(self.0.get_mut(), null_mut());
        // SAFETY: the pointer is null, or the reference that the slot owned until now.
        drop(unsafe { Bound::from_owned_ptr_or_opt(py, object) });
    }
}

impl Drop for Slot {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(object) = NonNull::new(*self.0.get_mut()) {
            // SAFETY: the slot owns this reference, and `Py` is a transparent `NonNull` to an object.
            // Dropping one waits for the interpreter if this thread is not attached.
            drop(unsafe { std::mem::transmute::<NonNull<ffi::PyObject>, Py<PyAny>>(object) });
        }
    }
}
