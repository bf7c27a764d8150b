//! What is looked for. `docs/redaction.md` lists the same in words.

use crate::find::{BadPattern, OPTIONAL_ESCAPES, Pattern, Screen};
use regex::Regex;
use std::ops::Range;

/// Of two that overlap, the first gives its name to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Secret,
    Email,
    /// A user's own.
    Pattern,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Secret, Self::Email, Self::Pattern];

    pub fn name(self) -> &'static str {
        ["secret", "email", "pattern"][self as usize]
    }

    /// It needs no escape in JSON, at any depth.
    pub fn placeholder(self) -> &'static str {
        ["[secret]", "[email]", "[redacted]"][self as usize]
    }
}

/// The keys and tokens that their makers give a prefix.
const PREFIXED: &str = r"(?x-u) (?: \b | _ ) (
      (?: sk- | glpat- | GOCSPX- | tvly- | lsv2_ | github_pat_ | whsec_ ) [\w-]{20,}
    | [sr]k_ (?: live | test ) _ \w{16,}
    | (?: gh[pousr]_ | hf_ | gsk_ | xai- | pplx- | r8_ | npm_ ) [[:alnum:]]{30,}
    | (?: xox[abeprs] | xapp ) - [\w-]{10,}
    | (?: AKIA | ASIA ) [A-Z0-9]{16} \b
    | AIza [\w-]{30,}
    | pypi- [\w-]{50,}
    | ya29 (?: \. [\w-]+ )? \. [\w-]{20,}
    | SG \. [\w-]{20,} \. [\w-]{20,}
    | eyJ [\w-]{8,} (?: \. [\w-]{2,} ){2,4}
    | hooks\.slack\.com/services/ [\w/]{20,}
)";

