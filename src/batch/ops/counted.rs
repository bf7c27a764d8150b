//! Counts that merge, and that travel as JSON: to another machine, and into a report.
//!
//! ```text
//! counted! { pub struct Calls { all: u64, by_tool: Map<Name, u64>, } }
//! {"all":3,"by_tool":[["find",2],["book",1]]}
//! ```

use crate::json::number::Number;
use crate::json::{Value, Writer};
use crate::memory::{self, Allocated};
use hashbrown::HashMap;
use std::hash::Hash;

pub type Map<K, V> = HashMap<K, V, foldhash::fast::RandomState>;
/// A canonical string, in its quotes.
pub type Name = Vec<u8>;

pub trait Plain: Sized {
    fn write(&self, out: &mut Writer) -> Allocated;

    /// `None` unless it is what [`Plain::write`] gave and there is memory for it.
    fn read(json: Value<'_>) -> Option<Self>;
}

pub trait Counted: Plain + Default {
    /// Adds the counts of the records that came next.
    fn merge(&mut self, later: Self) -> Allocated;
}

impl Plain for i64 {
    fn write(&self, out: &mut Writer) -> Allocated {
        out.integer(*self)
    }

    fn read(json: Value<'_>) -> Option<Self> {
        match json.as_number()? {
            Number::Integer(integer) => Some(integer),
            _ => None,
        }
    }
}

impl Plain for u64 {
    fn write(&self, out: &mut Writer) -> Allocated {
        i64::try_from(*self).unwrap_or(i64::MAX).write(out)
    }

    fn read(json: Value<'_>) -> Option<Self> {
        i64::read(json)?.try_into().ok()
    }
}

impl Counted for u64 {
    fn merge(&mut self, later: Self) -> Allocated {
        *self = self.saturating_add(later);
        Ok(())
    }
}

impl Plain for Name {
    fn write(&self, out: &mut Writer) -> Allocated {
        out.raw(self)
    }

    fn read(json: Value<'_>) -> Option<Self> {
        memory::concat(&[json.as_str()?.raw()]).ok()
    }
}

pub fn write_all<'a, T: Plain + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    out: &mut Writer,
) -> Allocated {
    out.array(|out| {
        items
            .into_iter()
            .try_for_each(|item| item.write(out.item()?))
    })
}

/// A count for each of a fixed list of choices.
pub struct Each<const N: usize>(pub [u64; N]);

impl<const N: usize> Default for Each<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Plain for Each<N> {
    fn write(&self, out: &mut Writer) -> Allocated {
        write_all(&self.0, out)
    }

    fn read(json: Value<'_>) -> Option<Self> {
        let counts = json
            .elements()
            .take(N + 1)
            .map(u64::read)
            .collect::<Option<Vec<_>>>()?;
        counts.try_into().ok().map(Self)
    }
}

impl<const N: usize> Counted for Each<N> {
    fn merge(&mut self, later: Self) -> Allocated {
        (self.0.iter_mut().zip(later.0)).try_for_each(|(sum, count)| sum.merge(count))
    }
}

impl<K: Plain + Hash + Eq, V: Plain> Plain for Map<K, V> {
    fn write(&self, out: &mut Writer) -> Allocated {
        out.array(|out| {
            self.iter().try_for_each(|(key, value)| {
                out.item()?
                    .array(|out| key.write(out).and_then(|()| value.write(out.item()?)))
            })
        })
    }

    fn read(json: Value<'_>) -> Option<Self> {
        let mut map = Self::default();
        for mut pair in json.elements().map(Value::elements) {
            map.try_reserve(1).ok()?;
            map.insert(K::read(pair.next()?)?, V::read(pair.next()?)?);
        }
        Some(map)
    }
}

impl<K: Plain + Hash + Eq, V: Counted> Counted for Map<K, V> {
    fn merge(&mut self, later: Self) -> Allocated {
        self.try_reserve(later.len())?;
        later
            .into_iter()
            .try_for_each(|(key, value)| self.entry(key).or_default().merge(value))
    }
}

/// The entry of `name`, which is added if it is new.
pub fn entry_of<'a, V: Default>(map: &'a mut Map<Name, V>, name: &[u8]) -> Allocated<&'a mut V> {
    if !map.contains_key(name) {
        memory::check()?;
        map.try_reserve(1)?;
        map.insert(memory::concat(&[name])?, V::default());
    }
    Ok(map.get_mut(name).expect("it was just added"))
}

/// A struct that travels as an object of its fields.
macro_rules! plain {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        $visibility struct $name { $($(#[$doc])* $field: $type,)* }

        impl Plain for $name {
            fn write(&self, out: &mut Writer) -> Allocated {
                out.object(|out| {
                    $(self.$field.write(out.key(stringify!($field))?)?;)*
                    Ok(())
                })
            }

            fn read(json: Value<'_>) -> Option<Self> {
                Some(Self { $($field: Plain::read(json.get(stringify!($field))?)?,)* })
            }
        }
    };
}

/// One that also merges, field by field.
macro_rules! counted {
    ($visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        plain! { #[derive(Default)] $visibility struct $name { $($(#[$doc])* $field: $type,)* } }

        impl Counted for $name {
            fn merge(&mut self, later: Self) -> Allocated {
                $(self.$field.merge(later.$field)?;)*
                Ok(())
            }
        }
    };
}

pub(super) use {counted, plain};
