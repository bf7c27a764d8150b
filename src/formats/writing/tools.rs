//! The definitions of tools, which go from one provider's record to another's.

use super::Writing;
use crate::formats::Format;
use crate::formats::hints::residue;
use crate::json::tree::{Arena, Node, Pile, Text};

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub name: Text<'a>,
    pub description: Option<Text<'a>>,
    /// A JSON Schema, or absent.
    pub parameters: Node<'a>,
}

pub struct Tools<'a> {
    pub listed: Pile<'a, Tool<'a>>,
    /// The fields of the source that those say all of.
    pub mapped: Pile<'a, &'static str>,
}

impl<'a> Tools<'a> {
    pub fn none(arena: &'a Arena) -> Self {
        Self {
            listed: arena.pile(),
            mapped: arena.pile(),
        }
    }

    /// Adds those under `key`, which may be JSON text. `definition` gives the object with a tool's name,
    /// and that has its schema under `schema_key`.
    pub fn add(
        &mut self,
        arena: &'a Arena,
        beside: Node<'a>,
        key: &'static str,
        schema_key: &str,
        definition: fn(Node<'a>) -> Node<'a>,
    ) {
        let listed = beside
            .get(key)
            .text()
            .map_or(beside.get(key), |json| arena.parse_inside(json));
        let mut is_all = matches!(listed, Node::List(_));
        for definition in listed.items().iter().map(|&tool| definition(tool)) {
            let is_known =
                |name: &str| matches!(name, "name" | "description" | "type") || name == schema_key;
            is_all &= definition.has("name")
                && definition
                    .members()
                    .iter()
                    .all(|member| is_known(member.key.body()) || member.value.is_nothing());
            self.listed
                .extend(definition.get("name").filled().map(|name| {
                    Tool {
                        name,
                        description: definition.get("description").text(),
                        parameters: Some(definition.get(schema_key))
                            .filter(|schema| schema.is_object())
                            .into(),
                    }
                }));
        }
        self.mapped.extend(is_all.then_some(key));
    }
}

impl<'a> Writing<'a> {
    pub(super) fn foreign_tools(&self) -> Tools<'a> {
        let wire = self.transcript.kept.wire;
        let origin = Format::of(wire).filter(|&origin| origin != self.options.format);
        self.tools_of(origin, Format::hints_of(wire).get(residue::ADDED))
    }

    pub(super) fn own_tools(&self) -> Tools<'a> {
        let kept = &self.transcript.kept;
        self.tools_of(
            Some(self.options.format),
            kept.source.or(kept.get(residue::ADDED)),
        )
    }

    fn tools_of(&self, format: Option<&Format>, beside: Node<'a>) -> Tools<'a> {
        match format.and_then(|format| format.provider.as_ref()) {
            Some(provider) => (provider.tools)(self.arena, beside),
            None => Tools::none(self.arena),
        }
    }
}
