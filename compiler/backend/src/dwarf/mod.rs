//! Describes a loaded blob in DWARF, as an object file for gdb's JIT interface.

mod elf;
pub mod frames;
mod places;
mod scopes;
mod types;

use davit_abi::Blob;
use davit_abi::debug::{FunctionMap, Owner, Steps, StopKind};
use davit_ir::Span;
use davit_ir::notes::{Notes, SourceScope};
use gimli::constants::*;
use gimli::write::{
    Address, AttributeValue as Value, DwarfUnit, EndianVec, FileId, LineProgram, LineString, Sections, Unit,
    UnitEntryId,
};
use gimli::{DebugMacinfoOffset, Encoding, Format, LineEncoding, LittleEndian};

use self::scopes::Scopes;
use self::types::Types;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

fn text(text: &str) -> Value {
    Value::String(text.into())
}

fn add(
    unit: &mut Unit,
    parent: UnitEntryId,
    tag: DwTag,
    values: impl IntoIterator<Item = (DwAt, Value)>,
) -> UnitEntryId {
    let entry = unit.add(parent, tag);
    values.into_iter().for_each(|(attribute, value)| unit.get_mut(entry).set(attribute, value));
    entry
}

/// The blob has maps, and is loaded at `address`. `paths` has one for each of its files.
pub fn describe(blob: &Blob, notes: &Notes, address: u64, paths: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    let (code, steps, mut dwarf) = (&blob.code, blob.manifest.steps.as_deref(), DwarfUnit::new(ENCODING));
    let (unit, main_path) = (&mut dwarf.unit, paths.first().ok_or("the program has no file")?);
    let path = |path: &Vec<u8>| LineString::String(path.clone());
    let mut lines =
        LineProgram::new(ENCODING, LineEncoding::default(), path(&b"/".into()), None, path(main_path), None);
    let files: Vec<FileId> = paths.iter().map(|it| lines.add_file(path(it), lines.default_directory(), None)).collect();

    // The function that runs a kernel's regions in turn is not what a breakpoint on the kernel's name means.
    let is_driver = |name: &str, map: &FunctionMap| name == blob.kernel && map.rows.is_empty();
    let functions = || code.symbols.iter().zip(&code.maps);
    let names: Vec<String> = functions()
        .map(|((name, ..), map)| if is_driver(name, map) { format!("regions_of_{name}") } else { name.clone() })
        .collect();

    let macros = steps.map(|steps| places::add_work_item(unit, steps, blob.summary.sub_group_size));
    let macros = macros.map(|macros| places::macro_section(&macros, lines.files().count() as u64));
    steps.into_iter().for_each(|steps| places::add_stops(unit, steps, code, address));
    let (root, no_steps) = (unit.root(), Steps::default());
    let mut scopes =
        Scopes { unit, types: Types::new(notes), notes, steps: steps.unwrap_or(&no_steps), files: &files, address };
    scopes.add_program_variables();
    for (&(ref name, start, length), map) in functions().filter(|(_, map)| !map.rows.is_empty()) {
        let (start, length) = (address + u64::from(start), u64::from(length));
        add_lines(&mut lines, &files, &line_rows(map, scopes.steps, notes), start, length);
        let extent = [(DW_AT_low_pc, Value::Address(Address::Constant(start))), (DW_AT_high_pc, Value::Udata(length))];
        let function = add(scopes.unit, root, DW_TAG_subprogram, extent.into_iter().chain([(DW_AT_name, text(name))]));
        let suffix = name.strip_prefix(&blob.kernel).filter(|rest| rest.starts_with('.')).unwrap_or_default();
        scopes.add_function(function, map, start..start + length, suffix);
    }
    scopes.types.finish(scopes.unit);
    unit.line_program = lines;
    let entry = unit.get_mut(root);
    entry.set(DW_AT_producer, text(concat!("Davit ", env!("CARGO_PKG_VERSION"))));
    entry.set(DW_AT_language, Value::Language(DW_LANG_OpenCL));
    entry.set(DW_AT_name, Value::String(main_path.clone()));
    entry.set(DW_AT_low_pc, Value::Address(Address::Constant(address)));
    entry.set(DW_AT_high_pc, Value::Udata(code.bytes.len() as u64));
    if macros.is_some() {
        entry.set(DW_AT_macro_info, Value::DebugMacinfoRef(DebugMacinfoOffset(0)));
    }

    let failed = |error: gimli::write::Error| error.to_string();
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    dwarf.write(&mut sections).map_err(failed)?;
    frames::table(code, address).write_debug_frame(&mut sections.debug_frame).map_err(failed)?;
    let mut written = Vec::from_iter(macros.map(|macros| (".debug_macinfo", macros)));
    let keep = |id: gimli::SectionId, section: &mut EndianVec<LittleEndian>| {
        written.extend(Some((id.name(), section.take())).filter(|(_, bytes)| !bytes.is_empty()));
        Ok(())
    };
    sections.for_each_mut(keep).map_err(failed)?;
    elf::write(code, &names, address, &written)
}

/// A row of the line table.
#[derive(Clone, Copy)]
struct Row {
    at: u32,
    span: Span,
    /// A breakpoint or a step may stop here.
    is_statement: bool,
}

/// One row covers all that comes before the first owner, which is how gdb tells a prologue.
fn line_rows(map: &FunctionMap, steps: &Steps, notes: &Notes) -> Vec<Row> {
    let row = |&(at, owner): &(u32, Owner)| match owner {
        Owner::Line(span) => Row { at, span, is_statement: true },
        Owner::Stop(stop) | Owner::After(stop) => {
            let is_statement = owner == Owner::Stop(stop) && steps.stops[stop].kind != StopKind::Resume;
            Row { at, span: steps.stops[stop].point.span, is_statement }
        }
    };
    let mut rows: Vec<Row> = map.rows.iter().map(row).collect();
    let mut prologue = Row { at: 0, is_statement: false, ..rows[0] };
    if let (_, Owner::Stop(first)) = map.rows[0]
        && let (StopKind::First, call) = (steps.stops[first].kind, &steps.calls[steps.stops[first].call])
        && let SourceScope::Function { span, .. } = notes.scopes[call.function]
    {
        prologue = Row { at: 0, span, is_statement: true };
    }
    if rows[0].at > 0 {
        rows.insert(0, prologue);
    }
    rows
}

fn add_lines(lines: &mut LineProgram, files: &[FileId], rows: &[Row], start: u64, length: u64) {
    lines.begin_sequence(Some(Address::Constant(start)));
    for (index, &Row { at, span, is_statement }) in rows.iter().enumerate() {
        let row = lines.row();
        (row.address_offset, row.line, row.column) = (at.into(), span.line.into(), span.column.into());
        (row.is_statement, row.prologue_end) = (is_statement, index == 1);
        row.file = files.get(usize::from(span.file)).copied().unwrap_or(files[0]);
        lines.generate_row();
    }
    lines.end_sequence(length);
}
