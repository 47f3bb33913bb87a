//! Each module of the crate uses only those that `lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The words in which a file may name a layer: what follows `crate::`, or as many `super::` as lead to the crate.
fn roots(code: &str, depth: usize) -> Vec<&str> {
    let to_root = "super::".repeat(depth);
    let rests = ["crate::", &to_root].into_iter().flat_map(|prefix| code.split(prefix).skip(1).collect::<Vec<_>>());
    let first_word = |path| str::trim(path).split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
    let paths = rests.flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_word).filter(|word| !word.is_empty()).collect()
}

#[test]
fn no_module_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(source.join("lib.rs")).unwrap();
    let layers: Vec<&str> = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let mut uses = 0;
    for file in files_under(&source).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let module = file.strip_prefix(&source).unwrap().with_extension("");
        let layer = module.iter().next().unwrap();
        let height = layers.iter().position(|name| layer == *name).unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for root in roots(&code.join("\n"), module.iter().filter(|part| *part != "mod").count()) {
            assert!(layers[..=height].contains(&root), "{file:?} uses `{root}`, which comes after {layer:?}");
            uses += 1;
        }
    }
    assert!(uses > 100);
}
