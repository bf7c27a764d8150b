//! The extension module `ai_sdk_conversation._core`: bindings and nothing else.

mod batch;
mod build;
mod classes;
mod codec;
mod construct;
mod decode;
mod diff;
mod edits;
mod objects;
mod parts;
mod record;
mod repr;
mod runtime;
mod sequence;
mod sieve;
mod strings;
mod text;
mod writer;

use pyo3::prelude::*;

/// The native core. Everything public in it is exported by `ai_sdk_conversation`.
#[pymodule(gil_used = false)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("SCHEMA_VERSION", crate::schema::VERSION)?;
    runtime::resolve(module.py())?;
    module.add_class::<record::Record>()?;
    classes::register(module)?;
    parts::register(module)?;
    sequence::register(module)?;
    codec::register(module)?;
    edits::register(module)?;
    sieve::register(module)?;
    text::register(module)?;
    diff::register(module)?;
    batch::register(module)?;
    // PyO3 lists the private names there too.
    module.delattr("__all__")
}

/// Work on this many bytes runs without the GIL. For less it is not worth it: beside a busy
/// thread, getting the GIL back costs milliseconds.
const LARGE_INPUT: usize = 1 << 20;

fn detach_if_large<T: Send>(py: Python<'_>, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    if bytes < LARGE_INPUT {
        work()
    } else {
        py.detach(work)
    }
}
