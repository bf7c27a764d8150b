//! Edits by path. Every byte that no edit names is copied as it is.
//!
//! ```text
//! value     {"a":[1.50,"x"],"b":2}
//! edits     at "a", 1 set "y"; at "b" rename to "c"; at "d" set true
//! patched   {"a":[1.50,"y"],"c":2,"d":true}
//! ```

use super::{Cursor, Document, MAX_TREE_DEPTH, Str, Type, Value, Writer};
use crate::memory::{self, OutOfMemory};
use hashbrown::HashMap;

/// One step of a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    Key(Str<'a>),
    Index(usize),
}

/// What happens to one value and below it.
#[derive(Default)]
pub struct Patch<'a> {
    key: Option<Str<'a>>,
    change: Change<'a>,
    below: HashMap<Step<'a>, Patch<'a>, foldhash::fast::RandomState>,
    /// Its place among its siblings' first edits, which is the order in which members are added.
    order: usize,
}

#[derive(Clone, Copy, Default)]
enum Change<'a> {
    #[default]
    Keep,
    Set(Value<'a>),
    Remove,
}

#[derive(Debug)]
pub enum Refusal {
    /// A path leads to no value.
    Missing,
    OutOfMemory,
}

impl From<OutOfMemory> for Refusal {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl<'a> Patch<'a> {
    /// The patch of the value at the end of `path`.
    pub fn at(&mut self, path: &[Step<'a>]) -> Result<&mut Self, Refusal> {
        // No record is this deep, and both writing and dropping a patch recurse.
        if path.len() > 2 * MAX_TREE_DEPTH {
            return Err(Refusal::Missing);
        }
        path.iter().try_fold(self, |patch, &step| {
            memory::check()?;
            patch.below.try_reserve(1).map_err(OutOfMemory::from)?;
            let order = patch.below.len();
            Ok(patch.below.entry(step).or_insert_with(|| Self {
                order,
                ..Self::default()
            }))
        })
    }

    /// Replaces the value, or adds it to an object that lacks it.
    pub fn set(&mut self, value: Value<'a>) {
        self.change = Change::Set(value);
    }

    pub fn remove(&mut self) {
        self.change = Change::Remove;
    }

    pub fn rename(&mut self, key: Str<'a>) {
        self.key = Some(key);
    }

    /// A key that a rename or a new value repeats stays repeated.
    pub fn apply(self, value: Value<'_>) -> Result<Document, Refusal> {
        let mut out = Writer::default();
        self.write(&mut value.cursor(), &mut out)?;
        Ok(Document(out.into_bytes()))
    }

    fn write<'b>(self, old: &mut Cursor<'b>, out: &mut Writer) -> Result<(), Refusal>
    where
        'a: 'b,
    {
        if let Change::Set(value) = self.change {
            old.skip();
            return Ok(out.value(value)?);
        }
        if self.below.is_empty() {
            return Ok(out.raw(old.skip())?);
        }
        let mut below: HashMap<Step<'b>, Patch<'b>, _> = self.below;
        match old.peek().of_type() {
            Type::Object => out.object(|out| {
                while let Some(key) = old.next_key() {
                    let patch = below.remove(&Step::Key(key)).unwrap_or_default();
                    patch.write_item(Some(key), old, out)?;
                }
                add_members(below, true, out)
            }),
            Type::Array => out.array(|out| {
                let mut index = 0;
                while old.next_element() {
                    let patch = below.remove(&Step::Index(index)).unwrap_or_default();
                    patch.write_item(None, old, out)?;
                    index += 1;
                }
                add_members(below, false, out)
            }),
            _ => Err(Refusal::Missing),
        }
    }

    fn write_item(
        self,
        key: Option<Str<'a>>,
        old: &mut Cursor<'a>,
        out: &mut Writer,
    ) -> Result<(), Refusal> {
        if let Change::Remove = self.change {
            old.skip();
            return Ok(());
        }
        match key {
            Some(key) => out.key_of(self.key.unwrap_or(key))?,
            None => out.item()?,
        };
        self.write(old, out)
    }
}

/// Writes what is left of a container's patches once its own items are done.
fn add_members<'a>(
    left: impl IntoIterator<Item = (Step<'a>, Patch<'a>)>,
    is_object: bool,
    out: &mut Writer,
) -> Result<(), Refusal> {
    let mut added = memory::collect(left)?;
    added.sort_unstable_by_key(|(_, patch)| patch.order);
    for (step, patch) in added {
        match (patch.change, step) {
            (Change::Remove, _) => {}
            (Change::Set(value), Step::Key(key)) if is_object => {
                out.key_of(patch.key.unwrap_or(key))?.value(value)?;
            }
            _ => return Err(Refusal::Missing),
        }
    }
    Ok(())
}
