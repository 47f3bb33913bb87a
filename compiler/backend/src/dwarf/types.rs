//! The entries for the source's types.

use cranelift_entity::SecondaryMap;
use davit_ir::notes::{Encoding, Notes, SourceType, TypeId};
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Unit, UnitEntryId};

use super::{add, text};

/// Makes the entries that are asked for, and all that those refer to.
pub struct Types<'a> {
    notes: &'a Notes,
    entries: SecondaryMap<TypeId, Option<UnitEntryId>>,
    unfilled: Vec<(TypeId, UnitEntryId)>,
}

impl<'a> Types<'a> {
    pub fn new(notes: &'a Notes) -> Self {
        Self { notes, entries: SecondaryMap::new(), unfilled: Vec::new() }
    }

    /// Gives an entry its type. `void` is the lack of one.
    pub fn assign(&mut self, unit: &mut Unit, entry: UnitEntryId, ty: TypeId) {
        let tag = match self.notes.types[ty] {
            SourceType::Void => return,
            SourceType::Number { .. } => DW_TAG_base_type,
            SourceType::Pointer(_) => DW_TAG_pointer_type,
            SourceType::Vector { .. } | SourceType::Array { .. } => DW_TAG_array_type,
            SourceType::Record { is_union: true, .. } => DW_TAG_union_type,
            SourceType::Record { .. } => DW_TAG_structure_type,
            SourceType::Alias { .. } => DW_TAG_typedef,
        };
        let target = *self.entries[ty].get_or_insert_with(|| {
            let target = unit.add(unit.root(), tag);
            self.unfilled.push((ty, target));
            target
        });
        unit.get_mut(entry).set(DW_AT_type, Value::UnitRef(target));
    }

    pub fn finish(mut self, unit: &mut Unit) {
        while let Some((ty, entry)) = self.unfilled.pop() {
            for (attribute, value) in self.fill(unit, ty, entry) {
                unit.get_mut(entry).set(attribute, value);
            }
        }
    }

    /// Adds the entry's children and its type, and gives its other attributes.
    fn fill(&mut self, unit: &mut Unit, ty: TypeId, entry: UnitEntryId) -> Vec<(DwAt, Value)> {
        let size = |bytes: u64| (DW_AT_byte_size, Value::Udata(bytes));
        let named = |name: &str| (!name.is_empty()).then(|| (DW_AT_name, text(name)));
        match self.notes.types[ty] {
            SourceType::Void => vec![],
            SourceType::Number { ref name, encoding, bytes } => {
                let encoding = match encoding {
                    Encoding::Bool => DW_ATE_boolean,
                    Encoding::Signed if bytes == 1 => DW_ATE_signed_char,
                    Encoding::Signed => DW_ATE_signed,
                    Encoding::Unsigned if bytes == 1 => DW_ATE_unsigned_char,
                    Encoding::Unsigned => DW_ATE_unsigned,
                    Encoding::Float => DW_ATE_float,
                };
                vec![(DW_AT_name, text(name)), (DW_AT_encoding, Value::Encoding(encoding)), size(bytes.into())]
            }
            SourceType::Pointer(target) => {
                self.assign(unit, entry, target);
                vec![size(8)]
            }
            SourceType::Vector { element, lanes, bytes } => {
                self.assign(unit, entry, element);
                add(unit, entry, DW_TAG_subrange_type, [(DW_AT_count, Value::Udata(lanes.into()))]);
                vec![(DW_AT_GNU_vector, Value::FlagPresent), size(bytes.into())]
            }
            SourceType::Array { element, length } => {
                self.assign(unit, entry, element);
                add(unit, entry, DW_TAG_subrange_type, length.map(|length| (DW_AT_count, Value::Udata(length))));
                vec![]
            }
            SourceType::Record { ref tag, bytes, ref members, .. } => {
                for &(ref name, ty, offset) in members {
                    let attributes =
                        named(name).into_iter().chain([(DW_AT_data_member_location, Value::Udata(offset))]);
                    let member = add(unit, entry, DW_TAG_member, attributes);
                    self.assign(unit, member, ty);
                }
                named(tag).into_iter().chain([bytes.map_or((DW_AT_declaration, Value::FlagPresent), size)]).collect()
            }
            SourceType::Alias { ref name, of } => {
                self.assign(unit, entry, of);
                vec![(DW_AT_name, text(name))]
            }
        }
    }
}
