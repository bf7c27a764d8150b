//! What must hold for any bytes at all. `make fuzz` searches for an input that breaks it, and
//! `cargo test` replays those in `seeds/`, where each find belongs.

mod formats;
mod generate;
mod loading;
mod scanning;

pub use formats::formats;
pub use loading::loader;
pub use scanning::scanner;
use serde_json::Value;

/// Random bytes are hardly ever a snapshot, so here they choose the members and spellings of one.
pub fn assembler(choices: &[u8]) {
    loader(generate::snapshot(choices).as_bytes());
}

/// serde_json's reading, or `None` where it is stricter than the format: it refuses lone
/// surrogates and deep nesting, and reserves one key for itself.
fn reference(text: &[u8]) -> Option<Option<Value>> {
    if text.windows(11).any(|window| window == b"serde_json:") {
        return None;
    }
    match serde_json::from_slice(text) {
        Ok(value) => Some(Some(value)),
        Err(error) => {
            let words = error.to_string();
            let stricter = ["surrogate", "end of hex escape", "recursion limit"];
            (!stricter.iter().any(|reason| words.contains(reason))).then_some(None)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ai_sdk_conversation::model;
    use ai_sdk_conversation::schema::{Kind, Shape};

    #[test]
    fn the_seeds_pass() {
        let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap();
        let read = |seed: std::io::Result<std::fs::DirEntry>| std::fs::read(seed.unwrap().path());
        let seeds: Vec<_> = seeds.map(|seed| read(seed).unwrap()).collect();
        assert!(seeds.iter().any(|seed| model::load(seed).is_ok()));
        for seed in seeds {
            for end in 0..=seed.len() {
                scanner(&seed[..end]);
                loader(&seed[..end]);
                assembler(&seed[end..]);
            }
            formats(&seed);
        }
    }

    fn random_choices() -> impl Iterator<Item = [u8; 600]> {
        let mut state = 1u64;
        let mut byte = move || {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 56) as u8
        };
        std::iter::repeat_with(move || [(); 600].map(|()| byte()))
    }

    #[test]
    fn a_changed_record_of_any_format_comes_back() {
        const CASES: usize = 10_000;
        let accepted = random_choices()
            .take(CASES)
            .filter(|choices| formats(choices) > 0)
            .count();
        assert!(
            (CASES / 3..CASES).contains(&accepted),
            "{accepted} were accepted"
        );
    }

    #[test]
    fn every_path_gives_the_same_bytes_and_verdicts() {
        const CASES: usize = 20_000;
        let (mut valid, mut kinds) = (0, Vec::new());
        for choices in random_choices().take(CASES) {
            assembler(&choices);
            if let Ok(loaded) = model::load(generate::snapshot(&choices).as_bytes()) {
                valid += 1;
                let parts = loaded
                    .messages
                    .iter()
                    .flat_map(|message| message.part_entries());
                kinds.extend(parts.map(|part| part.kind));
            }
        }
        assert!(
            (CASES / 5..CASES * 4 / 5).contains(&valid),
            "{valid} were valid"
        );
        for kind in Kind::ALL.iter().filter(|kind| kind.shape() == Shape::Part) {
            assert!(kinds.contains(kind), "no valid case had a {kind:?}");
        }
    }
}
