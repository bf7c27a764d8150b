//! The one validator. It accepts a record only in its canonical form: canonical JSON, fields in
//! wire order, nothing unset written. The assembler brings any other record into that form.

use super::fault::{Fault, Problem};
use super::found::{Checked, Id, PartEntry};
use super::members::Members;
use super::table::{MAX_FIELDS, with_parts};
use super::{Field, Key, Kind, Rule, Shape, base64};
use crate::error::Result;
use crate::json::scan::{Scanner, Stop, literal};
use crate::json::{Str, Value, string};
use crate::memory;

#[derive(Default)]
pub struct Checker {
    /// The parts of every message that passed, in order.
    pub parts: Vec<PartEntry>,
    pub(super) scanner: Scanner,
    fault: Fault,
}

/// What is known of a record before it is checked. The rules are the same either way.
trait Layout: Copy {
    /// Whether the member at `at` is `field`. Before the first there is no comma.
    fn has(self, text: &[u8], at: usize, field: Keyed, is_first: bool) -> bool;
    /// The end of a value that is known to be a valid string or tree.
    fn end(self, key: Key) -> Option<usize>;
    /// The end of a value that is known to obey its rule.
    fn valid_end(self, key: Key) -> Option<usize>;
}

/// Nothing is known, so each key is compared with the one that is expected.
#[derive(Clone, Copy)]
struct Unread;

impl Layout for Unread {
    #[inline(always)]
    fn has(self, text: &[u8], at: usize, (_, field): Keyed, is_first: bool) -> bool {
        literal(text, at, &field.prefix.as_bytes()[usize::from(is_first)..]).is_some()
    }

    #[inline(always)]
    fn end(self, _: Key) -> Option<usize> {
        None
    }

    #[inline(always)]
    fn valid_end(self, _: Key) -> Option<usize> {
        None
    }
}

impl Layout for &Members {
    #[inline(always)]
    fn has(self, _: &[u8], at: usize, (key, _): Keyed, is_first: bool) -> bool {
        // The fields are in order, so only the first can have something else before it.
        Members::has(self, key) && (!is_first || self.of(key).start + 1 == at)
    }

    #[inline(always)]
    fn end(self, key: Key) -> Option<usize> {
        Some(self.of(key).end)
    }

    #[inline(always)]
    fn valid_end(self, key: Key) -> Option<usize> {
        (self.validated & key.bit() != 0).then(|| self.of(key).end)
    }
}

