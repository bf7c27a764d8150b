//! A tree of an arena, as `json.loads` would give it.

use super::strings::str_of;
use super::trees::build_number;
use crate::json::number;
use crate::json::tree::{Arena, Node};
use crate::python::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBool;

/// Whether Python reads it as an `int`, which it does up to this many digits.
fn is_integer(literal: &str) -> bool {
    literal.len() <= 4300
        && literal
            .trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
}

/// Recursion is safe: the parser limits how deep a tree is.
pub fn of_node<'py>(py: Python<'py>, arena: &Arena, node: Node<'_>) -> PyResult<Bound<'py, PyAny>> {
    Ok(match node {
        Node::Absent | Node::Null => py.None().into_bound(py),
        Node::Bool(is_true) => PyBool::new(py, is_true).to_owned().into_any(),
        Node::Number(literal) if number::is_json(literal) || is_integer(literal) => {
            build_number(py, literal.as_bytes())?
        }
        Node::Number(literal) => ffi::new_float(py, literal.parse().unwrap_or(f64::NAN))?,
        Node::Text(text) => str_of(py, text.quoted(arena))?.into_any(),
        Node::List(items) => {
            let list = ffi::empty_list(py)?;
            for &item in items {
                list.append(of_node(py, arena, item)?)?;
            }
            list.into_any()
        }
        Node::Object(members) => {
            let dict = ffi::new_dict(py)?;
            for member in members {
                let key = of_node(py, arena, member.key.into())?;
                ffi::set_item(&dict, &key, &of_node(py, arena, member.value)?)?;
            }
            dict.into_any()
        }
    })
}
