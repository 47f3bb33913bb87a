//! Program binaries. One holds a program's inputs, so it opens on any CPU and in any later release.
//!
//! `docs/program-binaries.md` gives the format. What is written here under one [`VERSION`] must never change.

use std::sync::Arc;

use davit_abi::debug::Detail;
use davit_clc::{Edition, Gpu, Stored};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::program::{Input, Recipe, Unit};
use crate::{Il, Options, Program, Specialisation, Specialised};

const MAGIC: &[u8; 8] = b"DAVITBIN";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Contents {
    recipe: Recipe,
    units: Vec<(Edition, StoredUnit)>,
}

impl Contents {
    /// Reads them, and gives the bytes that follow. Version 1 names no editions, for there was only one.
    fn read(version: u32, bytes: &[u8]) -> postcard::Result<(Self, &[u8])> {
        if version > 1 {
            return postcard::take_from_bytes(bytes);
        }
        let ((recipe, units), rest) = postcard::take_from_bytes::<(Recipe, Vec<StoredUnit>)>(bytes)?;
        Ok((Self { recipe, units: units.into_iter().map(|unit| (Edition::First, unit)).collect() }, rest))
    }
}

#[derive(Serialize, Deserialize)]
enum StoredUnit {
    OpenClC { options: String, source: Stored },
    SpirV { options: String, name: String, module: Vec<u8>, constants: Specialisation },
}

impl StoredUnit {
    fn new(unit: &Unit) -> Self {
        let options = unit.options.clone();
        match &unit.input {
            Input::OpenClC(source) => Self::OpenClC { options, source: source.store() },
            Input::SpirV(Specialised { name, il, constants }) => {
                Self::SpirV { options, name: name.clone(), module: il.to_bytes(), constants: constants.clone() }
            }
        }
    }

    fn compile(
        self,
        edition: Edition,
        recipe: Recipe,
        detail: Detail,
        gpu: Option<&'static Gpu>,
    ) -> Result<Arc<Unit>, String> {
        let (Self::OpenClC { options, .. } | Self::SpirV { options, .. }) = &self;
        let mut options = Options::of_binary(options, gpu)?.with_detail(detail);
        options.settings.edition = edition;
        match self {
            Self::OpenClC { source, .. } => {
                let outcome = davit_clc::recompile(source.load()?, &options.settings, recipe.roots());
                outcome.product.map(|product| Unit::of_source(product, &options)).ok_or(outcome.log)
            }
            Self::SpirV { name, module, constants, .. } => {
                Unit::of_il(Specialised { name, il: Arc::new(Il::parse(&module)?), constants }, &options)
            }
        }
    }
}

fn damaged(problem: impl std::fmt::Display) -> String {
    format!("the program binary is damaged: {problem}")
}

impl Program {
    /// A hash of all the inputs that decide the module: preprocessed sources or SPIR-V, and options.
    pub fn digest(&self) -> [u8; 32] {
        *self.digest.get_or_init(|| Sha256::digest(self.contents()).into())
    }

    /// The program binary.
    pub fn to_binary(&self) -> Vec<u8> {
        let contents = self.contents();
        let checksum = self.digest.get_or_init(|| Sha256::digest(&contents).into());
        [MAGIC, &VERSION.to_le_bytes()[..], checksum, &contents].concat()
    }

    fn contents(&self) -> Vec<u8> {
        let units = self.units.iter().map(|unit| (unit.edition, StoredUnit::new(unit))).collect();
        let contents = Contents { recipe: self.recipe, units };
        postcard::to_stdvec(&contents).expect("every sequence has a known length")
    }

    /// Opens a program binary, or says what is wrong with it.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, String> {
        Self::from_binary_with(bytes, Detail::Nothing, None)
    }

    /// The same, for a debugger that wants at least this much detail, and a device that may stand in for a GPU.
    pub fn from_binary_with(bytes: &[u8], detail: Detail, gpu: Option<&'static Gpu>) -> Result<Self, String> {
        let rest = bytes.strip_prefix(MAGIC).ok_or("this is not a program binary of Davit")?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "the program binary has format version {version}, and this release reads 1 to {VERSION}"
            ));
        }
        let (checksum, contents) = rest.split_first_chunk::<32>().ok_or_else(|| damaged("it is cut short"))?;
        if Sha256::digest(contents)[..] != checksum[..] {
            return Err(damaged("its checksum does not match"));
        }
        let (Contents { recipe, units }, []) = Contents::read(version, contents).map_err(damaged)? else {
            return Err(damaged("it has bytes after its end"));
        };
        let refused = |log: String| match gpu {
            Some(gpu) => format!("the program binary does not suit {gpu}: {}", log.lines().next().unwrap_or_default()),
            None => damaged(log),
        };
        let units =
            units.into_iter().map(|(edition, unit)| unit.compile(edition, recipe, detail, gpu).map_err(refused));
        let program = Self::new(recipe, units.collect::<Result<_, _>>()?).map_err(damaged)?;
        // A GPU may have added to the options.
        if version == VERSION && gpu.is_none() {
            program.digest.get_or_init(|| *checksum);
        }
        Ok(program)
    }
}
