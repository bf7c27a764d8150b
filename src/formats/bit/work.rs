//! Artifacts and runs. Bit lists them beside the messages, and we keep each version in the message that made it.

use super::values::{self, NO_TIME, report_dropped};
use crate::formats::transcript::{ARTIFACT, ARTIFACTS, At, Body, RUN, RUNS};
use crate::formats::writing::Writing;
use crate::json::tree::{Arena, Keys, Map, Member, Node, Pile, Text, object};

const VERSION_FIELDS: [&str; 12] = [
    "artifactId",
    "version",
    "content",
    "title",
    "kind",
    "language",
    "url",
    "summary",
    "isStreaming",
    "createdAt",
    "updatedAt",
    "metadata",
];

/// An artifact as the data of its versions. The current one is among its `versions` unless it is streaming.
pub fn versions_of<'a>(arena: &'a Arena, artifact: Node<'a>) -> Pile<'a, Node<'a>> {
    let common = |key| artifact.get(key).text();
    let version = |source: Node<'a>, default| {
        object!(arena,
            "artifactId": common("artifactId"),
            "title": common("title"),
            "kind": common("kind"),
            "language": common("language"),
            "url": common("url"),
            "content": source.get("content").text(),
            "summary": source.get("summary").text(),
            "createdAt": values::known_time(arena, source.get("createdAt")),
            "version": arena.number(values::int(source.get("version")).unwrap_or(default)),
        )
    };
    let mut versions = arena.pile();
    versions.extend(
        artifact
            .get("versions")
            .items()
            .iter()
            .filter(|each| each.is_object())
            .map(|&each| version(each, 0)),
    );
    let current = version(artifact, 1);
    let is_current = |last: &Node<'a>| {
        ["version", "content"]
            .iter()
            .all(|key| last.get(key) == current.get(key))
    };
    let latest = match artifact.get("isStreaming").is_true() {
        true => arena.with(current, "isStreaming", true),
        false => versions
            .last()
            .is_some_and(is_current)
            .then(|| versions.pop())
            .flatten()
            .unwrap_or(current),
    };
    let only_latest = [
        Member::new(
            "updatedAt",
            values::known_time(arena, artifact.get("updatedAt")),
        ),
        Member::new(
            "metadata",
            Some(artifact.get("metadata")).filter(|metadata| metadata.is_object()),
        ),
    ];
    versions.push(arena.updated(latest, &only_latest));
    versions
}

fn artifact<'a>(arena: &'a Arena, versions: &[Node<'a>]) -> Node<'a> {
    let mut sorted = arena.pile_for(versions.len());
    sorted.extend(versions.iter().copied().enumerate());
    sorted.sort_unstable_by_key(|&(index, each)| {
        (values::int(each.get("version")).unwrap_or(0), index)
    });
    let (first, latest) = (sorted[0].1, sorted[sorted.len() - 1].1);
    let number = |each: Node<'a>| arena.number(values::int(each.get("version")).unwrap_or(1));
    let created =
        |each: Node<'a>| values::time(arena, each.get("createdAt")).unwrap_or(NO_TIME.into());
    let finished = sorted.iter().filter(|(_, each)| !each.get("isStreaming").is_true()).map(|&(_, each)| {
        object!(arena, "version": number(each), "content": each.get("content").text(), "createdAt": created(each), "summary": each.get("summary").text())
    });
    let text = |key| Node::from(latest.get(key).text());
    object!(arena,
        "artifactId": text("artifactId"),
        "kind": text("kind").or("document"),
        "title": text("title").or(""),
        "content": text("content"),
        "language": text("language"),
        "url": text("url"),
        "version": number(latest),
        "isStreaming": latest.get("isStreaming").is_true(),
        "createdAt": created(first),
        "updatedAt": values::time(arena, latest.get("updatedAt")).unwrap_or(created(latest)),
        "versions": arena.list(finished),
        "metadata": Some(latest.get("metadata")).filter(|metadata| metadata.is_object()),
    )
}

/// A run as Bit has it, from one of Bit's or of ours.
pub fn run<'a>(arena: &'a Arena, run: Node<'a>) -> Node<'a> {
    let step = |step: &Node<'a>| {
        object!(arena,
            "stepId": values::name(step.get("stepId"), "step"),
            "title": step.get("title").text().unwrap_or_default(),
            "detail": step.get("detail").text(),
            "summary": step.get("summary").text(),
            "status": values::choice(step.get("status"), values::STEP_STATUSES, "pending"),
            "error": values::error(arena, step.get("error"), "unknown"),
            "startedAt": values::time(arena, step.get("startedAt")),
            "completedAt": values::time(arena, step.get("completedAt")),
            "toolCallIds": values::texts(arena, step.get("toolCallIds")),
        )
    };
    object!(arena,
        "runId": run.get("runId").text(),
        "agentName": run.get("agentName").text(),
        "goal": run.get("goal").text(),
        "pendingPrompt": run.get("pendingPrompt").text(),
        "status": values::choice(run.get("status"), values::RUN_STATUSES, "idle"),
        "startedAt": values::time(arena, run.get("startedAt")).unwrap_or(NO_TIME.into()),
        "completedAt": values::time(arena, run.get("completedAt")),
        "usage": values::usage(arena, run.get("usage")),
        "pendingSuggestions": values::texts(arena, run.get("pendingSuggestions")).unless_empty(),
        "error": values::error(arena, run.get("error"), "unknown"),
        "steps": arena.list(steps_of(run).map(step)),
    )
}

