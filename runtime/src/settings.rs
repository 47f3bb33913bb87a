//! Every `DAVIT_*` environment variable, in one table that is read once.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use davit_compiler::{Backend, Detail, Isa, PassSet};

use crate::check::Checks;
use crate::cl::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, cl_device_type};
use crate::like::Profile;
use crate::report::print_line;

/// The values in force. Each field is described by its row of [`TABLE`].
#[derive(Debug, Default)]
pub struct Settings {
    pub backend: Option<Backend>,
    pub isa: Option<Isa>,
    pub disabled_passes: PassSet,
    pub threads: Option<usize>,
    pub memory_megabytes: Option<u64>,
    pub local_kilobytes: Option<u64>,
    pub device_type: Option<cl_device_type>,
    pub timeout: Option<Duration>,
    pub timeout_log: Option<PathBuf>,
    pub log_errors: bool,
    pub cache_dir: Option<PathBuf>,
    pub cache_megabytes: Option<u64>,
    pub profile: Option<PathBuf>,
    pub perf_map: bool,
    pub jitdump: Option<PathBuf>,
    pub debug: Detail,
    pub checks: Checks,
    pub check_log: Option<PathBuf>,
    pub like: Option<Profile>,
    pub seed: Option<u64>,
    pub devices: Option<usize>,
}

pub struct Setting {
    pub name: &'static str,
    pub allowed: &'static str,
    pub default: &'static str,
    pub meaning: &'static str,
    store: fn(&mut Settings, &OsStr) -> Option<()>,
}

