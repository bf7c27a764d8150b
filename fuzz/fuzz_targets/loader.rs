#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| ai_sdk_conversation_fuzz::loader(text));
