//! The extension module `ai_sdk_conversation._core`: bindings and nothing else.
//!
//! Each of these uses only those before it: `runtime`, `ffi`, `errors`, `to_python` and `from_python`,
//! `classes`, then the modules of functions.

mod batch;
mod classes;
mod codec;
mod errors;
mod ffi;
mod find;
mod formats;
mod from_python;
mod lookups;
mod patch;
mod redact;
mod runtime;
mod search;
mod sieve;
mod store_support;
mod table;
mod to_python;

use crate::memory::reserve::WithReserve;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

/// The native core. Everything public in it is exported by `ai_sdk_conversation`.
#[pymodule(gil_used = false)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("SCHEMA_VERSION", crate::schema::VERSION)?;
    // Whatever is made once is made now. Later, a fork could inherit the lock around that, memory
    // could be short, and while Python shuts down nothing can be imported.
    runtime::resolve(module.py())?;
    errors::classes(module.py())?;
    to_python::templates(module.py())?;
    classes::register(module)?;
    codec::register(module)?;
    patch::register(module)?;
    sieve::register(module)?;
    lookups::register(module)?;
    store_support::register(module)?;
    formats::register(module)?;
    find::register(module)?;
    redact::register(module)?;
    search::register(module)?;
    table::register(module)?;
    batch::register(module)?;
    // PyO3 lists the private names there too.
    module.delattr("__all__")
}
