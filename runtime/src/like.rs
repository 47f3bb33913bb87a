//! The profiles of `DAVIT_LIKE`, by which the device stands in for a GPU.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use crate::device::MAX_GROUP_ITEMS;
use crate::report::print_line;
use crate::settings::settings;

/// Limits that are typical of each family, in the form of a user's file.
pub const PROFILES: [(&str, &str); 4] = [
    ("nvidia", "group_size = 1024\nlocal_memory = 48K\nconstant_buffer = 64K\nallocation = 2G\nglobal_memory = 8G"),
    ("amd", "group_size = 256\nlocal_memory = 64K\nallocation = 4G\nglobal_memory = 8G"),
    ("intel", "group_size = 256\nlocal_memory = 64K\nallocation = 1G\nglobal_memory = 4G\nfp64 = no"),
    (
        "mobile",
        "group_size = 256\nlocal_memory = 32K\nconstant_buffer = 64K\nallocation = 256M\nglobal_memory = 1G\nfp64 = no",
    ),
];

/// A GPU's limits, in work-items and bytes. None raises what the device can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub group_size: u64,
    pub local_memory: u64,
    pub constant_buffer: u64,
    pub allocation: u64,
    pub global_memory: u64,
    pub fp64: bool,
}

impl Profile {
    const UNLIMITED: Self = Self {
        group_size: MAX_GROUP_ITEMS as u64,
        local_memory: u64::MAX,
        constant_buffer: u64::MAX,
        allocation: u64::MAX,
        global_memory: u64::MAX,
        fp64: true,
    };

    /// The one in force, which limits nothing if there is none.
    pub fn current() -> &'static Self {
        settings().like.as_ref().unwrap_or(&Self::UNLIMITED)
    }

    /// A built-in profile by its name, or else the one in a file.
    pub fn load(name: &OsStr) -> Result<Self, String> {
        if let Some((_, text)) = PROFILES.iter().find(|(known, _)| name == *known) {
            return Self::parse(text);
        }
        let names = PROFILES.map(|(name, _)| name).join(", ");
        let bytes = std::fs::read(name).map_err(|why| format!("it is none of {names}, and no file to read: {why}"))?;
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut profile = Self::UNLIMITED;
        for (number, line) in (1..).zip(text.trim_start_matches('\u{FEFF}').lines()) {
            let line = line.split('#').next().unwrap_or_default().trim();
            if !line.is_empty() {
                profile.set(line).map_err(|problem| format!("line {number}: {problem}"))?;
            }
        }
        Ok(profile)
    }

    fn set(&mut self, line: &str) -> Result<(), String> {
        let (key, value) = line.split_once('=').ok_or("it is not of the form `key = value`")?;
        let (key, value) = (key.trim(), value.trim());
        let limit = match key {
            "group_size" => &mut self.group_size,
            "local_memory" => &mut self.local_memory,
            "constant_buffer" => &mut self.constant_buffer,
            "allocation" => &mut self.allocation,
            "global_memory" => &mut self.global_memory,
            "fp64" if value == "yes" || value == "no" => {
                self.fp64 = value == "yes";
                return Ok(());
            }
            "fp64" => return Err(format!("fp64 is {value:?}, but must be yes or no")),
            _ => {
                let keys = "group_size, local_memory, constant_buffer, allocation, global_memory and fp64";
                return Err(format!("{key:?} is none of {keys}"));
            }
        };
        let scaled = [("K", 10), ("M", 20), ("G", 30), ("", 0)].into_iter().find_map(|(suffix, shift)| {
            value.strip_suffix(suffix)?.trim_end().parse::<u64>().ok()?.checked_mul(1 << shift).filter(|&it| it > 0)
        });
        *limit = scaled.ok_or_else(|| format!("{key} is {value:?}, but must be above 0, with K, M or G if need be"))?;
        self.group_size = self.group_size.min(MAX_GROUP_ITEMS as u64);
        Ok(())
    }
}

/// A new seed for the order of groups, which is printed so that the run can be repeated.
pub fn fresh_seed() -> u64 {
    let seed = RandomState::new().hash_one(0) >> 32;
    print_line(&format!("groups run in a shuffled order; DAVIT_SEED={seed} repeats it"));
    seed
}

/// The seed of the order in which groups run, if they are shuffled.
pub(crate) fn seed() -> Option<u64> {
    static SEED: LazyLock<Option<u64>> =
        LazyLock::new(|| settings().seed.or_else(|| settings().like.as_ref().map(|_| fresh_seed())));
    *SEED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiles_read_as_people_save_them_and_errors_name_their_line() {
        assert!(
            PROFILES.iter().all(|(name, _)| Profile::load(name.as_ref()).is_ok_and(|it| it.local_memory <= 1 << 16))
        );
        let saved = Profile::parse("\u{FEFF}# ours\r\ngroup_size=64 # small\r\n\r\nallocation = 3 M\r\nfp64 = no");
        assert_eq!(saved, Ok(Profile { group_size: 64, allocation: 3 << 20, fp64: false, ..Profile::UNLIMITED }));
        for (text, words) in
            [("\nsize = 1", "line 2: \"size\""), ("allocation = 0", "above 0"), ("fp64", "key = value")]
        {
            assert!(Profile::parse(text).is_err_and(|problem| problem.contains(words)), "{text}");
        }
    }
}
