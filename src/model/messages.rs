//! The messages of a conversation: an immutable list that upholds the rules across records.
//!
//! It is a [`Stack`] of a few layers, each at least twice as large as the next. An append or an edit
//! adds a layer and shares the rest, and small layers merge as a binary counter carries, so each
//! message is moved a logarithmic number of times. No list points to its parent, so no drop recurses.

use super::chain::Link;
use super::ids::{Name, Namespace, Place, Use, each_id};
use super::layer::{Layer, Memo};
use super::message::LARGE;
use super::stack::Stack;
use super::{Message, Reference};
use crate::error::{Code, Error, Result};
use crate::json::{Str, describe};
use crate::memory::{self, Allocated};
use crate::schema::{Kind, PartEntry};
use hashbrown::HashSet;
use once_cell::race::OnceBox;
use std::sync::Arc;

#[derive(Default)]
pub struct Messages {
    layers: Vec<Arc<Layer>>,
    /// The length of their JSON, without commas.
    size: usize,
    /// How many bytes edits have cut out, which the layers may still hold.
    cut_out: usize,
    /// The top layers as one. Merging waits for the next change and is remembered, so that
    /// branching from here does not repeat it.
    merged_top: OnceBox<Arc<Layer>>,
}

impl Messages {
    /// A list of messages from anywhere. It does not keep a large file alive for a few of them.
    pub fn new(mut messages: Vec<Message>) -> Result<Self> {
        Message::release_blocks(&mut messages)?;
        Self::of_one_block(messages)
    }

    pub(super) fn of_one_block(messages: Vec<Message>) -> Result<Self> {
        Self::default().extended(messages)
    }

