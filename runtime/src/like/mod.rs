//! The profiles of `DAVIT_LIKE`, by which the device stands in for a GPU.
//!
//! A profile is the GPU's answers to some queries, and its extensions and features. The device reports and
//! enforces what [`answer`] makes of each of its own answers, so the two cannot disagree.

mod capture;
mod features;
mod images;
mod keys;
mod programs;
mod queries;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::LazyLock;

use davit_builtins::needs::Need;
use davit_compiler::{DEFAULT_SUB_GROUP_SIZE, Gpu, SUB_GROUP_SIZES, spirv};

pub use self::features::ATOMIC_FEATURES;
pub use self::images::check_format;
pub(crate) use self::images::check_image_of_buffer;
pub use self::programs::check_executable;
pub(crate) use self::programs::check_launch;
pub(crate) use self::queries::partition_bit;
use crate::cl::*;
use crate::report::print_line;
use crate::settings::settings;
use crate::{Error, Result};

/// Each has the form of a user's file. The first is a capture, and the rest are typical of their families.
pub const PROFILES: [(&str, &str); 4] = [
    ("nvidia", include_str!("h100.txt")),
    ("amd", "group_size = 256\nlocal_memory = 64K\nallocation = 4G\nglobal_memory = 8G"),
    ("intel", "group_size = 256\nlocal_memory = 64K\nallocation = 1G\nglobal_memory = 4G\nfp64 = no"),
    (
        "mobile",
        "group_size = 256\nlocal_memory = 32K\nconstant_buffer = 64K\nallocation = 256M\nglobal_memory = 1G\nfp64 = no",
    ),
];

/// What is known of a GPU. None of it raises what the device can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub gpu: Gpu,
    /// Of OpenCL, such as 300.
    pub platform_version: u16,
    /// The version in `CL_DEVICE_OPENCL_C_VERSION`.
    pub language: u16,
    /// `CL_DEVICE_MAX_WORK_ITEM_SIZES`.
    pub item_sizes: [u64; 3],
    /// By the number of the query.
    answers: BTreeMap<u32, u64>,
}

impl Profile {
    fn unlimited(name: &str) -> Self {
        let gpu = Gpu {
            name: name.into(),
            capabilities: None,
            has_doubles: true,
            version: crate::device::VERSION,
            languages: crate::device::LANGUAGES.into(),
            spirv_versions: spirv::VERSIONS.into(),
            sub_group_size: DEFAULT_SUB_GROUP_SIZE,
            sub_group_sizes: SUB_GROUP_SIZES.into(),
            rounds_division: true,
        };
        Self { platform_version: gpu.version, gpu, language: 120, item_sizes: [u64::MAX; 3], answers: BTreeMap::new() }
    }

    /// A built-in profile by its name, or else the one in a file.
    pub fn load(name: &OsStr) -> Result<Self, String> {
        if let Some((name, text)) = PROFILES.iter().find(|(known, _)| name == *known) {
            return Self::parse(name, text.as_bytes());
        }
        let names = PROFILES.map(|(name, _)| name).join(", ");
        let bytes = std::fs::read(name).map_err(|why| format!("it is none of {names}, and no file to read: {why}"))?;
        Self::parse(&Path::new(name).file_name().unwrap_or(name).to_string_lossy(), &bytes)
    }

    fn parse(name: &str, bytes: &[u8]) -> Result<Self, String> {
        // This heeds a byte-order mark: Windows PowerShell saves a command's output as UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let (text, mut profile) = (text.replace("\r\n", "\n").replace('\r', "\n"), Self::unlimited(name));
        if capture::is_capture(&text) {
            capture::read(&text, &mut profile)?;
        } else {
            keys::read(&text, &mut profile)?;
        }
        Ok(profile)
    }

    /// The GPU's own answer, if the profile has it.
    pub fn stated(&self, query: u32) -> Option<u64> {
        self.answers.get(&query).copied()
    }

    /// Whether its answer has one of these bits, or is unknown.
    pub fn allows(&self, query: u32, bits: u64) -> bool {
        self.stated(query).is_none_or(|stated| stated & bits != 0)
    }
}

/// The one in force.
#[inline]
pub fn profile() -> Option<&'static Profile> {
    settings().like.as_ref()
}

pub fn gpu() -> Option<&'static Gpu> {
    profile().map(|profile| &profile.gpu)
}

/// The device's answer to a query, to which by itself it would answer `own`.
#[inline]
pub fn answer(query: u32, own: u64) -> u64 {
    profile().and_then(|profile| profile.stated(query)).map_or(own, |stated| queries::combine(query, own, stated))
}

/// What ends a sentence that refuses something for passing `limit`, the answer to a query. It is empty unless
/// that is the profile's.
pub fn blame(query: u32, limit: u64) -> String {
    blame_if(|profile| profile.stated(query) == Some(limit))
}

