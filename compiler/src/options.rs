//! Build, compile and link options.

use davit_abi::debug::Detail;
use davit_builtins::needs;
use davit_clc::{Gpu, MacroOption, Settings, Unportable, Warnings};
use davit_system::files::path_from_bytes;

/// The call that options were given to, which decides the ones allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

/// Checked build, compile or link options.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-create-library`.
    pub create_library: bool,
    /// `-cl-kernel-arg-info`.
    pub argument_info: bool,
    enable_link_options: bool,
    states_version: bool,
    /// `-cl-opt-disable`, which matters only with `-g`.
    disables_optimising: bool,
    /// What the log opens with.
    pub(crate) remark: String,
    pub(crate) settings: Settings,
}

const SOURCE: &[Stage] = &[Stage::Build, Stage::Compile];
const LINK: &[Stage] = &[Stage::Link];
const ANY: &[Stage] = &[Stage::Build, Stage::Compile, Stage::Link];

/// An option with no value: its name, where it is allowed, and its effect.
type Flag = (&'static str, &'static [Stage], fn(&mut Options));

/// It allows or asks for something that Davit never does, or always does.
const NO_EFFECT: fn(&mut Options) = |_| {};

const FLAGS: &[Flag] = &[
    ("-w", SOURCE, |options| options.settings.warnings = Warnings::Ignore),
    ("-Werror", SOURCE, |options| {
        if options.settings.warnings != Warnings::Ignore {
            options.settings.warnings = Warnings::Deny;
        }
    }),
    ("-cl-single-precision-constant", SOURCE, |options| options.settings.single_precision_constant = true),
    ("-cl-fast-relaxed-math", ANY, |options| options.settings.fast_relaxed_math = true),
    ("-cl-uniform-work-group-size", SOURCE, |options| options.settings.uniform_work_groups = true),
    ("-create-library", LINK, |options| options.create_library = true),
    ("-enable-link-options", LINK, |options| options.enable_link_options = true),
    ("-cl-denorms-are-zero", ANY, NO_EFFECT),
    ("-cl-no-signed-zeros", ANY, NO_EFFECT),
    // The spelling of OpenCL 1.2's linker option.
    ("-cl-no-signed-zeroes", ANY, NO_EFFECT),
    ("-cl-unsafe-math-optimizations", ANY, NO_EFFECT),
    ("-cl-finite-math-only", ANY, NO_EFFECT),
    ("-cl-no-subgroup-ifp", ANY, NO_EFFECT),
    ("-cl-kernel-arg-info", ANY, |options| options.argument_info = true),
    ("-g", ANY, |options| options.settings.debugs = true),
    ("-cl-fp32-correctly-rounded-divide-sqrt", SOURCE, NO_EFFECT),
    ("-cl-opt-disable", SOURCE, |options| options.disables_optimising = true),
    ("-cl-strict-aliasing", SOURCE, NO_EFFECT),
    ("-cl-mad-enable", SOURCE, NO_EFFECT),
];

const VERSIONS: &[(&str, u16)] =
    &[("CL1.0", 100), ("CL1.1", 110), ("CL1.2", 120), ("CL2.0", 200), ("CL3.0", 300), ("CL3.1", 310)];

/// NVIDIA's options whose value may be the next word.
const NVIDIA_SETTINGS: [&str; 3] = ["-cl-nv-arch", "-cl-nv-maxrregcount", "-cl-nv-opt-level"];

/// The last option in a binary whose unqualified pointers are private ones. It has clang's spelling.
const NO_GENERIC_SPACE: &str = " -cl-ext=-__opencl_c_generic_address_space";

