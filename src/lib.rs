//! The native core of `ai_sdk_conversation`. `docs/architecture.md` is the tour.
//!
//! Each layer uses only those before it: [`json`], [`schema`], [`model`], then the bindings.

pub mod error;
pub mod json;
pub mod model;
pub mod schema;

#[cfg(feature = "python")]
mod python;
