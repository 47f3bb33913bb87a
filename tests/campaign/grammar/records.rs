//! A kernel's struct, and the ways in which a work-item reaches its own.

use davit_tests::case::{Buffer, Element};

use super::draft::Place;
use super::expand::Expander;
use crate::dice::Dice;
use crate::features::Feature::*;

impl Expander {
    pub fn declare_records(&mut self, items: usize) {
        use Element::*;
        let element = self.rng.pick(&[Int, Int, Int, Int, Float, Float, Char, Short, Long, Double]);
        let count = self.rng.pick(&[2, 2, 3, 3, 4, 4, 4, 5, 6, 8]);
        let (bytes, mut members) = (count * element.bytes(), Vec::new());
        // A struct of several types has no padding either, which a copy need not keep.
        let is_mixed = element == Int && self.features.has(Undefined) && self.rng.one_in(3);
        for _ in 0..count {
            let parts: &[Element] = if is_mixed {
                self.rng.pick(&[&[Int][..], &[Int], &[Short, Short], &[Char, Char, Short]])
            } else {
                &[element]
            };
            members.extend(parts);
        }
        let type_name = |element: Element| format!("{}{}", if element.is_float() { "" } else { "u" }, element.name());
        let fields: String = members.iter().enumerate().map(|(at, &it)| format!("{} m{at}; ", type_name(it))).collect();
        self.declare("Field", &format!("typedef {} Field;", type_name(element)), Place::File);
        self.declare("Record", &format!("typedef struct {{ {fields}}} Record;"), Place::File);
        self.set_range("member", members.len());
        self.set_range("element", count);
        self.set_range("elementPair", count - 1);
        self.set_range("recordByte", bytes);
        self.set("fromField", if element.is_float() { "convert_uint_sat" } else { "(uint)" });
        if element == Int {
            self.features = self.features.with(&[WordRecords]);
        }

        // Each work-item owns one record, or two that adjoin.
        let (mine, second) =
            self.rng.pick(&[("g", 0), ("g", 0), ("g", 0), ("(2 * g)", 1), ("($ITEMS - 1 - g)", 0), ("(g ^ 1)", 0)]);
        self.set("mine", mine);
        self.set("second", second);
        let buffer = Buffer::new(element, ((1 + second) * items + 2) * count, self.small_fill());
        self.declare_pair(["global Record *records", "global Record *copies"], buffer.clone());
        self.declare_buffer("global const Record *originals", buffer);
        if self.features.has(Barriers) && self.rng.bool() {
            self.declare_local_record();
        } else {
            self.set("Space", "global");
            self.declare_variable("p", "global Record *p", "global Record *p = records + $mine;", "");
        }
        let either = if self.features.has(Pointers) { "(g % 3 ? records : copies)" } else { "copies" };
        self.declare_variable("q", "global Record *q", &format!("global Record *q = {either} + $mine;"), "");
    }

    fn declare_local_record(&mut self) {
        self.set("Space", "local");
        self.set("second", 0);
        let definition = "local Record shelf[$GROUP];\nlocal Record *p = shelf + l;\n*p = originals[g];";
        self.declare_variable("p", "local Record *p", definition, "records[$mine] = *p;");
    }
}
