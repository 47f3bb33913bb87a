//! Keeps the library loaded through `dlclose`, since its threads and its hooks for fork and exit outlive any caller.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
