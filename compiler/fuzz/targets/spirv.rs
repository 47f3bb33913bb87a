//! libFuzzer's entry to [`davit_fuzz::spirv`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| davit_fuzz::spirv(bytes));