/// A key in PEM, or what there is of one that was cut short. Its lines may be numbered or quoted.
const PRIVATE_KEY: &str = r"(?x)
    -----BEGIN [\ A-Z0-9]* PRIVATE\ KEY (?: \ BLOCK )? -----
    (?: (?: -{0,4} [^-] )* -{5,6}END [\ A-Z0-9]* -----
      | [[:space:]0-9:→|>\#-]* [[:alnum:]+/=]{16,}
        (?: [[:space:]0-9:→|>\#-]+ [[:alnum:]+/=]{16,} | [\r\n]+ [[:alnum:]+/=]+ )* )";

/// The rest keep their context, and replace only their group.
const IN_URL: &str = r#"://[^[:space:]/:"<>]*:([^[:space:]/"<>]+)@"#;
/// In the address of a page, a slash would begin the path.
const IN_DATABASE_URL: &str =
    r#"(?:postgres|mysql|mongodb|redis|amqp)[a-z0-9+]*://[^[:space:]/:"<>]*:([^[:space:]"<>]+)@"#;
const IN_QUERY: &str = r#"[?&;](?i-u:password|passwd|pwd)=([^[:space:]&;"'<>]+)"#;
const IN_SHELL: &str = r#"(?:PASSWORD=|PASSWD=|--password=)([^[:space:]"'`$<{(,;\\]+)"#;
const IN_CURL: &str =
    r#"curl(?:[^\n]|\\\r?\n)*?[ \t](?:-u|--user) ["']?[^[:space:]:"']+:([^[:space:]"'$\\]+)"#;
const BEARER: &str = r"(?i-u)\bbearer[ \t]+([\w.~+/-]{7,}[\w+/-]=*)";
const BASIC: &str = r"Basic ([[:alnum:]+/]{8,}=*)";

/// These also go by the key of a tree.
const PASSWORD: &str = r#"(?x) (?i-u:password|passwd) (?:
      (?: " \ ? : \ ? \[? " ) ( (?: [^"\\\r\n] | \\. )+ )
    | (?: ' \ ? : \ ? \[? ' ) ( (?: [^'\\\r\n] | \\. )+ )
    | (?: ["']\] )? \ ? [:=] \ ? (?: " ( [^[:space:]"\\,:}\]$] [^"\\\r\n]* ) " | ' ( [^[:space:]'"\\,:}\]$] [^'"\\\r\n]* ) ' ) )"#;
const BARE_PASSWORD: &str =
    r#"(?i-u:password|passwd)["']? ?[:=] ?([^[:space:]"'`$<{}()\[\],;&\\]{4,})"#;
const AUTHORIZATION: &str =
    r#"(?i-u)authorization["']? ?[:=] ?["']?(?:basic|bearer|token) ([\w.~+/-]{8,}=*)"#;
const COOKIE: &str = r#"(?i-u:cookie)["']?: ?["']?([[:word:].-]+=[^"'\\\r\n]{8,})"#;
/// How each of those keys ends.
const KEY_ENDINGS: [&str; 7] = [
    "key",
    "secret",
    "token",
    "password",
    "passwd",
    "authorization",
    "cookie",
];

/// A name that is followed by a token's characters, as JSON, code, XML, Markdown or a command line gives it one.
fn named(name: &str) -> String {
    let given = r#"["'\]*]{0,2} (?: :\ str )? [\ \t]* [:=>] [*\ \t]* [\[`]?"#;
    format!(r#"(?ix-u) (?: (?:{name}) {given} | -- (?:{name}) \ ) ["']? ( [\w.~+/-]{{16,}} =* )"#)
}

const SECRET_NAME: &str = r"(?: api | secret | access | account ) [_\ -]? key | (?: client | api | app ) [_-]? secret
    | (?: access | auth | refresh | session | api ) [_-]? token";
/// Code has these names for much else.
const VAGUE_NAME: &str = "token | secret | [?&]key";

/// A script without spaces does not show where an address begins, so its letters count only among themselves.
fn email() -> String {
    let unspaced =
        r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]";
    let letter = format!(r"[\p{{L}}\p{{M}}--{unspaced}]");
    let local = format!(
        r"(?:(?-u:\b)[dDoO]')?[{letter}0-9_](?:[{letter}0-9_.+-]|\.[dDoO]'|\\_)*|{unspaced}{{1,8}}"
    );
    let domain = format!(
        r"(?:[{letter}0-9-]+\.)+(?:xn--[a-z0-9-]+|{letter}{{2,}})|{unspaced}+\.(?:[a-z]{{2,}}|{unspaced}{{2,3}})"
    );
    format!("(?:{local})@(?:{domain})")
}

/// Whether a value is more likely a token than a word or the name of a variable.
fn is_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_mixed =
        has(u8::is_ascii_lowercase) && value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    has(u8::is_ascii_digit) || !value.contains('.') && (is_mixed || value.len() >= 32)
}

fn has_digit_and_no_dot(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit()) && !value.contains('.')
}

/// Whether letters and digits mix as they do in no variable's name.
fn is_surely_random(value: &str) -> bool {
    let changes = |pair: &&[u8]| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic();
    value.as_bytes().windows(2).filter(changes).count() >= 2
}

/// Whether base64 begins as `user:password` does.
fn is_login(base64: &str) -> bool {
    base64_simd::forgiving_decode_to_vec(&base64.as_bytes()[..base64.len().min(1024)])
        .is_ok_and(|login| login.contains(&b':') && str::from_utf8(&login).is_ok())
}

/// `logo@2x.png` is only a file. `ana@example.org.png` is one that is named by an address.
fn is_no_file(address: &str) -> bool {
    const ENDINGS: [&str; 7] = [".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".service"];
    let domain = address.rsplit('@').next().unwrap_or_default();
    domain
        .find('.')
        .is_none_or(|dot| !ENDINGS.contains(&&domain[dot..]))
}

struct Rule {
    pattern: Pattern,
    /// Whether what matched is to be replaced.
    accepts: fn(&str) -> bool,
}

/// The rules of one kind, or one pattern of a user's.
struct Group {
    kind: Kind,
    screen: Screen,
    rules: Vec<Rule>,
}

pub struct Match {
    pub range: Range<usize>,
    pub kind: Kind,
}

pub struct Rules {
    groups: Vec<Group>,
    /// Finds an escape inside a string of JSON, behind which a screen cannot see.
    hiding: regex::bytes::Regex,
    /// Finds bytes in a text, and the URIs that stand in for them.
    pub bytes: Regex,
    pub is_anchored: bool,
}

impl Rules {
    pub fn new(kinds: &[Kind], patterns: Vec<Pattern>) -> Result<Self, BadPattern> {
        let rule = |pattern: &str, accepts| {
            Pattern::new(pattern, false).map(|pattern| Rule { pattern, accepts })
        };
        let any: fn(&str) -> bool = |_| true;
        let is_anchored = patterns.iter().any(Pattern::is_anchored);
        let mut groups = Vec::new();
        let mut add = |kind, rules: Vec<Rule>| {
            let screen = Screen::of(rules.iter().map(|rule| &rule.pattern));
            groups.push(Group {
                kind,
                screen,
                rules,
            });
        };
        if kinds.contains(&Kind::Secret) {
            let sure = [
                PREFIXED,
                PRIVATE_KEY,
                IN_URL,
                IN_DATABASE_URL,
                IN_QUERY,
                IN_SHELL,
                IN_CURL,
                COOKIE,
                PASSWORD,
                AUTHORIZATION,
            ]
            .map(|each| rule(each, any));
            let likely = [
                rule(BEARER, is_random),
                rule(BASIC, is_login),
                rule(BARE_PASSWORD, has_digit_and_no_dot),
                rule(&named(SECRET_NAME), is_random),
                rule(&named(VAGUE_NAME), is_surely_random),
            ];
            add(
                Kind::Secret,
                sure.into_iter().chain(likely).collect::<Result<_, _>>()?,
            );
        }
        if kinds.contains(&Kind::Email) {
            add(Kind::Email, vec![rule(&email(), is_no_file)?]);
        }
        for pattern in patterns {
            add(
                Kind::Pattern,
                vec![Rule {
                    pattern,
                    accepts: any,
                }],
            );
        }
        let bytes = r"(?-u)data:[\w/+.;=-]{0,99};base64,(?:[\w+/=-]|\\+/)+|aiconv-(?:blob|stripped):sha256:[0-9a-f]{64}\?[\w&=.~/%-]+";
        Ok(Self {
            groups,
            hiding: regex::bytes::Regex::new(&format!(
                r"\\\\[{OPTIONAL_ESCAPES}]|%[[:xdigit:]]{{2}}|&#|u001b\["
            ))
            .expect("it is valid"),
            bytes: Pattern::new(bytes, false)?.regex,
            is_anchored,
        })
    }

    /// Whether any string of this canonical JSON could hold a match.
    #[inline]
    pub fn may_match(&self, json: &[u8]) -> bool {
        self.hiding.is_match(json) || self.groups.iter().any(|group| group.screen.passes(json))
    }

    /// Whether a value under this key of a tree may be a secret for that reason.
    pub fn goes_by(&self, key: &str) -> bool {
        let ends_in = |ending: &&str| {
            let start = key.len().saturating_sub(ending.len());
            key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
        };
        KEY_ENDINGS.iter().any(ends_in)
            && self
                .groups
                .first()
                .is_some_and(|group| group.kind == Kind::Secret)
    }

    /// Gives each match of the kinds up to `last` in a decoded text, in no order.
    pub fn find(&self, text: &str, last: Kind, mut found: impl FnMut(Match)) {
        let groups = self.groups.iter().filter(|group| group.kind <= last);
        for &Group {
            kind, ref rules, ..
        } in groups.filter(|group| group.screen.passes(text.as_bytes()))
        {
            for Rule { pattern, accepts } in rules {
                let mut offer = |secret: regex::Match<'_>| {
                    let is_done = Kind::ALL
                        .iter()
                        .any(|kind| secret.as_str() == kind.placeholder());
                    if !secret.is_empty() && !is_done && accepts(secret.as_str()) {
                        found(Match {
                            range: secret.range(),
                            kind,
                        });
                    }
                };
                if kind == Kind::Pattern || pattern.regex.captures_len() == 1 {
                    pattern.regex.find_iter(text).for_each(offer);
                } else {
                    for groups in pattern.regex.captures_iter(text) {
                        groups.iter().skip(1).flatten().for_each(&mut offer);
                    }
                }
            }
        }
    }
}