pub const TABLE: &[Setting] = &[
    Setting {
        name: "DAVIT_BACKEND",
        allowed: "wide, cranelift or plain",
        default: "the fastest that the CPU has",
        meaning: "The code generator: the wide emitter, Cranelift alone, or Cranelift with no optional pass.",
        store: |settings, text| {
            let names = [("wide", Backend::Wide), ("cranelift", Backend::Cranelift), ("plain", Backend::Plain)];
            choice(text, &names).map(|backend| settings.backend = Some(backend))
        },
    },
    Setting {
        name: "DAVIT_ISA",
        allowed: "avx2 or avx512",
        default: "the widest that the CPU has",
        meaning: "The widest vector instructions that kernels may use.",
        store: |settings, text| {
            choice(text, &[("avx2", Isa::Avx2), ("avx512", Isa::Avx512)]).map(|isa| settings.isa = Some(isa))
        },
    },
    Setting {
        name: "DAVIT_DISABLE_PASSES",
        allowed: "names of optional passes with commas between; all, and then some after a -",
        default: "none",
        meaning: "Switches these optimisations off, to find one that is at fault; `davit build --help` lists them.",
        store: |settings, text| PassSet::parse(text.to_str()?).map(|passes| settings.disabled_passes = passes),
    },
    Setting {
        name: "DAVIT_THREADS",
        allowed: "a whole number from 1 to 1024",
        default: "the cores that affinity and the cgroup allow",
        meaning: "How many threads share a launch, and the device's compute units.",
        store: |settings, text| {
            number(text).filter(|count| (1..=1024).contains(count)).map(|count| settings.threads = Some(count))
        },
    },
    Setting {
        name: "DAVIT_MEMORY",
        allowed: "a whole number of MiB, from 256",
        default: "the memory that the machine and the cgroup allow",
        meaning: "The most global memory that the device reports and allocates, for programs that fill all of it.",
        store: |settings, text| {
            number::<u32>(text).filter(|&size| size >= 256).map(|size| settings.memory_megabytes = Some(size.into()))
        },
    },
    Setting {
        name: "DAVIT_LOCAL_MEMORY",
        allowed: "a whole number of KiB, from 32 to 16384",
        default: "512",
        meaning: "The local memory that a work-group may use, to hold kernels to the limit of another device.",
        store: |settings, text| {
            number(text).filter(|size| (32..=16384).contains(size)).map(|size| settings.local_kilobytes = Some(size))
        },
    },
    Setting {
        name: "DAVIT_DEVICE_TYPE",
        allowed: "cpu or gpu",
        default: "cpu",
        meaning: "The type that the device reports, for programs that ask only for a GPU.",
        store: |settings, text| {
            let names = [("cpu", CL_DEVICE_TYPE_CPU), ("gpu", CL_DEVICE_TYPE_GPU)];
            choice(text, &names).map(|kind| settings.device_type = Some(kind))
        },
    },
    Setting {
        name: "DAVIT_TIMEOUT",
        allowed: "a number of seconds above 0",
        default: "no limit",
        meaning: "A launch that runs for longer is stopped, fails, and is reported with its kernel's name.",
        store: |settings, text| {
            let limit = Duration::try_from_secs_f64(number(text)?).ok().filter(|limit| !limit.is_zero());
            limit.map(|limit| settings.timeout = Some(limit))
        },
    },
    Setting {
        name: "DAVIT_TIMEOUT_LOG",
        allowed: "a file",
        default: "none",
        meaning: "The name of each kernel that `DAVIT_TIMEOUT` stops is appended here; `davit run` then fails.",
        store: |settings, text| std::path::absolute(text).ok().map(|path| settings.timeout_log = Some(path)),
    },
    Setting {
        name: "DAVIT_LOG",
        allowed: "errors or off",
        default: "off",
        meaning: "Prints on standard error every sentence that a context's callback would get.",
        store: |settings, text| choice(text, &[("errors", true), ("off", false)]).map(|on| settings.log_errors = on),
    },
    Setting {
        name: "DAVIT_CACHE_DIR",
        allowed: "a folder",
        default: davit_system::files::CACHE_FOLDER,
        meaning: "Where machine code is kept between runs.",
        store: |settings, text| std::path::absolute(text).ok().map(|path| settings.cache_dir = Some(path)),
    },
    Setting {
        name: "DAVIT_CACHE_SIZE",
        allowed: "a whole number of MiB",
        default: "512",
        meaning: "The cache drops its least recently used entries to stay within this size; 0 turns it off.",
        store: |settings, text| number::<u32>(text).map(|size| settings.cache_megabytes = Some(size.into())),
    },
    Setting {
        name: "DAVIT_PROFILE",
        allowed: "a file",
        default: "none",
        meaning: "A line is appended here for each build, launch and remark on a kernel's code; `davit run --profile` sums them up.",
        store: |settings, text| std::path::absolute(text).ok().map(|path| settings.profile = Some(path)),
    },
    Setting {
        name: "DAVIT_PERF_MAP",
        allowed: "0 or 1",
        default: "0",
        meaning: "Writes /tmp/perf-PID.map, from which `perf` names kernels.",
        store: |settings, text| choice(text, &[("0", false), ("1", true)]).map(|on| settings.perf_map = on),
    },
    Setting {
        name: "DAVIT_JITDUMP",
        allowed: "a folder",
        default: "none",
        meaning: "Writes jit-PID.dump there, from which `perf inject --jit` learns kernels' instructions and lines.",
        store: |settings, text| std::path::absolute(text).ok().map(|path| settings.jitdump = Some(path)),
    },
    Setting {
        name: "DAVIT_DEBUG",
        allowed: "steps, lines or off",
        default: "off",
        meaning: "Tells gdb of every kernel: all that it takes to step through one, or only the lines of optimised code.",
        store: |settings, text| {
            let names = [("steps", Detail::Steps), ("lines", Detail::Lines), ("off", Detail::Nothing)];
            choice(text, &names).map(|detail| settings.debug = detail)
        },
    },
    Setting {
        name: "DAVIT_CHECK",
        allowed: "0, 1, or names of checks with commas between, each perhaps after a -",
        default: "0",
        meaning: "Looks for bugs in kernels and in the use of the API, and reports them on standard error.",
        store: |settings, text| Checks::parse(text.to_str()?).map(|checks| settings.checks = checks),
    },
    Setting {
        name: "DAVIT_CHECK_LOG",
        allowed: "a file",
        default: "none",
        meaning: "What the checks find is also appended here, in a form that only `davit run --check` reads.",
        store: |settings, text| std::path::absolute(text).ok().map(|path| settings.check_log = Some(path)),
    },
    Setting {
        name: "DAVIT_LIKE",
        allowed: "nvidia, amd, intel, mobile, a profile's file, or a file with the output of `clinfo --raw`",
        default: "none",
        meaning: "Stands in for a GPU: its limits and features, memory apart from the host's, and groups in a shuffled order.",
        store: |settings, text| {
            let profile = Profile::load(text).inspect_err(|why| print_line(&format!("the profile {text:?}: {why}")));
            profile.ok().map(|profile| settings.like = Some(profile))
        },
    },
    Setting {
        name: "DAVIT_SEED",
        allowed: "a whole number",
        default: "none; with DAVIT_LIKE, a new one that is printed",
        meaning: "Groups run in the shuffled order that this number gives.",
        store: |settings, text| number(text).map(|seed| settings.seed = Some(seed)),
    },
    Setting {
        name: "DAVIT_DEVICES",
        allowed: "a whole number from 1 to 64",
        default: "1",
        meaning: "How many devices the platform shows. They share the cores and the memory.",
        store: |settings, text| {
            number(text).filter(|count| (1..=64).contains(count)).map(|count| settings.devices = Some(count))
        },
    },
];

fn choice<T: Copy>(text: &OsStr, names: &[(&str, T)]) -> Option<T> {
    names.iter().find(|(name, _)| text.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
}

fn number<T: std::str::FromStr>(text: &OsStr) -> Option<T> {
    text.to_str()?.trim().parse().ok()
}

impl Setting {
    /// Says what is wrong with `text` as a value of this setting, if anything.
    pub fn check(&self, text: &OsStr) -> Result<(), String> {
        self.apply(&mut Settings::default(), text)
    }

    fn apply(&self, settings: &mut Settings, text: &OsStr) -> Result<(), String> {
        (self.store)(settings, text).ok_or_else(|| format!("{} is {text:?}, but must be {}", self.name, self.allowed))
    }
}

impl Settings {
    /// Reads the environment, in which an empty value counts as none. Each bad value gives a sentence.
    pub fn from_environment() -> (Self, Vec<String>) {
        let mut settings = Self::default();
        let given = TABLE.iter().filter_map(|row| Some((row, env::var_os(row.name).filter(|text| !text.is_empty())?)));
        let complaints = given.filter_map(|(row, text)| row.apply(&mut settings, &text).err()).collect();
        (settings, complaints)
    }
}

#[inline]
pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let (settings, complaints) = Settings::from_environment();
        for complaint in complaints {
            print_line(&format!("{complaint}; the default is used"));
        }
        settings
    });
    &SETTINGS
}