pub fn blame_if(is_cause: impl FnOnce(&Profile) -> bool) -> String {
    profile()
        .filter(|&profile| is_cause(profile))
        .map(|profile| format!(", as {} says", profile.gpu))
        .unwrap_or_default()
}

/// Refuses `what` with `code`, unless the profile leaves the device one of these extensions or features.
pub fn require(what: impl Display, need: Need, code: cl_int) -> Result {
    let outcome = gpu().map_or(Ok(()), |gpu| gpu.require(what, need));
    outcome.map_err(|refusal| Error::new(code, format_args!("{refusal}")))
}

/// Refuses `what` with `code`, unless the profile leaves the answer to a query one of these bits, which `needed` names.
pub fn require_bits(what: impl Display, (query, bits): (u32, u64), needed: &str, code: cl_int) -> Result {
    match profile().filter(|profile| !profile.allows(query, bits)) {
        Some(profile) => Err(Error::new(code, format_args!("{}", profile.gpu.refusal(what, needed)))),
        None => Ok(()),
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
    static SEED: LazyLock<Option<u64>> = LazyLock::new(|| settings().seed.or_else(|| profile().map(|_| fresh_seed())));
    *SEED
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: &str = PROFILES[0].1;

    fn parse(text: &str) -> Result<Profile, String> {
        Profile::parse("nvidia", text.as_bytes())
    }

    #[test]
    fn files_read_as_people_save_them() {
        for (name, text) in PROFILES {
            let clean = parse(text).unwrap();
            assert!(clean.stated(CL_DEVICE_LOCAL_MEM_SIZE).is_some_and(|bytes| bytes <= 1 << 16), "{name}");
            let windows = format!("\u{FEFF}{}", text.trim_end().replace('\n', "\r\n"));
            for saved in [&windows, &text.replace('\n', "\r"), &text.to_uppercase(), &text.to_lowercase()] {
                assert_eq!(parse(saved).as_ref(), Ok(&clean), "{name}");
            }
            for unit in [u16::to_le_bytes, u16::to_be_bytes] {
                let wide: Vec<_> = windows.encode_utf16().flat_map(unit).collect();
                assert_eq!(Profile::parse("nvidia", &wide).as_ref(), Ok(&clean), "{name}");
            }
        }
    }

    #[test]
    fn keys_and_values_may_be_quoted_and_commented() {
        let clean = parse("group_size = 64\nallocation = 3145728\nlocal_memory = 2048\nfp64 = no").unwrap();
        assert_eq!((clean.stated(CL_DEVICE_MAX_MEM_ALLOC_SIZE), clean.gpu.has_doubles), (Some(3 << 20), false));
        for text in [
            "# ours\ngroup_size=64# small\n\n  allocation = 3 M ; it's little\nlocal_memory = 2K\n  # no = more\nfp64 = no",
            "[gpu]\n\"group_size\" = \"64\"\nAllocation = '3m' # \"small\"\nlocal_memory: 2 KiB\nfp64 = \"False\"",
        ] {
            assert_eq!(parse(text).as_ref(), Ok(&clean), "{text}");
        }
    }

    #[test]
    fn errors_name_their_cause() {
        for (text, words) in [
            ("\nsize = 1", "line 2: \"size\""),
            ("allocation = 0", "above 0"),
            ("fp64\ngroup_size = 1", "line 1: it is not of the form `key = value`"),
            ("Number of platforms    1", "clinfo --raw"),
            ("#PLATFORMS    0", "no GPU; it has no device at all"),
            (
                &H100.replace("TYPE_GPU", "TYPE_CPU"),
                "no GPU; its devices are NVIDIA H100 80GB HBM3 (CL_DEVICE_TYPE_CPU)",
            ),
            (&H100[..H100.len() / 2], "cut short"),
            (&H100.replace("49152", "lots"), "line 107: CL_DEVICE_LOCAL_MEM_SIZE is \"lots\""),
            (&H100.replace("1024 1024 64", "1024 0"), "CL_DEVICE_MAX_WORK_ITEM_SIZES"),
            (&H100.replace(" 4096\n", " 4000\n"), "power of two"),
        ] {
            let problem = parse(text).unwrap_err();
            assert!(problem.contains(words), "{problem}");
        }
    }

    #[test]
    fn the_first_gpu_of_a_capture_is_taken_with_its_own_platform() {
        let other = |tag| H100.replace("[NV/0]", tag).replace("49152", "1024");
        let cpu =
            other("[NV/0]").replace("TYPE_GPU", "TYPE_CPU").replace("CUDA 13", "CPU").replace("NVIDIA CUDA", "Other");
        let text = [cpu.replace("OpenCL 3.0", "OpenCL 1.2"), H100.into(), other("[NV/1]")].concat();
        assert_eq!(parse(&text), parse(H100));
    }
}
