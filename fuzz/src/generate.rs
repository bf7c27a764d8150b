//! A snapshot that is valid or nearly so, with its members in any order and spelling.

use ai_sdk_conversation::schema::{Field, Kind, Rule, Shape};

/// Each byte makes one choice. Zero is the plainest, and is what follows the last.
pub fn snapshot(choices: &[u8]) -> String {
    let mut generator = Generator {
        choices: choices.iter(),
        ids: 0,
        calls: 0,
    };
    generator.record(Kind::Conversation)
}

const STRINGS: &[&str] = &[
    r#""text""#,
    r#""a\nb\t\"c\" \\ and a tail that is longer than one vector of bytes""#,
    r#""\u041f\u0440\u0438\u0432\u0435\u0442, \u4E16\u754C \ud83d\ude00 \/ \u0041 \u001F""#,
    r#""Привет, 世界 😀""#,
    r#""\ud83d""#,
];
const ODD: &[&str] = &[
    "null",
    "true",
    "false",
    "1",
    "1.0",
    "1e999",
    "{}",
    "[]",
    "[{}]",
    r#""""#,
    r#"" ""#,
    r#"{"a":1,"a":2}"#,
    r#"{"a":1,"\u0061":2}"#,
    "tru",
    "01",
    r#""\x""#,
    "[1,]",
];

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    ids: usize,
    calls: usize,
}

impl Generator<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.choices
            .next()
            .map_or(0, |&byte| usize::from(byte) % limit)
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    fn pick(&mut self, texts: &[&str]) -> String {
        texts[self.below(texts.len())].into()
    }

    fn join(&mut self, [open, close]: [char; 2], items: Vec<String>) -> String {
        let space = self.pick(&["", "", " ", "\n                    ", "\r\n\t"]);
        format!(
            "{open}{space}{}{space}{close}",
            items.join(&format!(",{space}"))
        )
    }

    fn member(&mut self, key: &str, value: String) -> String {
        let colon = self.pick(&[":", ":", ": ", " : "]);
        match self.one_in(32) {
            true => format!(
                "\"\\u{:04x}{}\"{colon}{value}",
                key.as_bytes()[0],
                &key[1..]
            ),
            false => format!("\"{key}\"{colon}{value}"),
        }
    }

    fn record(&mut self, kind: Kind) -> String {
        let mut members = Vec::new();
        for field in kind.fields() {
            if self.one_in(if field.rule.is_optional() { 2 } else { 256 }) {
                continue;
            }
            for _ in 0..=usize::from(self.one_in(128)) {
                let value = if self.one_in(128) {
                    self.pick(ODD)
                } else {
                    self.value(kind, field)
                };
                members.push(self.member(field.key, value));
            }
        }
        while self.one_in(5) {
            let key = self.pick(&[
                "x-a",
                "x-b",
                "text",
                "data",
                "parts",
                "namespace",
                "messages",
            ]);
            let (value, at) = (self.tree(2), self.below(members.len() + 1));
            members.insert(at, self.member(&key, value));
        }
        for _ in 0..self.below(4) * usize::from(!members.is_empty()) {
            let (a, b) = (self.below(members.len()), self.below(members.len()));
            members.swap(a, b);
        }
        self.join(['{', '}'], members)
    }

    fn value(&mut self, kind: Kind, field: &Field) -> String {
        const DATA: [Kind; 2] = [
            Kind::ConversationFileBytes,
            Kind::ConversationFileProviderReference,
        ];
        if field.rule.is_optional() && self.one_in(6) {
            return "null".into();
        }
        match field.rule {
            Rule::Version => "1".into(),
            Rule::Tag => kind.tag().into(),
            Rule::Id => {
                self.ids += usize::from(!self.one_in(128));
                format!("\"{}{}\"", self.pick(&["i", "\\u0069", "é"]), self.ids)
            }
            Rule::CallId => {
                self.calls += usize::from(kind == Kind::ToolCallPart);
                format!("\"c{}\"", self.calls)
            }
            Rule::Str | Rule::NonEmptyStr | Rule::OptionalStr => {
                self.pick(&STRINGS[usize::from(field.key == "type")..])
            }
            Rule::Bool | Rule::Flag => self.pick(&["true", "false"]),
            Rule::Map | Rule::OptionalMap => self.object(2),
            Rule::Any => self.tree(3),
            Rule::MessageStatus if self.one_in(32) => {
                self.pick(&["\"pendingApproval\"", "\"pending_approval\""])
            }
            Rule::MessageStatus => format!("\"{}\"", self.pick(&field.rule.choices()[..5])),
            Rule::Role | Rule::ApprovalStatus => format!("\"{}\"", self.pick(field.rule.choices())),
            Rule::OptionalData | Rule::InlineData => {
                let is_reference = self.one_in(if field.rule.is_optional() { 2 } else { 32 });
                self.record(DATA[usize::from(is_reference)])
            }
            Rule::Base64 => self.pick(&[
                r#""AQID""#,
                r#""""#,
                r#""-_8=""#,
                r#""AQ%3D%3d""#,
                r#""+\/8=""#,
            ]),
            Rule::Parts => {
                let kinds: Vec<_> = Kind::ALL
                    .iter()
                    .filter(|kind| kind.shape() == Shape::Part)
                    .collect();
                let parts = (0..self.below(3)).map(|_| match *kinds[self.below(kinds.len())] {
                    Kind::ToolResultPart | Kind::ApprovalPart if self.calls == 0 => {
                        self.record(Kind::ToolCallPart)
                    }
                    kind => self.record(kind),
                });
                let parts = parts.collect();
                self.join(['[', ']'], parts)
            }
            Rule::Messages => {
                let messages = (0..=self.below(3))
                    .map(|_| self.record(Kind::ConversationMessage))
                    .collect();
                self.join(['[', ']'], messages)
            }
        }
    }

    fn object(&mut self, depth: usize) -> String {
        let members = (0..self.below(3)).map(|_| {
            let (key, value) = (
                self.pick(&[
                    "a",
                    "b",
                    "id",
                    "type",
                    "a key that is longer than the short path",
                ]),
                self.tree(depth),
            );
            self.member(&key, value)
        });
        let members = members.collect();
        self.join(['{', '}'], members)
    }

    fn tree(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 2 } else { 4 }) {
            0 => self.pick(&[
                "1",
                "-0.50",
                "1E+2",
                "null",
                "true",
                "12345678901234567890123",
            ]),
            1 => self.pick(STRINGS),
            2 if self.one_in(32) => {
                let levels = 61 + self.below(6);
                format!("{}0{}", "[".repeat(levels), "]".repeat(levels))
            }
            2 if self.one_in(256) => format!("[{}0]", "0,".repeat(9_994 + self.below(8))),
            2 => {
                let items = (0..self.below(3)).map(|_| self.tree(depth - 1)).collect();
                self.join(['[', ']'], items)
            }
            _ => self.object(depth - 1),
        }
    }
}
