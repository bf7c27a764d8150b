//! Tells the bindings which Python they are built for, as `cfg`s such as `Py_GIL_DISABLED`.

fn main() {
    #[cfg(feature = "python")]
    pyo3_build_config::use_pyo3_cfgs();
}
