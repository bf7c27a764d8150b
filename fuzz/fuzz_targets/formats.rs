#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ai_sdk_conversation_fuzz::formats(bytes);
});