fn steps_of<'a>(run: Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    run.get("steps")
        .items()
        .iter()
        .filter(|step| step.is_object())
}

/// One of Bit's two lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Artifacts,
    Runs,
}

impl List {
    pub fn key(self) -> &'static str {
        match self {
            Self::Artifacts => "artifacts",
            Self::Runs => "runs",
        }
    }

    pub fn id_key(self) -> &'static str {
        match self {
            Self::Artifacts => "artifactId",
            Self::Runs => "runId",
        }
    }

    /// The type of its parts, and the conversation's field for those in no message.
    fn ours(self) -> (&'static str, &'static str) {
        match self {
            Self::Artifacts => (ARTIFACT, ARTIFACTS),
            Self::Runs => (RUN, RUNS),
        }
    }

    /// The id and the data of a part, if it holds one of these.
    pub fn in_part<'a>(self, body: &Body<'a>) -> Option<(Text<'a>, Node<'a>)> {
        match *body {
            Body::Other { kind, data } if kind == self.ours().0 => {
                Some((data.get(self.id_key()).text()?, data))
            }
            _ => None,
        }
    }

    /// By id, in order. Of several with one id the first counts, as in Bit.
    pub fn in_record<'a>(self, arena: &'a Arena, record: Node<'a>) -> &'a [Member<'a>] {
        let mut seen = Map::default();
        let member = |&item: &Node<'a>| Some(Member::new(item.get(self.id_key()).text()?, item));
        let members = record.get(self.key()).items().iter().filter_map(member);
        arena.collect(members.filter(|member| seen.insert(member.key, ()).is_none()))
    }

    /// The list of a conversation. Its hints hold the order, and a residue for each item.
    pub fn write<'a>(self, cx: &mut Writing<'a>) -> Node<'a> {
        let (arena, kept) = (cx.arena, &cx.transcript.kept);
        let written = self.written(cx);
        let (by_id, sources) = (Keys::of(&written), self.in_record(arena, kept.source));
        let known = if kept.source.is_absent() {
            kept.get(self.key()).members()
        } else {
            sources
        };
        let (is_known, mut items, mut learned) = (Keys::of(known), arena.pile(), arena.pile());
        for member in known
            .iter()
            .filter(|member| by_id.position(member.key).is_some())
        {
            let source = if sources.is_empty() {
                Node::Absent
            } else {
                member.value
            };
            let (item, residue) =
                cx.settle_with(member.value, source, At::ROOT, by_id.get(member.key));
            items.push(item);
            learned.push(Member::new(member.key, residue));
        }
        if !sources.is_empty() {
            kept.set(arena, self.key(), learned);
        }
        items.extend(
            written
                .iter()
                .filter(|member| is_known.position(member.key).is_none())
                .map(|member| member.value),
        );
        items.into()
    }

    /// Each item by its id, before its residue is applied.
    fn written<'a>(self, cx: &mut Writing<'a>) -> Pile<'a, Member<'a>> {
        let (arena, transcript, field) = (cx.arena, cx.transcript, self.ours().1);
        let unplaced = transcript.work.get(field).items().iter();
        let unplaced =
            unplaced.filter_map(|&data| Some((data.get(self.id_key()).text()?, data, At::ROOT)));
        let placed = transcript.parts().filter_map(|part| {
            self.in_part(&part.body)
                .map(|(id, data)| (id, data, part.at))
        });
        let (mut places, mut groups) = (
            Map::default(),
            arena.pile::<(Text<'a>, Pile<'a, Node<'a>>)>(),
        );
        for (id, data, at) in unplaced.chain(placed) {
            let steps = if at == At::ROOT {
                format!("[\"{field}\"]")
            } else {
                ".data".into()
            };
            self.report_dropped(cx, at, &steps, data);
            let place = *places.entry(id, || groups.len());
            if place == groups.len() {
                groups.push((id, arena.pile()));
            }
            groups[place].1.push(data);
        }
        let mut written = arena.pile();
        written.extend(groups.iter().map(|(id, all)| match self {
            Self::Artifacts => Member::new(*id, artifact(arena, all)),
            Self::Runs => Member::new(*id, run(arena, all[all.len() - 1])),
        }));
        written
    }

    fn report_dropped<'a>(self, cx: &mut Writing<'a>, at: At, steps: &str, data: Node<'a>) {
        if self == Self::Artifacts {
            return report_dropped(cx, at, steps, data, |key| VERSION_FIELDS.contains(&key));
        }
        let written = run(cx.arena, data);
        for (given, written) in steps_of(data).zip(steps_of(written)) {
            report_dropped(cx, at, &format!("{steps}.steps"), *given, |key| {
                written.has(key)
            });
        }
        report_dropped(cx, at, steps, data, |key| written.has(key));
        report_dropped(
            cx,
            at,
            &format!("{steps}.usage"),
            data.get("usage"),
            |key| written.get("usage").has(key),
        );
    }
}
