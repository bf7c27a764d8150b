//! Keeping the literals of the numbers that an edit leaves alone.
//!
//! A tree that goes through Python comes back with each fraction as a float. Where the old tree has
//! a literal of that very float in the same place, the literal stays:
//!
//! ```text
//! old       {"total":12345678901234567.89,"rate":0.50}
//! new       {"total":12345678901234568.0,"rate":0.25,"title":"Fares"}
//! restored  {"total":12345678901234567.89,"rate":0.25,"title":"Fares"}
//! ```

use super::number::Number;
use super::{Type, Value, Writer};
use crate::memory::{self, Allocated};
use hashbrown::HashMap;

/// Gives the value that `out` ends with, from `start` on, the literals of the canonical value `old`.
pub fn restore(out: &mut Writer, start: usize, old: Value<'_>) -> Allocated {
    let new = Value::trusted(&out[start..]);
    let mut found = Vec::new();
    search(new, old, &mut found)?;
    if found.is_empty() {
        return Ok(());
    }
    let (mut restored, mut copied) = (Writer::default(), start);
    for (number, literal) in found {
        let at = start + number.offset_in(new);
        restored.raw(&out[copied..at])?;
        restored.value(literal)?;
        copied = at + number.raw().len();
    }
    restored.raw(&out[copied..])?;
    out.truncate(start);
    out.raw(&restored)
}

/// The recursion is no deeper than `old`, which is a valid tree.
fn search<'new, 'old>(
    new: Value<'new>,
    old: Value<'old>,
    found: &mut Vec<(Value<'new>, Value<'old>)>,
) -> Allocated {
    match (new.of_type(), old.of_type()) {
        (Type::Object, Type::Object) => {
            let mut before = HashMap::with_hasher(foldhash::fast::RandomState::default());
            for member in old.members().filter(|m| m.value.of_type() != Type::String) {
                before.try_reserve(1)?;
                before.insert(member.key.raw(), member.value);
            }
            for member in new.members().take_while(|_| !before.is_empty()) {
                if let Some(&old) = before.get(member.key.raw()) {
                    search(member.value, old, found)?;
                }
            }
        }
        (Type::Array, Type::Array) => {
            for (new, old) in new.elements().zip(old.elements()) {
                search(new, old, found)?;
            }
        }
        (Type::Number, Type::Number) if new.raw() != old.raw() && is_same_float(new, old) => {
            memory::push(found, (new, old))?;
        }
        _ => {}
    }
    Ok(())
}

fn is_same_float(a: Value<'_>, b: Value<'_>) -> bool {
    match (a.as_number(), b.as_number()) {
        (Some(Number::Float(a)), Some(Number::Float(b))) => a.to_bits() == b.to_bits(),
        _ => false,
    }
}
