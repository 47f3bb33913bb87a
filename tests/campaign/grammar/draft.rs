//! A kernel's marked body, with all that it might name. Only what it does name becomes part of the case.

use std::collections::HashSet;

use davit_tests::case::{Argument, Buffer, Case, Launch, Spirv, Tolerance};

use crate::features::{Feature, Features};
use crate::specimen::{Oracle, Pass, Specimen, Trial};
use crate::{launch, marked};

#[derive(Clone)]
pub enum Place {
    /// At program scope.
    File,
    /// A parameter of the kernel.
    Parameter(Argument),
    /// At the start of the kernel. A helper that names it takes this parameter.
    Kernel { parameter: String },
}

/// It names only earlier declarations.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub text: String,
    pub place: Place,
}

#[derive(Clone)]
pub struct Draft {
    pub body: String,
    pub declarations: Vec<Declaration>,
    pub buffers: Vec<Buffer>,
    pub launch: Launch,
    pub features: Features,
    pub may_contract: bool,
    pub sub_group: usize,
    pub spirv_level: Option<&'static str>,
}

/// The words of marked text.
pub fn words(text: &str) -> HashSet<String> {
    marked::unmarked(text).split(|it: char| !it.is_alphanumeric() && it != '_').map(str::to_owned).collect()
}

/// The declarations that `text` needs, in order.
pub fn needed<'d>(declarations: &'d [Declaration], text: &str) -> Vec<&'d Declaration> {
    let (mut named, mut needed) = (words(text), Vec::new());
    for declaration in declarations.iter().rev() {
        if named.contains(&declaration.name) {
            named.extend(words(&declaration.text));
            needed.push(declaration);
        }
    }
    needed.reverse();
    needed
}

fn indented(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in source.lines().map(str::trim).filter(|line| !line.is_empty()) {
        text += &format!("{}{line}\n", "  ".repeat(depth - usize::from(line.starts_with('}'))));
        depth = depth + line.matches('{').count() - line.matches('}').count();
    }
    text
}

/// A kernel with the same parameters as `k`, which enqueues that.
fn parent(parameters: &[&str], launch: &Launch) -> String {
    let names: Vec<_> = parameters.iter().flat_map(|declarator| declarator.rsplit([' ', '*']).next()).collect();
    let [offset, global, local] = [launch.offset, launch.global, launch.local].map(|sizes| match sizes {
        [x, ..] if launch.dimensions == 1 => x.to_string(),
        [x, y, z] => format!("(size_t[]){{{x}, {y}, {z}}}"),
    });
    let range = format!("ndrange_{}D({offset}, {global}, {local})", launch.dimensions);
    let call = format!("enqueue_kernel(get_default_queue(), 0, {range}, ^{{ k({}); }});", names.join(", "));
    format!("\nkernel void parent({}) {{\n{call}\n}}", parameters.join(", "))
}

impl Specimen for Draft {
    fn trial(&self) -> Option<Trial> {
        let mut file = String::from(if self.may_contract { "" } else { "#pragma OPENCL FP_CONTRACT OFF\n" });
        if self.features.has(Feature::Halves) {
            file += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
        }
        let (mut parameters, mut prologue, mut arguments, mut buffers) = (vec![], String::new(), vec![], vec![]);
        for Declaration { text, place, .. } in needed(&self.declarations, &self.body) {
            match place {
                Place::File => file += &format!("{text}\n"),
                Place::Kernel { .. } => prologue += &format!("{text}\n"),
                Place::Parameter(argument) => {
                    parameters.push(text.as_str());
                    if let Argument::Buffer(index) | Argument::SubBuffer(index, _) =
                        arguments.push_mut(argument.clone())
                    {
                        if !buffers.contains(index) {
                            buffers.push(*index);
                        }
                        *index = buffers.iter().position(|it| it == index)?;
                    }
                }
            }
        }
        if self.features.has(Feature::SubGroups) {
            file += &launch::sub_group_attribute(self.sub_group);
        }
        if self.declarations.len().is_multiple_of(5) {
            file += "__attribute__((vec_type_hint(float16))) ";
        }
        let source = format!("{file}kernel void k({}) {{\n{prologue}{}}}", parameters.join(", "), self.body);
        let has_parent = self.features.has(Feature::Children);
        let source = if has_parent { source + &parent(&parameters, &self.launch) } else { source };
        let source = indented(&marked::unmarked(&source));
        let case = Case {
            spirv: self.spirv_level.map(|level| Spirv::translate(&source, level)).transpose().ok()?,
            source,
            options: "-cl-std=CL3.0 -w".into(),
            launch: self.launch.clone(),
            follows_other_variants: self.features.has(Feature::GeneralVariants),
            has_parent,
            buffers: buffers.iter().map(|&index| self.buffers[index].clone()).collect(),
            arguments,
            tolerance: if self.features.has(Feature::Overruns) { Tolerance::Reports } else { Tolerance::Nothing },
        };
        (!buffers.is_empty()).then_some(Trial { case, oracle: Oracle::Plain })
    }

    fn simpler(&self, pass: Pass, index: usize) -> Option<Box<dyn Specimen>> {
        let (mut draft, launches) = (self.clone(), launch::smaller(&self.launch));
        let Some(index) = index.checked_sub(launches.len()) else {
            return Some(Box::new(Self { launch: launches[index].clone(), ..draft }));
        };
        // All the marked text is simplified as one, with a character between its parts that no source has.
        let needed: Vec<&str> = needed(&self.declarations, &self.body).iter().map(|it| &*it.name).collect();
        let declared = draft.declarations.iter_mut().filter(|it| needed.contains(&&*it.name));
        let mut texts: Vec<&mut String> = declared.map(|it| &mut it.text).chain([&mut draft.body]).collect();
        let whole = texts.iter().map(|text| text.as_str()).collect::<Vec<_>>().join("\0");
        let whole = marked::simpler(&whole, pass, index)?;
        texts.iter_mut().zip(whole.split('\0')).for_each(|(text, part)| **text = part.into());
        Some(Box::new(draft))
    }
}
