//! Taking a class out of the garbage collector's sight, which PyO3 does not offer.
//!
//! Every PyO3 class is collectable. For a history of views that are in no cycle, that is a header and
//! a share of each collection for nothing.

use pyo3::impl_::trampoline::{MethodDef, inquiry};
use pyo3::prelude::*;
use pyo3::{Borrowed, PyTypeInfo, ffi};
use std::ffi::c_int;
use std::marker::PhantomData;

/// A frozen class that nothing can extend, and whose objects are in no cycle.
pub trait Leaf: PyTypeInfo + Sized {
    /// The one class that it extends and that has fields.
    type Base: Release;

    /// All the Rust data of an object.
    fn contents<'a>(this: &'a Bound<'_, Self>) -> (&'a Self, &'a Self::Base);
}

pub trait Release {
    /// Lets go of its Python objects, which is quicker here than in a drop.
    fn release(&mut self, py: Python<'_>);
}

/// Call this before the class has any object.
pub fn make_leaf<T: Leaf>(py: Python<'_>) {
    let class = T::type_object_raw(py);
    // SAFETY: the class has no object and no subclass. Its allocator reads the flag each time, so
    // from now on objects have no collector's header, and these two functions free them that way.
    unsafe {
        assert!(ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_BASETYPE) == 0);
        #[cfg(Py_GIL_DISABLED)]
        (*class).tp_flags.fetch_and(
            !ffi::Py_TPFLAGS_HAVE_GC,
            std::sync::atomic::Ordering::Relaxed,
        );
        #[cfg(not(Py_GIL_DISABLED))]
        {
            (*class).tp_flags &= !ffi::Py_TPFLAGS_HAVE_GC;
        }
        (*class).tp_free = Some(ffi::PyObject_Free);
        (*class).tp_dealloc = Some(deallocate::<T>);
    }
}

/// # Safety
/// `object` is of the class `T`, and has no references left.
unsafe extern "C" fn deallocate<T: Leaf>(object: *mut ffi::PyObject) {
    struct Body<T>(PhantomData<T>);

    impl<T: Leaf> MethodDef<inquiry::Func> for Body<T> {
        const METH: inquiry::Func = free::<T>;
    }

    // SAFETY: PyO3's trampoline notes that the thread is attached, and passes the object on.
    unsafe { inquiry::<Body<T>>(object) };
}

/// # Safety
/// As for [`deallocate`].
unsafe fn free<T: Leaf>(py: Python<'_>, object: *mut ffi::PyObject) -> PyResult<c_int> {
    // SAFETY: the contents lie in the object, which nobody else can reach, and are dropped once. An
    // object of a heap class owns a reference to that class.
    unsafe {
        let this = Borrowed::from_ptr(py, object).cast_unchecked::<T>();
        let (own, base) = T::contents(&this);
        let own = object.with_addr(std::ptr::from_ref(own).addr()).cast::<T>();
        let base = object
            .with_addr(std::ptr::from_ref(base).addr())
            .cast::<T::Base>();
        (*base).release(py);
        own.drop_in_place();
        base.drop_in_place();
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_Free(object.cast());
        ffi::Py_DECREF(class.cast());
    }
    Ok(0)
}
