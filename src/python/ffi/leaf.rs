//! Taking a class out of the garbage collector's sight, which PyO3 does not offer.
//!
//! Every PyO3 class is collectable. For a history of views that are in no cycle, that is a header and
//! a share of each collection for nothing.

use pyo3::impl_::trampoline::{MethodDef, inquiry};
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::{PyClass, PyTypeInfo, ffi};
use std::ffi::c_int;
use std::marker::PhantomData;

/// A frozen class that nothing can extend, and whose objects are in no cycle.
pub trait Leaf: PyClass<Frozen = True> {
    /// The one class that it extends and that has fields.
    type Base: PyClass + Release;
}

pub trait Release {
    /// Drops it. With the token at hand, that need not ask whether the thread is attached.
    fn release(self, py: Python<'_>);
}

/// Call this before the class has any object.
pub fn make_leaf<T: Leaf>(py: Python<'_>) {
    let class = T::type_object_raw(py);
    // SAFETY: the class has no object and no subclass. From now on its objects have no collector's
    // header, and these two functions free them that way.
    unsafe {
        assert!(ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_BASETYPE) == 0);
        assert!(ffi::PyType_IsSubtype(class, T::Base::type_object_raw(py)) != 0);
        #[cfg(Py_GIL_DISABLED)]
        (*class).tp_flags.fetch_and(
            !ffi::Py_TPFLAGS_HAVE_GC,
            std::sync::atomic::Ordering::Relaxed,
        );
        #[cfg(not(Py_GIL_DISABLED))]
        {
            (*class).tp_flags &= !ffi::Py_TPFLAGS_HAVE_GC;
        }
        // With nothing but the header and the contents in an object, `new_leaf` sets all of it.
        let size = size_of::<ffi::PyObject>() + size_of::<T::Base>() + size_of::<T>();
        assert_eq!((*class).tp_basicsize as usize, size);
        (*class).tp_free = Some(ffi::PyObject_Free);
        (*class).tp_dealloc = Some(deallocate::<T>);
    }
}

/// A new object. PyO3 would go through `object.__new__`, and zero it first.
#[inline(always)]
pub fn new_leaf<T: Leaf>(py: Python<'_>, own: T, base: T::Base) -> PyResult<Bound<'_, PyAny>> {
    let class = T::type_object_raw(py);
    // SAFETY: `make_leaf` has seen to the class, as the first line checks, and has found that it has
    // the contents after the header, the base first as in any subclass. They are written before
    // anyone has the object.
    unsafe {
        assert!(ffi::PyType_IS_GC(class) == 0);
        let object = ffi::PyObject_New::<ffi::PyObject>(class);
        let object = Bound::from_owned_ptr_or_err(py, object)?;
        let (own_place, base_place) = places::<T>(object.as_ptr());
        base_place.write(base);
        own_place.write(own);
        Ok(object)
    }
}

#[inline(always)]
fn places<T: Leaf>(object: *mut ffi::PyObject) -> (*mut T, *mut T::Base) {
    let base = object.wrapping_add(1).cast::<T::Base>();
    (base.wrapping_add(1).cast(), base)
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
        let (own, base) = places::<T>(object);
        own.drop_in_place();
        base.read().release(py);
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_Free(object.cast());
        ffi::Py_DECREF(class.cast());
    }
    Ok(0)
}
