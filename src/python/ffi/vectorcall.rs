//! Calling a class without a tuple, a dict, `__new__` and `__init__`, which PyO3 does not offer.

use pyo3::impl_::trampoline::{MethodDef, fastcall_cfunction_with_keywords as fastcall};
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use pyo3::{Borrowed, ffi};
use std::marker::PhantomData;

/// The arguments of a call. Each of `names` goes with one of `values`.
pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    pub positional: &'a [Bound<'py, PyAny>],
    pub names: &'a [Bound<'py, PyAny>],
    pub values: &'a [Bound<'py, PyAny>],
}

pub trait Constructor {
    fn construct<'py>(call: Call<'_, 'py>) -> PyResult<Bound<'py, PyAny>>;
}

/// Makes `C` what calling `class` does. The class must be final, and be set up before it is used.
pub fn set_constructor<C: Constructor>(class: &Bound<'_, PyType>) {
    // SAFETY: `class` is a type object, and `enter` follows the vectorcall protocol.
    unsafe { (*class.as_type_ptr()).tp_vectorcall = Some(enter::<C>) };
}

/// # Safety
/// The arguments are those of a vectorcall.
unsafe extern "C" fn enter<C: Constructor>(
    class: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    count_and_flag: usize,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    struct Body<C>(PhantomData<C>);

    impl<C: Constructor> MethodDef<fastcall::Func> for Body<C> {
        const METH: fastcall::Func = call::<C>;
    }

    // SAFETY: without its flag, a vectorcall is a fastcall. PyO3's trampoline for those notes that
    // the thread is attached, catches panics and raises errors.
    unsafe {
        fastcall::<Body<C>>(
            class,
            arguments,
            ffi::PyVectorcall_NARGS(count_and_flag),
            names,
        )
    }
}

/// # Safety
/// The arguments are those of a fastcall.
unsafe fn call<C: Constructor>(
    py: Python<'_>,
    _class: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> PyResult<*mut ffi::PyObject> {
    // SAFETY: `names` is null or a tuple, which the caller keeps alive.
    let names =
        unsafe { Borrowed::from_ptr_or_opt(py, names).map(|n| n.cast_unchecked::<PyTuple>()) };
    let names = names.as_ref().map_or(&[][..], |names| names.as_slice());
    let all: &[Bound<'_, PyAny>] = match count as usize + names.len() {
        0 => &[],
        // SAFETY: the caller keeps that many objects alive there, and `Bound` is a transparent
        // pointer. Nothing is dropped through a shared slice.
        length => unsafe { std::slice::from_raw_parts(arguments.cast(), length) },
    };
    let (positional, values) = all.split_at(count as usize);
    let call = Call {
        py,
        positional,
        names,
        values,
    };
    C::construct(call).map(Bound::into_ptr)
}
