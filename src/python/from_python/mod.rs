//! From Python values to JSON and records.

mod bytes;
mod decode;
mod failure;
mod values;

pub use bytes::{copied_unless_exact, exact_bytes, is_bytes_like};
pub use decode::{decode, decode_record, write_version};
pub use failure::{Written, wrong_type};
pub use values::{Json, each_element, json, record_json, with_str, write_tree};