/// Splits at white space outside double quotes. A backslash takes the meaning from a quote or a space, except
/// in the folder of an `-I` on a system whose folders may end in one.
fn words(mut text: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let (mut words, mut word, mut is_quoted) = (Vec::<Vec<u8>>::new(), None::<Vec<u8>>, false);
    while let Some(&byte) = text.split_off_first() {
        let is_folder =
            word.as_ref().is_some_and(|it| it.starts_with(b"-I")) || words.last().is_some_and(|it| it == b"-I");
        let is_separator = is_folder && std::path::is_separator(byte.into());
        match (byte, text.first()) {
            (b'\\', Some(b'"' | b' ')) if !is_separator => word.get_or_insert_default().extend(text.split_off_first()),
            (b'"', _) => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            _ if byte.is_ascii_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if is_quoted {
        return Err("the options have a quote that is not closed".into());
    }
    words.extend(word);
    Ok(words)
}

/// Whether it is one of clang's or Intel's options for tuning, debugging or single warnings, which programs pass to any
/// driver.
fn is_clang_tuning(option: &str) -> bool {
    let is_level = option.strip_prefix("-O").is_some_and(|level| ["0", "1", "2", "3", "s"].contains(&level));
    let is_hint = ["-cl-intel-", "-spir-std="].iter().any(|start| option.starts_with(start));
    let is_debugging = ["-g0", "-g1", "-g2", "-g3", "-gline-tables-only"].contains(&option);
    is_level
        || is_hint
        || is_debugging
        || option.strip_prefix("-W").is_some_and(|name| name.starts_with(|first: char| first.is_ascii_lowercase()))
}

/// Refuses an option that the device takes, but `gpu` does not.
fn check_option(gpu: &Gpu, option: &str) -> Result<(), String> {
    let needed = match option {
        "-cl-fp32-correctly-rounded-divide-sqrt" if !gpu.rounds_division => "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT",
        _ if option.starts_with("-cl-intel-") && !gpu.has("cl_intel_subgroups") => "Intel's compiler",
        _ if option.starts_with("-cl-nv-") && !gpu.is_nvidias() => "cl_nv_compiler_options",
        _ => return Ok(()),
    };
    Err(gpu.refusal(format_args!("option '{option}'"), needed))
}

impl Options {
    /// The error names the option that is wrong.
    pub fn parse(text: &[u8], stage: Stage) -> Result<Self, String> {
        Self::parse_for(text, stage, None)
    }

    /// The same, for a device that may stand in for a GPU.
    pub fn parse_for(text: &[u8], stage: Stage, gpu: Option<&'static Gpu>) -> Result<Self, String> {
        Self::from_words(words(text)?, stage, gpu)
    }

    /// For the options that [`Options::lasting`] gave.
    pub(crate) fn of_binary(text: &str, gpu: Option<&'static Gpu>) -> Result<Self, String> {
        let plain = text.strip_suffix(NO_GENERIC_SPACE);
        let mut options = Self::parse_for(plain.unwrap_or(text).as_bytes(), Stage::Compile, gpu)?;
        options.settings.lacks_generic_space |= plain.is_some();
        Ok(options)
    }

    /// For options that a shell has split already.
    pub fn from_words(words: Vec<Vec<u8>>, stage: Stage, gpu: Option<&'static Gpu>) -> Result<Self, String> {
        let (mut options, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let name = String::from_utf8_lossy(&word);
            gpu.map_or(Ok(()), |gpu| check_option(gpu, &name))?;
            let (stages, outcome) = match (&word[..], FLAGS.iter().find(|flag| flag.0 == name)) {
                (_, Some((_, stages, apply))) => {
                    apply(&mut options);
                    (*stages, Ok(()))
                }
                (&[b'-', letter @ (b'D' | b'U' | b'I'), ref value @ ..], _) => {
                    let value = if value.is_empty() { words.next() } else { Some(value.to_vec()) };
                    (SOURCE, value.ok_or("needs a value").and_then(|value| options.preprocessor_option(letter, value)))
                }
                (b"-x", _) => {
                    (SOURCE, words.next().filter(|it| it == b"cl").map(drop).ok_or("takes only the language 'cl'"))
                }
                // It names the source's file for Intel's debugger.
                (b"-s", _) => (SOURCE, words.next().map(drop).ok_or("needs a value")),
                _ if name.starts_with("-cl-std=") => (SOURCE, options.version(&name["-cl-std=".len()..])),
                _ if is_clang_tuning(&name) => (SOURCE, Ok(())),
                _ if name.starts_with("-cl-nv-") && gpu.is_some_and(Gpu::is_nvidias) => {
                    let has_value = !NVIDIA_SETTINGS.contains(&&*name) || words.next().is_some();
                    (ANY, if has_value { Ok(()) } else { Err("needs a value") })
                }
                _ => (ANY, Err("is unknown")),
            };
            let misplaced = if stage == Stage::Link { "is not for linking" } else { "is only for linking" };
            let outcome = if stages.contains(&stage) { outcome } else { Err(misplaced) };
            outcome.map_err(|problem| format!("option '{name}' {problem}"))?;
        }
        if options.enable_link_options && !options.create_library {
            return Err("option '-enable-link-options' needs '-create-library'".into());
        }
        gpu.map_or(Ok(()), |gpu| options.stand_in_for(gpu))?;
        Ok(options.with_detail(Detail::Nothing))
    }

    fn stand_in_for(&mut self, gpu: &'static Gpu) -> Result<(), String> {
        let version = self.settings.version;
        if !self.states_version {
            self.settings.version = gpu.languages.iter().copied().filter(|&it| it < 200).max().unwrap_or(version);
        } else if !gpu.languages.contains(&version) {
            let language = format!("OpenCL C {}.{}", version / 100, version / 10 % 10);
            if version != 200 || !gpu.is_nvidias() {
                return Err(gpu.refusal("option '-cl-std'", language));
            }
            self.remark = format!("warning: {gpu} does not list {language}, though NVIDIA's compiler takes it\n");
        }
        self.settings.gpu = Some(gpu);
        self.settings.unportable = Unportable::Refuse;
        self.settings.single_precision_constant |= !gpu.has_doubles;
        // It is optional only from OpenCL C 3.0 on.
        self.settings.lacks_generic_space = version != 200 && !gpu.meets(needs::GENERIC_SPACE);
        Ok(())
    }

    /// The same, for the device as it is by itself.
    pub(crate) fn without_gpu(&self) -> Self {
        let (gpu, unportable) = (None, Unportable::default());
        Self {
            settings: Settings { gpu, unportable, lacks_generic_space: false, ..self.settings.clone() },
            ..self.clone()
        }
    }

    /// What they ask that a debugger be told.
    pub(crate) fn detail(&self) -> Detail {
        match (self.settings.debugs, self.disables_optimising) {
            (true, true) => Detail::Steps,
            (true, false) => Detail::Lines,
            (false, _) => Detail::Nothing,
        }
    }

    /// Has the front end keep what a debugger needs for this much detail, or for what they ask if that is more. A
    /// program binary records only the latter.
    pub fn with_detail(mut self, detail: Detail) -> Self {
        let detail = detail.max(self.detail());
        self.settings.steps = detail == Detail::Steps;
        self.settings.keeps_text |= detail > Detail::Nothing;
        self
    }

    /// For a device whose reports may quote the source.
    pub fn keeping_text(mut self, keeps_text: bool) -> Self {
        self.settings.keeps_text |= keeps_text;
        self
    }

    /// The same for OpenCL C 3.0, unless they name a version. Groups stay uniform, as the host program expects.
    pub(crate) fn with_later_version(&self) -> Option<Self> {
        let settings = Settings { version: 300, uniform_work_groups: true, ..self.settings.clone() };
        (!self.states_version).then(|| Self { settings, ..self.clone() })
    }

    fn version(&mut self, name: &str) -> Result<(), &'static str> {
        self.states_version = true;
        let version = VERSIONS.iter().find(|version| version.0.eq_ignore_ascii_case(name));
        self.settings.version =
            version.ok_or("names no supported version: use CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")?.1;
        Ok(())
    }

    fn preprocessor_option(&mut self, letter: u8, value: Vec<u8>) -> Result<(), &'static str> {
        if letter == b'I' {
            self.settings.include_folders.push(path_from_bytes(value));
            return Ok(());
        }
        let text = String::from_utf8_lossy(&value);
        let text = text.lines().next().unwrap_or_default();
        if !text.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$') {
            return Err("needs the name of a macro");
        }
        let (name, body) = text.split_once('=').unwrap_or((text, "1"));
        self.settings.macros.push(match letter {
            b'D' => MacroOption::Define(format!("{name} {body}")),
            _ => MacroOption::Undefine(name.into()),
        });
        Ok(())
    }

    /// The options that still matter after preprocessing, as [`Options::of_binary`] reads them.
    pub(crate) fn lasting(&self) -> String {
        let Settings { version, single_precision_constant, fast_relaxed_math, uniform_work_groups, .. } = self.settings;
        let flags = [
            (single_precision_constant, " -cl-single-precision-constant"),
            (fast_relaxed_math, " -cl-fast-relaxed-math"),
            (uniform_work_groups, " -cl-uniform-work-group-size"),
            (self.settings.debugs, " -g"),
            (self.detail() == Detail::Steps, " -cl-opt-disable"),
            (self.settings.lacks_generic_space && version >= 200, NO_GENERIC_SPACE),
        ];
        let flags: String = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
        format!("-cl-std=CL{}.{}{flags}", version / 100, version / 10 % 10)
    }
}
