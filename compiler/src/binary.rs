//! Program binaries. One holds a program's inputs, so it opens on any CPU and in any later release.
//!
//! `docs/program-binaries.md` gives the format. What is written here under one [`VERSION`] must never change.

use davit_clc::Stored;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::program::{Recipe, Unit};
use crate::{Options, Program, Stage};

const MAGIC: &[u8; 8] = b"DAVITBIN";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    recipe: Recipe,
    units: Vec<StoredUnit>,
}

#[derive(Serialize, Deserialize)]
enum StoredUnit {
    OpenClC { options: String, source: Stored },
}

fn damaged(problem: impl std::fmt::Display) -> String {
    format!("the program binary is damaged: {problem}")
}

impl Program {
    /// A hash of all the inputs that decide the module: preprocessed sources and options.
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
        let store = |unit: &Unit| StoredUnit::OpenClC { options: unit.options.clone(), source: unit.source.store() };
        let contents = Contents { recipe: self.recipe, units: self.units.iter().map(|unit| store(unit)).collect() };
        postcard::to_stdvec(&contents).expect("every sequence has a known length")
    }

    /// Opens a program binary, or says what is wrong with it.
    pub fn from_binary(bytes: &[u8]) -> Result<Self, String> {
        let rest = bytes.strip_prefix(MAGIC).ok_or("this is not a program binary of Davit")?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(format!("the program binary has format version {version}, and this release reads {VERSION}"));
        }
        let (checksum, contents) = rest.split_first_chunk::<32>().ok_or_else(|| damaged("it is cut short"))?;
        if Sha256::digest(contents)[..] != checksum[..] {
            return Err(damaged("its checksum does not match"));
        }
        let (Contents { recipe, units }, []) = postcard::take_from_bytes(contents).map_err(damaged)? else {
            return Err(damaged("it has bytes after its end"));
        };
        let units = units.into_iter().map(|StoredUnit::OpenClC { options, source }| {
            let options = Options::parse(options.as_bytes(), Stage::Compile).map_err(damaged)?;
            let outcome = davit_clc::recompile(source.load().map_err(damaged)?, &options.settings, recipe.roots());
            outcome.product.map(|product| Unit::new(product, &options)).ok_or_else(|| damaged(outcome.log))
        });
        let program = Self::new(recipe, units.collect::<Result<_, _>>()?).map_err(damaged)?;
        program.digest.get_or_init(|| *checksum);
        Ok(program)
    }
}
