//! The table of records and fields, from which Python makes the JSON Schema.

use crate::schema::Kind;
use pyo3::prelude::*;

/// Its name on the wire, its rule, whether it is optional, and its choices.
type Field = (&'static str, String, bool, &'static [&'static str]);

/// For each record: its class, its `type` or `kind` if it has one, and its fields.
#[pyfunction]
#[pyo3(name = "_table")]
fn table() -> Vec<(String, &'static str, Vec<Field>)> {
    let record = |kind: &Kind| {
        let fields = kind.fields().iter().map(|field| {
            let rule = field.rule;
            (
                field.key,
                format!("{rule:?}"),
                rule.is_optional(),
                rule.choices(),
            )
        });
        (
            format!("{kind:?}"),
            kind.tag().trim_matches('"'),
            fields.collect(),
        )
    };
    Kind::ALL.iter().map(record).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(table, module)?)
}
