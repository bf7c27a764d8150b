//! The Python value of each field of a view. Those that cost something are converted once.

use super::types::{Object, View, view_of};
use crate::model::{Fields, Record};
use crate::python::to_python::frozen;
use crate::python::{ffi, runtime};
use crate::schema::{Field, Rule};
use pyo3::prelude::*;
use pyo3::types::PyBool;

/// The slots of a view. No record has two fields that share one.
#[derive(Clone, Copy)]
pub enum Kept {
    Id,
    /// The text, the tree, the data, the parts or the messages.
    Content,
    /// The call id, the URI or the signature.
    Link,
    Name,
    Metadata,
    Provider,
    Extra,
}

#[inline(always)]
fn slot_of(field: &Field) -> Option<Kept> {
    Some(match (field.rule, field.key) {
        (Rule::Id, _) => Kept::Id,
        (Rule::Map | Rule::Any | Rule::OptionalData, _) | (_, "text") => Kept::Content,
        (Rule::CallId, _) | (_, "uri" | "signature") => Kept::Link,
        (_, "name" | "toolName") => Kept::Name,
        (_, "metadata") => Kept::Metadata,
        (Rule::OptionalMap, _) => Kept::Provider,
        _ => return None,
    })
}

impl View {
    /// The Python value of a field that is not a list of records.
    #[inline(always)]
    pub(super) fn get<'py>(&self, py: Python<'py>, field: &Field) -> Object<'py> {
        if let (Rule::Bool, Record::Part(result)) = (field.rule, &self.record) {
            return Ok(PyBool::new(py, result.entry().is_error)
                .to_owned()
                .into_any());
        }
        match slot_of(field) {
            Some(slot) => self.kept(
                py,
                slot,
                #[inline(always)]
                || self.convert(py, field),
            ),
            None => self.convert(py, field),
        }
    }

    #[inline(always)]
    pub(super) fn kept<'py>(
        &self,
        py: Python<'py>,
        slot: Kept,
        convert: impl FnOnce() -> Object<'py>,
    ) -> Object<'py> {
        let slot = &self.kept[slot as usize];
        match slot.get(py) {
            Some(value) => Ok(value),
            None => Ok(slot.fill(convert()?)),
        }
    }

    #[inline(always)]
    fn convert<'py>(&self, py: Python<'py>, field: &Field) -> Object<'py> {
        let Some(value) = self.record.get(field) else {
            return match field.rule {
                Rule::Flag => Ok(PyBool::new(py, false).to_owned().into_any()),
                Rule::OptionalMap => Ok(ffi::new_frozen_dict(py)?.into_any()),
                _ => Ok(py.None().into_bound(py)),
            };
        };
        let bytes = |data: Option<Fields<'_>>| {
            let base64 = data.and_then(Fields::base64).unwrap_or_default();
            Ok(ffi::decoded_bytes(py, base64)?.into_any())
        };
        match (field.rule, &self.record) {
            (Rule::OptionalData, Record::Part(part)) => {
                view_of(py, Record::Data(part.data().expect("the field is set")))
            }
            (Rule::InlineData, part) => bytes(part.fields().data()),
            (Rule::Base64, data) => bytes(Some(data.fields())),
            (Rule::ApprovalStatus, _) => {
                let is_chosen = |choice: &&str| value.as_str().is_some_and(|name| name == *choice);
                let choice = field.rule.choices().iter().position(is_chosen);
                runtime::member(py, field.rule, choice.unwrap_or_default())
            }
            _ => frozen(py, value),
        }
    }
}

pub fn extensions<'py>(py: Python<'py>, record: Fields<'_>) -> Object<'py> {
    record.with_extensions(|object| frozen(py, object))?
}