    #[inline(always)]
    fn stack(&self) -> Stack<'_> {
        Stack(&self.layers)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.stack().len()
    }

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// The length of their JSON, without commas.
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Message> {
        self.memo(index).map(Memo::message)
    }

    #[inline(always)]
    pub fn memo(&self, index: usize) -> Option<Memo<'_>> {
        self.stack().locate(index)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Message> {
        self.iter_from(0)
    }

    pub fn iter_from(&self, index: usize) -> impl Iterator<Item = &Message> {
        self.stack().iter_from(index)
    }

    /// Gives the JSON of the messages in as few pieces as can be. Commas go between the pieces.
    #[inline]
    pub(super) fn try_for_each_piece<E>(
        &self,
        mut visit: impl FnMut(&[u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.stack()
            .runs_from(0)
            .try_for_each(|run| match run.is_joined {
                true => visit(Message::joined(run.messages)),
                false => (run.messages.chunk_by(Message::adjoins))
                    .try_for_each(|piece| visit(Message::joined(piece))),
            })
    }

    /// The message or the part with this id.
    pub fn place_of(&self, id: Str<'_>) -> Option<Place> {
        self.stack().find(Name::new(Namespace::Id, id))
    }

    /// The index of the message with this id.
    pub fn position(&self, id: Str<'_>) -> Option<usize> {
        let place = self.place_of(id)?;
        place.part.is_none().then_some(place.message)
    }

    /// The tool call with this call id.
    pub fn place_of_call(&self, call_id: Str<'_>) -> Option<Place> {
        self.stack().find(Name::new(Namespace::CallId, call_id))
    }

    /// The parts that hold `id` as this reference, in order.
    pub fn referring(&self, reference: Reference, id: Str<'_>) -> Allocated<Vec<Place>> {
        self.stack().referring(reference, id)
    }

    /// The call ids that have no final result, in the order of their calls.
    pub fn open_calls(&self) -> Allocated<Vec<Str<'_>>> {
        let call_ids = |wanted: fn(&PartEntry) -> bool| {
            self.iter().flat_map(move |message| {
                let parts = message
                    .part_entries()
                    .iter()
                    .filter(move |part| wanted(part));
                parts.map(|part| part.call_id.of(message.part_fields(part).json()))
            })
        };
        let mut answered = HashSet::with_hasher(foldhash::fast::RandomState::default());
        for call_id in call_ids(|part| part.kind == Kind::ToolResultPart && !part.is_preliminary) {
            answered.try_reserve(1)?;
            answered.insert(call_id);
        }
        memory::collect(
            call_ids(|part| part.kind == Kind::ToolCallPart).filter(|id| !answered.contains(id)),
        )
    }

    /// The link of the hash chain after the first `count` messages.
    pub fn link(&self, count: usize) -> Allocated<Link> {
        self.stack().link(count)
    }

    /// How many bytes the last link has yet to hash.
    pub fn unchained_size(&self) -> usize {
        let chained = self.stack().chained(self.len());
        self.iter_from(chained).map(Message::size).sum()
    }

    /// How many messages at the start are the same in both, byte for byte.
    pub fn common_length(&self, other: &Self) -> Allocated<usize> {
        let (mut same, mut limit) = (0, self.len().min(other.len()));
        // The first guess is the whole, which is right after an append.
        let mut guess = limit;
        while same < limit {
            if self.link(guess)? == other.link(guess)? {
                same = guess
            } else {
                limit = guess - 1
            }
            guess = (same + limit).div_ceil(2);
        }
        Ok(same)
    }

    pub fn appended(&self, mut messages: Vec<Message>) -> Result<Self> {
        Message::release_blocks(&mut messages)?;
        self.with_room()?.extended(messages)
    }

    /// With `message` in place of the one at `index`, which is there.
    pub fn replaced(&self, index: usize, message: Message) -> Result<Self> {
        let old = self.get(index).expect("the index of a message");
        let mut messages = vec![message];
        Message::release_blocks(&mut messages)?;
        let size = messages[0].size();
        // A message that is replaced again and again, as a reply is, takes one layer.
        let mut list = match self.layers.split_last() {
            Some((top, below)) if top.messages.len() == 1 && top.first() == index => self.on(below),
            _ => self.with_room()?,
        };
        let edits = if index < list.len() {
            vec![index]
        } else {
            vec![]
        };
        list.size -= old.size();
        list.push(messages, edits)?;
        // Other messages may refer to a call that only the old one declared.
        each_id(old, |usage, name, _| match (usage, name.namespace) {
            (Use::Declares, Namespace::CallId) if list.stack().find(name).is_none() => {
                let orphans = list.referring(Reference::CallId, name.id)?;
                (orphans.first()).map_or(Ok(()), |&place| Err(unknown_call(name.id, place)))
            }
            _ => Ok(()),
        })?;
        list.cut_out += old.size().saturating_sub(size);
        // Starting afresh costs less than the bytes that it lets go of.
        if list.cut_out > LARGE.max(3 * list.size) {
            return Self::new(memory::collect(list.iter().cloned())?);
        }
        Ok(list)
    }

    fn on(&self, layers: &[Arc<Layer>]) -> Self {
        let mut own = Vec::with_capacity(layers.len() + 2);
        own.extend_from_slice(layers);
        Self {
            layers: own,
            merged_top: OnceBox::new(),
            ..*self
        }
    }

    /// The same messages, in layers that can take one more.
    fn with_room(&self) -> Result<Self> {
        let mut total = 0;
        let joins = |layer: &&Arc<Layer>| {
            let is_small = total == 0 || layer.messages.len() < 2 * total;
            total += layer.messages.len();
            is_small
        };
        let count = self.layers.iter().rev().take_while(joins).count();
        if count < 2 {
            return Ok(self.on(&self.layers));
        }
        let kept = self.layers.len() - count;
        let merge = || Result::Ok(Box::new(Arc::new(self.stack().merged_from(kept)?)));
        let mut list = self.on(&self.layers[..kept]);
        list.layers
            .push(self.merged_top.get_or_try_init(merge)?.clone());
        Ok(list)
    }

    fn extended(mut self, messages: Vec<Message>) -> Result<Self> {
        if !messages.is_empty() {
            self.push(messages, Vec::new())?;
        }
        Ok(self)
    }

    /// Adds a layer, unless its ids clash or it refers to a call that is nowhere.
    fn push(&mut self, messages: Vec<Message>, edits: Vec<usize>) -> Result<()> {
        self.size += messages.iter().map(Message::size).sum::<usize>();
        let (layer, unresolved) = Layer::new(messages, edits, self.len())?;
        if !self.is_empty() {
            self.refuse_known_ids(&layer)?;
        }
        self.layers.push(Arc::new(layer));
        for place in unresolved {
            let (message, part) =
                (self.get(place.message).zip(place.part)).expect("a part's place");
            let part = &message.part_entries()[part];
            let call_id = part.call_id.of(part.span.of(message.with_slack()));
            if self.place_of_call(call_id).is_none() {
                return Err(unknown_call(call_id, place));
            }
        }
        Ok(())
    }

    fn refuse_known_ids(&self, layer: &Layer) -> Result<()> {
        let positions = layer.edits.iter().copied().chain(layer.start..);
        for (message, content) in positions.zip(&layer.messages) {
            each_id(content, |usage, name, part| {
                let other = (usage == Use::Declares).then(|| self.stack().find(name));
                match other.flatten().filter(|other| other.message != message) {
                    Some(other) => Err(name.clash(other, Place { message, part }, Place::steps)),
                    None => Ok(()),
                }
            })?;
        }
        Ok(())
    }
}

#[cold]
fn unknown_call(call_id: Str<'_>, place: Place) -> Error {
    let call_id = describe::quote(call_id);
    let reason = format!("no tool_call in the conversation has the callId {call_id}");
    Error::new(Code::UnknownCallId, reason).within(&(place.steps() + ".callId"))
}
