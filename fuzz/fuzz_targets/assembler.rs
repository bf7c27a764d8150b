#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| ai_sdk_conversation_fuzz::assembler(choices));
