//! Expressions for where variables lie, and for the work-item's ids. A function's frame base is its anchor.

use davit_abi::debug::{Area, Location, Owner, Steps, StopKind};
use davit_abi::{Code, field};
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Expression, Unit, UnitEntryId};

use super::{add, text};

/// The arrays of the launch context that a debugger shows, each named as the function that reads it.
const SIZES: [(&str, i32); 6] = [
    ("group_id", field!(group_id)),
    ("global_size", field!(global_size)),
    ("local_size", field!(extent)),
    ("enqueued_local_size", field!(enqueued_local_size)),
    ("num_groups", field!(num_groups)),
    ("global_offset", field!(global_offset)),
];

/// The built-in functions that are no mere elements of those.
const FORMULAS: [&str; 5] = [
    "get_work_dim() __work_dim",
    "get_local_linear_id() __local_linear_id",
    "get_global_linear_id() (__global_id[0] - __global_offset[0] + __global_size[0] * (__global_id[1] - \
     __global_offset[1] + __global_size[1] * (__global_id[2] - __global_offset[2])))",
    "get_sub_group_id() (__local_linear_id / get_max_sub_group_size())",
    "get_sub_group_local_id() (__local_linear_id % get_max_sub_group_size())",
];

/// Pushes the address at an offset from the launch context.
fn in_context(e: &mut Expression, offset: impl Into<i64>) {
    e.op_fbreg(0);
    e.op_deref();
    e.op_consts(offset.into());
    e.op(DW_OP_plus);
}

fn word(e: &mut Expression, array: i32, index: i32) {
    in_context(e, array + 8 * index);
    e.op_deref();
}

fn copy_address(e: &mut Expression) {
    e.op_fbreg(8);
}

fn address(e: &mut Expression, Location { area, offset, is_indirect }: Location) {
    match area {
        Area::Context => in_context(e, offset),
        Area::Private(pitch) => {
            in_context(e, offset);
            copy_address(e);
            e.op_deref_size(4);
            e.op_constu(pitch);
            e.op(DW_OP_mul);
            e.op(DW_OP_plus);
        }
        Area::Data => {
            word(e, field!(data), 0);
            e.op_plus_uconst(offset as u64);
        }
    }
    if is_indirect {
        e.op_deref();
    }
}

fn expression(write: impl FnOnce(&mut Expression)) -> Value {
    let mut e = Expression::new();
    write(&mut e);
    Value::Exprloc(e)
}

pub fn of_variable(location: Location) -> Value {
    expression(|e| address(e, location))
}

/// The three local ids, from the linear one at `position`. Adding an `origin` makes them global.
fn ids(position: Location, origin: Option<i32>) -> Value {
    expression(|e| {
        for dim in 0..3 {
            address(e, position);
            e.op_deref_size(4);
            for inner in 0..dim {
                word(e, field!(extent), inner);
                e.op(DW_OP_div);
            }
            word(e, field!(extent), dim);
            e.op(DW_OP_mod);
            if let Some(origin) = origin {
                word(e, origin, dim);
                e.op(DW_OP_plus);
            }
            e.op(DW_OP_stack_value);
            e.op_piece(8);
        }
    })
}

/// Adds the array of the addresses at which statements start, with which `davit debug` follows one work-item.
pub fn add_stops(unit: &mut Unit, steps: &Steps, code: &Code, address: u64) {
    let mut addresses = Vec::new();
    for (&(_, start, _), map) in code.symbols.iter().zip(&code.maps) {
        let starts = |owner| matches!(owner, Owner::Stop(stop) if steps.stops[stop].kind != StopKind::Resume);
        let rows = map.rows.iter().filter(|&&(_, owner)| starts(owner));
        addresses.extend(rows.flat_map(|&(at, _)| (address + u64::from(start + at)).to_le_bytes()));
    }
    let (root, word) = (unit.root(), unsigned(unit, "ulong", 8));
    let array = array(unit, word, addresses.len() as u64 / 8);
    let value = (DW_AT_const_value, Value::Block(addresses));
    add(unit, root, DW_TAG_variable, [(DW_AT_name, text("__stops")), (DW_AT_type, Value::UnitRef(array)), value]);
}

fn unsigned(unit: &mut Unit, name: &str, bytes: u64) -> UnitEntryId {
    let (size, encoding) = ((DW_AT_byte_size, Value::Udata(bytes)), (DW_AT_encoding, Value::Encoding(DW_ATE_unsigned)));
    add(unit, unit.root(), DW_TAG_base_type, [(DW_AT_name, text(name)), size, encoding])
}

fn array(unit: &mut Unit, element: UnitEntryId, length: u64) -> UnitEntryId {
    let array = add(unit, unit.root(), DW_TAG_array_type, [(DW_AT_type, Value::UnitRef(element))]);
    add(unit, array, DW_TAG_subrange_type, [(DW_AT_count, Value::Udata(length))]);
    array
}

/// Adds a variable for each of the work-item's ids and the launch's sizes. Gives the macros by which a
/// debugger seems to call the functions that ask for them.
pub fn add_work_item(unit: &mut Unit, steps: &Steps, sub_group_size: u8) -> Vec<String> {
    let (root, position) = (unit.root(), steps.position);
    let (word_type, size_type) = (unsigned(unit, "uint", 4), unsigned(unit, "size_t", 8));
    let triple = array(unit, size_type, 3);
    let mut variable = |name: &str, ty: UnitEntryId, location: Value| {
        let attributes = [(DW_AT_name, text(&format!("__{name}"))), (DW_AT_type, Value::UnitRef(ty))];
        add(unit, root, DW_TAG_variable, attributes.into_iter().chain([(DW_AT_location, location)]));
    };
    variable("work_dim", word_type, expression(|e| in_context(e, field!(work_dim))));
    variable("local_linear_id", word_type, of_variable(position));
    variable("private_copy", word_type, expression(copy_address));
    let copies = expression(|e| e.op_implicit_value(steps.copies.to_le_bytes().into()));
    variable("private_copies", word_type, copies);

    let mut macros: Vec<String> = FORMULAS.map(String::from).into();
    macros.push(format!("get_max_sub_group_size() {sub_group_size}"));
    let own = [("global_id", ids(position, Some(field!(origin)))), ("local_id", ids(position, None))];
    for (name, location) in own.into_iter().chain(SIZES.map(|(name, at)| (name, expression(|e| in_context(e, at))))) {
        variable(name, triple, location);
        macros.push(format!("get_{name}(dim) __{name}[dim]"));
    }
    macros
}

/// The section that defines macros for all of a unit's `files`: on line 0 of the first, which seems to include the rest.
pub fn macro_section(macros: &[String], files: u64) -> Vec<u8> {
    const DEFINE: u8 = 1;
    const START_FILE: u8 = 3;
    const END_FILE: u8 = 4;
    let mut section = vec![START_FILE, 0, 1];
    section.extend(macros.iter().flat_map(|it| [&[DEFINE, 0], it.as_bytes(), &[0]].concat()));
    for file in 2..=files {
        // It is both the line and the file.
        let number = gimli::leb128::write::Leb128::unsigned(file);
        section.extend([&[START_FILE], number.bytes(), number.bytes(), &[END_FILE]].concat());
    }
    section.extend([END_FILE, 0]);
    section
}
