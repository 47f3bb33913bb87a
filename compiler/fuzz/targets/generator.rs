//! libFuzzer's entry to [`davit_fuzz::generator`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| davit_fuzz::generator(bytes));