type Keyed = (Key, &'static Field);

/// Checks fields `$from..` of a kind in straight-line code, so that each key is compared inline.
macro_rules! unrolled {
    ($checker:ident, $layout:expr, $text:ident, $at:ident, $found:ident, $kind:expr, $from:literal) => {{
        const _: () = assert!(MAX_FIELDS == 13);
        unrolled!(@each $checker, $layout, $text, $at, $found, $kind, $from, 0 1 2 3 4 5 6 7 8 9 10 11 12);
        $checker.close($text, $at, &mut $found, const { $kind.fields() })
    }};
    (@each $checker:ident, $layout:expr, $text:ident, $at:ident, $found:ident, $kind:expr, $from:literal, $($index:literal)*) => {
        $(if let Some(field) = const { if $index < $from { None } else { $kind.keyed_field($index) } } {
            $at = $checker.field($layout, $text, $at, &mut $found, field, $index == 0)?;
        })*
    };
}

macro_rules! define_part_fields {
    ($($(#[$doc:meta])* $class:ident $tag:literal $fields:tt)*) => {
        /// Checks what follows the id of a part, whose type begins at `tag`.
        #[inline(always)]
        fn part_fields(
            &mut self,
            layout: impl Layout,
            text: &[u8],
            tag: usize,
            mut found: Checked,
        ) -> Option<Checked> {
            match found.kind {
                $(Kind::$class => {
                    let mut at = tag + Kind::$class.tag().len();
                    unrolled!(self, layout, text, at, found, Kind::$class, 2)
                })*
                _ => self.unknown_part(text, found.start),
            }
        }
    };
}

const ID: Keyed = Kind::UnknownPart.keyed_field(0).unwrap();
const TYPE: Keyed = Kind::UnknownPart.keyed_field(1).unwrap();

impl Checker {
    /// Checks the record at `at` of any text. `None` means that it is not valid *and* canonical.
    /// A conversation is checked without its messages, as if it had none.
    #[inline]
    pub fn check(&mut self, shape: Shape, text: &[u8], at: usize) -> Option<Checked> {
        let parts = self.parts.len();
        let mut found = match shape {
            Shape::Message => self.message(Unread, text, at, parts),
            Shape::Conversation => self.conversation(text, at),
            Shape::Part => self.lone_part(text, at),
            Shape::Data => self.data(Unread, text, at),
        };
        if found.is_some_and(|found| u32::try_from(found.end - at).is_err()) {
            found = self.fail(Problem::TooLarge, at);
        }
        if found.is_none() {
            self.parts.truncate(parts);
        }
        found
    }

    /// The same for a record that has been arranged, where a failure is final and is put into words.
    #[inline(never)]
    pub(super) fn verdict(&mut self, shape: Shape, text: &[u8], at: usize) -> Result<Checked> {
        (self.check(shape, text, at)).ok_or_else(|| self.fault.explain(text, at))
    }

    /// Checks a record whose strings and trees were checked as they were written.
    #[inline(always)]
    pub(super) fn check_written(
        &mut self,
        shape: Shape,
        kind: Kind,
        text: &[u8],
        members: &Members,
        first_part: usize,
    ) -> Option<Checked> {
        let start = members.start;
        match shape {
            Shape::Conversation => self.conversation(text, start),
            Shape::Message => {
                // Parts that did not come one by one have no entries.
                members.valid_end(const { Key::named("parts") })?;
                self.message(members, text, start, first_part)
            }
            Shape::Data => self.data(members, text, start),
            Shape::Part => {
                let mut found = Checked::begin(kind, start);
                let first = self.open(members, text, start, ID, kind.fields())?;
                let at = self.field(members, text, first, &mut found, ID, true)?;
                let tag = Layout::has(members, text, at, TYPE, false).then_some(at)?;
                self.part_fields(members, text, tag + TYPE.1.prefix.len(), found)
            }
        }
    }

    #[cold]
    fn fail<T>(&mut self, problem: Problem, at: usize) -> Option<T> {
        self.fault = Fault { problem, at };
        None
    }

    #[cold]
    fn fail_tree<T>(&mut self) -> Option<T> {
        let (stop, at) = self.scanner.stop();
        self.fail(Problem::Tree(stop), at)
    }

    #[inline(never)]
    fn conversation(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        const KIND: Kind = Kind::Conversation;
        let mut found = Checked::begin(KIND, start);
        let first = const { KIND.keyed_field(0).unwrap() };
        let mut at = self.open(Unread, text, start, first, const { KIND.fields() })?;
        unrolled!(self, Unread, text, at, found, KIND, 0)
    }

    #[inline(always)]
    fn message(
        &mut self,
        layout: impl Layout,
        text: &[u8],
        start: usize,
        first_part: usize,
    ) -> Option<Checked> {
        const KIND: Kind = Kind::ConversationMessage;
        let mut found = Checked::begin(KIND, start);
        let mut at = self.open(layout, text, start, ID, const { KIND.fields() })?;
        let found = unrolled!(self, layout, text, at, found, KIND, 0)?;
        if found.status == const { Rule::MessageStatus.choice("pending_approval") }
            && !self.parts[first_part..].iter().any(|part| part.is_pending)
        {
            return self.fail(Problem::NoPendingApproval, start);
        }
        Some(found)
    }

    /// Not inlined, so that all around it can be: this is where the checks would recurse.
    #[inline(never)]
    fn parts(&mut self, text: &[u8], start: usize, message: usize) -> Option<usize> {
        let mut at = start + 1;
        if text.get(at) == Some(&b']') {
            return Some(at + 1);
        }
        loop {
            let part = self.part(text, at)?;
            if memory::push(&mut self.parts, part.entry(message)).is_err() {
                return self.fail(Problem::Tree(Stop::OutOfMemory), at);
            }
            at = part.end + 1;
            match text.get(part.end) {
                Some(b',') => {}
                Some(b']') => return Some(at),
                _ => return self.fail(Problem::Tree(Stop::Spelling), start),
            }
        }
    }

    #[inline(never)]
    fn lone_part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        self.part(text, start)
    }

    #[inline(always)]
    fn part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        const COMMON: &[Field] = Kind::UnknownPart.fields();
        let mut found = Checked::begin(Kind::UnknownPart, start);
        let Some(first) = self.open(Unread, text, start, ID, COMMON) else {
            return self.unknown_part(text, start);
        };
        let tag = self.field(Unread, text, first, &mut found, ID, true);
        // Unless this may be an unknown part with its id further on, the id's fault is the answer.
        if tag.is_none() {
            let tag = literal(text, first, &COMMON[1].prefix.as_bytes()[1..]);
            if tag.is_none_or(|at| Kind::of_part(&text[at..]) != Kind::UnknownPart) {
                return None;
            }
        }
        let Some(tag) = tag.and_then(|at| literal(text, at, COMMON[1].prefix.as_bytes())) else {
            return self.unknown_part(text, start);
        };
        found.kind = Kind::of_part(&text[tag..]);
        if first != start + 1 {
            self.refuse_listed_extensions(text, &found, first)?;
        }
        self.part_fields(Unread, text, tag, found)
    }

    with_parts!(define_part_fields);

    /// An unknown part is one tree, in any order. If this turns out to be a known part, the fault
    /// that sent it here stands.
    #[inline(never)]
    fn unknown_part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        if text.get(start) != Some(&b'{') {
            return self.fail(Problem::NotAnObject, start);
        }
        let mut found = Checked::begin(Kind::UnknownPart, start);
        found.end = self
            .scanner
            .tree(text, start)
            .or_else(|| self.fail_tree())?;
        let part = Value::trusted(&text[start..]);
        for (key, field) in [ID, TYPE] {
            let Some(at) = part
                .get(field.key)
                .map(|value| start + value.offset_in(part))
            else {
                return self.fail(Problem::Missing(field), start);
            };
            self.value(Unread, text, at, &mut found, (key, field))?;
            if key == TYPE.0 && Kind::of_part(&text[at..]) != Kind::UnknownPart {
                return None;
            }
        }
        Some(found)
    }

    #[inline(never)]
    fn data(&mut self, layout: impl Layout, text: &[u8], start: usize) -> Option<Checked> {
        const BYTES: Kind = Kind::ConversationFileBytes;
        const REFERENCE: Kind = Kind::ConversationFileProviderReference;
        const TAG: &Field = BYTES.field("kind");
        let keyed = const { BYTES.keyed_field(0).unwrap() };
        let first = self.open(Unread, text, start, keyed, std::slice::from_ref(TAG))?;
        let Some(tag) = literal(text, first, &TAG.prefix.as_bytes()[1..]) else {
            return self.fail(Problem::Missing(TAG), start);
        };
        let Some(kind) = Kind::of_data(&text[tag..]) else {
            return self.fail(Problem::Value(TAG), tag);
        };
        let mut found = Checked::begin(kind, start);
        self.refuse_listed_extensions(text, &found, first)?;
        let mut at = tag + kind.tag().len();
        match kind {
            BYTES => unrolled!(self, layout, text, at, found, BYTES, 1),
            _ => unrolled!(self, layout, text, at, found, REFERENCE, 1),
        }
    }

    /// Reads the brace and the extension fields, up to the first of `fields`.
    #[inline(always)]
    fn open(
        &mut self,
        layout: impl Layout,
        text: &[u8],
        start: usize,
        first: Keyed,
        fields: &[Field],
    ) -> Option<usize> {
        if text.get(start) != Some(&b'{') {
            return self.fail(Problem::NotAnObject, start);
        }
        match layout.has(text, start + 1, first, true) {
            true => Some(start + 1),
            false => self.extensions(text, start, fields),
        }
    }

    #[inline(never)]
    fn extensions(&mut self, text: &[u8], start: usize, fields: &[Field]) -> Option<usize> {
        let is_listed = |key: &[u8]| fields.iter().any(|field| field.key.as_bytes() == key);
        let end = self.scanner.leading_members(text, start, is_listed);
        end.or_else(|| self.fail_tree())
    }

    /// What came before `first` was read before the kind was known. A field among it is out of order.
    #[inline(never)]
    fn refuse_listed_extensions(&mut self, text: &[u8], of: &Checked, first: usize) -> Option<()> {
        let record = Value::trusted(&text[of.start..]);
        let listed =
            (record.members()).find(|member| of.kind.position(member.key.body()).is_some());
        match listed.map(|member| member.value.offset_in(record) - member.key.raw().len() - 1) {
            Some(key) if of.start + key == first => Some(()),
            _ => self.fail(Problem::Tree(Stop::Spelling), of.start),
        }
    }

    #[inline(always)]
    fn close(
        &mut self,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        fields: &[Field],
    ) -> Option<Checked> {
        if text.get(at) != Some(&b'}') {
            return self.fail(Problem::Tree(Stop::Spelling), found.start);
        }
        let takes_either = fields.iter().any(|field| field.rule == Rule::OptionalData);
        if takes_either && found.has_uri == found.has_data {
            let both = found.has_uri;
            return self.fail(Problem::UriOrData { both }, found.start);
        }
        found.end = at + 1;
        Some(*found)
    }

    #[inline(always)]
    fn field(
        &mut self,
        layout: impl Layout,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        keyed @ (_, field): Keyed,
        is_first: bool,
    ) -> Option<usize> {
        if layout.has(text, at, keyed, is_first) {
            let value = at + field.prefix.len() - usize::from(is_first);
            self.value(layout, text, value, found, keyed)
        } else if field.rule.is_optional() {
            Some(at)
        } else {
            self.fail(Problem::Missing(field), found.start)
        }
    }

    #[inline(always)]
    fn value(
        &mut self,
        layout: impl Layout,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        (key, field): Keyed,
    ) -> Option<usize> {
        let opens = |byte: u8| text.get(at) == Some(&byte);
        let end = match field.rule {
            Rule::Version => literal(text, at, b"1"),
            Rule::Id => {
                let end = any_string(layout, key, text, at)
                    .filter(|&end| !is_blank(Str::trusted(&text[at..end])));
                if let Some(end) = end {
                    found.id = Id::between(text, found.start, at, end);
                }
                end
            }
            Rule::Str | Rule::Tag => any_string(layout, key, text, at),
            Rule::NonEmptyStr => any_string(layout, key, text, at).filter(|&end| end > at + 2),
            Rule::OptionalStr => {
                found.has_uri |= field.key == "uri";
                any_string(layout, key, text, at)
            }
            Rule::CallId => {
                let end = any_string(layout, key, text, at).filter(|&end| end > at + 2);
                if let Some(end) = end {
                    found.call_id = Id::between(text, found.start, at, end);
                }
                end
            }
            Rule::Bool => {
                found.is_error = opens(b't');
                literal(text, at, b"false").or_else(|| literal(text, at, b"true"))
            }
            Rule::Flag => {
                found.is_preliminary |= field.key == "preliminary";
                literal(text, at, b"true")
            }
            Rule::Map | Rule::OptionalMap if !opens(b'{') => None,
            Rule::OptionalMap if text.get(at + 1) == Some(&b'}') => None,
            Rule::Map | Rule::OptionalMap | Rule::Any => {
                let end = match layout.end(key) {
                    None => self.scanner.tree(text, at),
                    known => known,
                };
                return end.or_else(|| self.fail_tree());
            }
            Rule::Role => choice(text, at, field.rule, &mut found.role),
            Rule::MessageStatus | Rule::ApprovalStatus => {
                choice(text, at, field.rule, &mut found.status)
            }
            Rule::OptionalData | Rule::Base64 | Rule::Parts if layout.valid_end(key).is_some() => {
                found.has_data |= field.rule == Rule::OptionalData;
                layout.valid_end(key)
            }
            Rule::OptionalData | Rule::InlineData => {
                found.has_data = true;
                let data = self.data(Unread, text, at)?;
                let fits = data.kind == Kind::ConversationFileBytes || field.rule.is_optional();
                fits.then_some(data.end)
            }
            Rule::Base64 if opens(b'"') => base64::scan(text, at),
            Rule::Parts if opens(b'[') => return self.parts(text, at, found.start),
            Rule::Base64 | Rule::Parts => None,
            Rule::Messages => literal(text, at, b"[]"),
        };
        end.or_else(|| self.fail(Problem::Value(field), at))
    }
}

#[inline(always)]
fn any_string(layout: impl Layout, key: Key, text: &[u8], at: usize) -> Option<usize> {
    if text.get(at) != Some(&b'"') {
        return None;
    }
    match layout.end(key) {
        None => string::scan(text, at),
        known => known,
    }
}

#[inline(always)]
fn choice(text: &[u8], at: usize, rule: Rule, chosen: &mut u8) -> Option<usize> {
    let start = literal(text, at, b"\"")?;
    for (index, name) in rule.choices().iter().enumerate() {
        let end = literal(text, start, name.as_bytes()).and_then(|at| literal(text, at, b"\""));
        if end.is_some() {
            *chosen = index as u8;
            return end;
        }
    }
    None
}

/// Whether an id holds only what Dart's `trim` removes, which is Unicode white space and U+FEFF.
#[inline(always)]
fn is_blank(id: Str<'_>) -> bool {
    #[cold]
    fn all_blank(id: Str<'_>) -> bool {
        let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        id.points()
            .all(|point| char::from_u32(point).is_some_and(blank))
    }
    let is_plainly_not = |&first: &u8| first.is_ascii_graphic() && first != b'\\';
    !id.body().first().is_some_and(is_plainly_not) && all_blank(id)
}
