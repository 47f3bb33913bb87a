//! Turns `lib/*.cl` into the tables of `src/index.rs`, so that the driver parses nothing to find a built-in.

mod definition;
#[path = "../src/numbers.rs"]
mod numbers;
mod prototype;
#[path = "../src/template.rs"]
mod template;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use definition::Definition;
use prototype::{Lowering, Prototype};
use template::Loops;

/// Gives each distinct item the next number.
#[derive(Default)]
struct Pool {
    items: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Pool {
    fn number(&mut self, item: String) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    fn table(&self, name: &str, element: &str) -> String {
        table(name, element, &self.items)
    }
}

/// The elements of the tables, as Rust expressions.
#[derive(Default)]
struct Index {
    text: String,
    spans: HashMap<String, String>,
    types: Pool,
    lists: Pool,
    recipes: Pool,
    /// For each name, the row of each list of parameters.
    rows: BTreeMap<String, Vec<(usize, [usize; 4])>>,
}

impl Index {
    fn span(&mut self, text: &str) -> String {
        let span = self.spans.entry(text.to_owned()).or_insert_with(|| {
            self.text.push_str(text);
            format!("Span({}, {})", self.text.len() - text.len(), self.text.len())
        });
        span.clone()
    }

    fn add(&mut self, definition: &Definition) {
        let loops = Loops::parse(&definition.loops);
        for (instance, bindings) in (0..).map_while(|number| Some((number, loops.instance(number)?))) {
            if !definition.conditions.iter().all(|it| definition::holds(&bindings.expand(it))) {
                continue;
            }
            let text = bindings.expand(&definition.text);
            let prototype = Prototype::parse(&text);
            let how = match prototype.lowering {
                Lowering::PerLane => "How::PerLane".to_owned(),
                Lowering::Primitive(name) => format!("How::Primitive({})", self.span(name)),
                Lowering::Native(name) => format!("How::Native({})", self.span(name)),
                Lowering::Source => {
                    format!("How::Source({}, {})", self.span(&definition.loops), self.span(&definition.text))
                }
            };
            let recipe = self.recipes.number(format!("({}, {how})", definition.since));
            let result = self.types.number(prototype.result);
            let params: Vec<usize> = prototype.params.into_iter().map(|ty| self.types.number(ty)).collect();
            let params = self.lists.number(format!("list(&{params:?})"));
            let rows = self.rows.entry(prototype.name.to_owned()).or_default();
            assert!(rows.iter().all(|row| row.0 != params), "defined twice: {text}");
            rows.push((params, [result, params, recipe, instance]));
        }
    }

    fn write(mut self, folder: &Path) -> io::Result<()> {
        let (mut names, mut rows) = (Vec::new(), Vec::new());
        for (name, overloads) in std::mem::take(&mut self.rows) {
            names.push(format!("({}, {}, {})", self.span(&name), rows.len(), rows.len() + overloads.len()));
            rows.extend(overloads.iter().map(|(_, row)| format!("{row:?}")));
        }
        let tables = [
            table("NAMES", "(Span, u32, u32)", &names),
            table("ROWS", "[u16; 4]", &rows),
            self.types.table("TYPES", "Shape"),
            self.lists.table("LISTS", "List"),
            self.recipes.table("RECIPES", "(u16, How)"),
        ];
        fs::write(folder.join("text.cl"), self.text)?;
        fs::write(folder.join("tables.rs"), tables.concat())
    }
}

fn table(name: &str, element: &str, items: &[String]) -> String {
    format!("static {name}: [{element}; {}] = [\n{}\n];\n", items.len(), items.join(",\n"))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=lib");
    let mut files = fs::read_dir("lib")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|it| it == "cl"));
    files.sort();
    let mut index = Index::default();
    for file in files {
        definition::split(&fs::read_to_string(file)?).iter().for_each(|definition| index.add(definition));
    }
    index.write(&PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")))
}
