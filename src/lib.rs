//! The native core of `ai_sdk_conversation`. `docs/architecture.md` is the tour.
//!
//! Each layer uses only those before it: [`memory`], [`json`], [`schema`], [`model`], [`formats`],
//! [`find`], [`redact`], `batch`, then the bindings.

#[cfg(feature = "batch")]
pub mod batch;
pub mod error;
pub mod find;
pub mod formats;
pub mod json;
pub mod memory;
pub mod model;
pub mod redact;
pub mod schema;

#[cfg(feature = "python")]
mod python;
