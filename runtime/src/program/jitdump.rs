//! The file from which `perf inject --jit` learns each kernel's instructions and their lines.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use davit_compiler::Blob;
use davit_compiler::abi::debug::Owner;
use davit_system::{clock, debugger, threads};

use crate::host::thread::lock;

const MAGIC: u32 = 0x4A69_5444;
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
const MACHINE: u32 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
// The kinds of record.
const CODE: u32 = 0;
const LINES: u32 = 2;

/// A process's file, and how many functions it has.
struct Dump {
    process: u32,
    file: File,
    functions: u64,
}

fn halves(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

impl Dump {
    fn create(folder: &Path) -> io::Result<Self> {
        let process = std::process::id();
        let path = folder.join(format!("jit-{process}.dump"));
        fs::create_dir_all(folder)?;
        // It may be left from an earlier process of this number.
        _ = fs::remove_file(&path);
        let mut file = File::options().read(true).write(true).create_new(true).open(path)?;
        file.write_all(
            &[halves(&[MAGIC, VERSION, HEADER_BYTES, MACHINE, 0, process]), words(&[clock::now(), 0])].concat(),
        )?;
        debugger::show_to_perf(&file)?;
        Ok(Self { process, file, functions: 0 })
    }

    fn record(&mut self, kind: u32, body: &[u8]) -> io::Result<()> {
        self.file.write_all(&[&halves(&[kind, 16 + body.len() as u32]), &words(&[clock::now()]), body].concat())
    }
}

/// Adds the functions of a blob that has maps and is loaded at `address`. `paths` has one for each of its files.
pub(super) fn add(folder: &Path, blob: &Blob, address: u64, paths: &[Vec<u8>]) -> io::Result<()> {
    static DUMP: Mutex<Option<Dump>> = Mutex::new(None);
    let mut held = lock(&DUMP);
    let dump = match &mut *held {
        Some(dump) if dump.process == std::process::id() => dump,
        other => other.insert(Dump::create(folder)?),
    };
    for (&(ref name, offset, length), map) in blob.code.symbols.iter().zip(&blob.code.maps) {
        let start = address + u64::from(offset);
        // A last row ends the one before it.
        let rows = || map.rows.iter().copied().chain(map.rows.last().map(|&(_, owner)| (length, owner)));
        let mut lines = words(&[start, rows().count() as u64]);
        for (at, owner) in rows() {
            let span = match owner {
                Owner::Line(span) => span,
                Owner::Stop(stop) | Owner::After(stop) => {
                    blob.manifest.steps.as_ref().map(|steps| steps.stops[stop].point.span).unwrap_or_default()
                }
            };
            let path = paths.get(usize::from(span.file)).map_or(&[][..], Vec::as_slice);
            lines.extend([&words(&[start + u64::from(at)]), &halves(&[span.line, 0]), path, &[0]].concat());
        }
        if !map.rows.is_empty() {
            dump.record(LINES, &lines)?;
        }
        let ids = halves(&[dump.process, threads::current_id() as u32]);
        let place = words(&[start, start, length.into(), dump.functions]);
        let (name, code) =
            (format!("{} [{name}]\0", blob.kernel), &blob.code.bytes[offset as usize..][..length as usize]);
        dump.record(CODE, &[&ids, &place, name.as_bytes(), code].concat())?;
        dump.functions += 1;
    }
    Ok(())
}
