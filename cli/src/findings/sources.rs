//! Gives a file to each place in source that was passed as a string: the one under the current folder that holds its line,
//! or else a saved copy of the string.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use davit_compiler::SourcePlace;
use davit_runtime::check::Finding;
use davit_runtime::program::{SOURCE_NAME, debugger};
use walkdir::{DirEntry, WalkDir};

const EXTENSIONS: &[&str] =
    &["c", "cc", "cl", "clh", "cpp", "cs", "cu", "cxx", "go", "h", "hpp", "inc", "java", "jl", "ocl", "py", "rs"];
/// The search ends after so many files and folders, and passes over larger files.
const MOST_ENTRIES: usize = 50_000;
const MOST_BYTES: u64 = 4 << 20;
/// How many lines on each side of one are compared, and how many of those that are not blank must agree.
const NEIGHBOURS: isize = 20;
const LEAST_AGREEMENT: usize = 2;

/// A place that is looked for, and the best that has been found for it.
struct Wanted<'a> {
    place: &'a mut SourcePlace,
    /// An index of the sources.
    source: usize,
    agreement: usize,
    /// A file, a line, and that line's indentation.
    found: Option<(PathBuf, usize, usize)>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub fn locate(findings: &mut [Finding]) {
    let (mut sources, mut wanted) = (Vec::<String>::new(), Vec::new());
    for finding in findings {
        let Some(text) = finding.source.take() else { continue };
        let source = sources.iter().position(|it| *it == text).unwrap_or(sources.len());
        if source == sources.len() {
            sources.push(text);
        }
        let notes = finding.notes.iter_mut().filter_map(|(place, _)| place.as_mut());
        let places = finding.place.iter_mut().chain(notes).filter(|it| it.file == SOURCE_NAME);
        wanted.extend(places.map(|place| Wanted { place, source, agreement: LEAST_AGREEMENT - 1, found: None }));
    }
    if wanted.is_empty() {
        return;
    }
    let lines: Vec<Vec<&str>> = sources.iter().map(|it| it.lines().collect()).collect();
    search(&lines, &mut wanted);
    for Wanted { place, source, found, .. } in wanted {
        if let Some((path, line, indent)) = found {
            let own = indentation(lines[source][place.line as usize - 1]);
            place.column = (place.column as usize + indent).saturating_sub(own) as u32;
            (place.file, place.line) = (path.display().to_string(), line as u32);
        } else if let Ok(copy) = debugger::save(sources[source].as_bytes(), Path::new("source.cl")) {
            place.file = copy.display().to_string();
        }
    }
}

fn search(sources: &[Vec<&str>], wanted: &mut [Wanted]) {
    let mut by_text = HashMap::<&str, Vec<usize>>::new();
    for (index, it) in wanted.iter().enumerate() {
        if let Some(line) = sources[it.source].get((it.place.line as usize).wrapping_sub(1)) {
            by_text.entry(line.trim()).or_default().push(index);
        }
    }
    for path in candidates() {
        let Ok(bytes) = fs::read(&path) else { continue };
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        for (at, line) in lines.iter().enumerate() {
            for &index in by_text.get(line.trim()).into_iter().flatten() {
                let it = &mut wanted[index];
                let agreement = agreement(&sources[it.source], it.place.line as usize - 1, &lines, at);
                // Of equals, the one nearest the top wins, since builds make copies further down.
                let depth = |path: &Path| path.components().count();
                let is_nearer = it.found.as_ref().is_some_and(|(best, ..)| depth(&path) < depth(best));
                if agreement > it.agreement || agreement == it.agreement && is_nearer {
                    (it.agreement, it.found) = (agreement, Some((path.clone(), at + 1, indentation(line))));
                }
            }
        }
    }
}

/// How many of the lines around one in each text are the same, and not blank.
fn agreement(a: &[&str], in_a: usize, b: &[&str], in_b: usize) -> usize {
    let agrees = |step: isize| {
        let (own, other) = (a.get(in_a.checked_add_signed(step)?)?, b.get(in_b.checked_add_signed(step)?)?);
        Some(!own.trim().is_empty() && own.trim() == other.trim())
    };
    (-NEIGHBOURS..=NEIGHBOURS).filter(|&step| step != 0 && agrees(step) == Some(true)).count()
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let is_shown = |it: &DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
    let is_source = |it: &DirEntry| {
        it.path().extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
            && it.metadata().is_ok_and(|data| data.is_file() && data.len() <= MOST_BYTES)
    };
    let entries = WalkDir::new(".").sort_by_file_name().into_iter().filter_entry(is_shown).take(MOST_ENTRIES);
    entries.flatten().filter(is_source).map(|it| it.path().components().skip(1).collect())
}
