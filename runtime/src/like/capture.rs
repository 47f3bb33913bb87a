//! Profiles that are the output of `clinfo --raw`.
//!
//! That has a line for each query: its name, spaces, and the answer. First come the platforms. Then comes each one's
//! name again, after `[SUFFIX/*]`, and its devices, whose lines start with `[SUFFIX/NUMBER]`.

use std::collections::{BTreeMap, BTreeSet};

use davit_compiler::SUB_GROUP_SIZES;

use super::queries::{self, ROWS, Rule};
use super::{Profile, features};
use crate::cl::*;
use crate::device::{LANGUAGES, VERSION};

/// The greatest alignment of buffers that the device will take on: 64 KiB, in bits.
const MAX_ALIGNMENT_BITS: u64 = 8 << 16;

/// The queries that tell the width of a GPU's sub-groups, the surest first.
const WIDTHS: [&str; 4] = [
    "CL_DEVICE_WARP_SIZE_NV",
    "CL_DEVICE_WAVEFRONT_WIDTH_AMD",
    "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
    "CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
];

/// The answers of a platform or a device, by the query's name, each after the number of its line.
#[derive(Clone, Default)]
struct Answers<'t>(BTreeMap<String, (usize, &'t str)>);

/// A line's tag, the name of its query in upper case, and its answer.
fn split(line: &str) -> (&str, String, &str) {
    let (tag, rest) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", line));
    let (name, answer) = rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
    (tag, name.to_ascii_uppercase(), answer.trim())
}

pub fn is_capture(text: &str) -> bool {
    text.lines().map(split).any(|(_, name, answer)| match name.as_str() {
        "#PLATFORMS" => answer.parse::<u32>().is_ok(),
        name => ["CL_PLATFORM_NAME", "CL_DEVICE_NAME", "CL_DEVICE_TYPE"].contains(&name),
    })
}

/// Each device's answers, with its platform's.
fn devices(text: &str) -> Vec<Answers<'_>> {
    let (mut platforms, mut devices) = (Vec::<Answers>::new(), Vec::<Answers>::new());
    let (mut platform, mut device_tag) = (Answers::default(), None);
    for (number, (tag, name, answer)) in (1..).zip(text.lines().map(split)) {
        // A query that failed has the error, in angle brackets, for its answer.
        if answer.starts_with('<') {
            continue;
        }
        if name.starts_with("CL_PLATFORM_") {
            if name == "CL_PLATFORM_NAME" {
                let known = platforms.iter().find(|known| known.text(&name) == Some(answer)).cloned();
                platforms.extend(known.is_none().then(Answers::default));
                (platform, device_tag) = (known.unwrap_or_default(), None);
            }
            platform.0.insert(name.clone(), (number, answer));
            platforms.last_mut().map(|last| last.0.entry(name).or_insert((number, answer)));
        } else if name.starts_with("CL_DEVICE_") || name.starts_with("CL_KERNEL_") {
            let is_next = name == "CL_DEVICE_NAME" && devices.last().is_some_and(|last| last.text(&name).is_some());
            if device_tag.replace(tag) != Some(tag) || is_next {
                devices.push(platform.clone());
            }
            devices.last_mut().map(|device| device.0.insert(name, (number, answer)));
        }
    }
    devices
}

pub fn read(text: &str, profile: &mut Profile) -> Result<(), String> {
    let devices = devices(text);
    let is_gpu = |device: &&Answers| device.words("CL_DEVICE_TYPE").is_some_and(|it| it.contains("cl_device_type_gpu"));
    let Some(device) = devices.iter().find(is_gpu) else {
        let describe = |device: &Answers| {
            let [name, kind] = ["CL_DEVICE_NAME", "CL_DEVICE_TYPE"].map(|it| device.text(it).unwrap_or("unknown"));
            format!("{name} ({kind})")
        };
        return Err(match devices.iter().map(describe).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => "this output of clinfo has no GPU; it has no device at all".into(),
            all => format!("this output of clinfo has no GPU; its devices are {all}"),
        });
    };
    let extensions = device.words("CL_DEVICE_EXTENSIONS");
    let extensions = extensions.ok_or("this output of clinfo is cut short: its GPU has no CL_DEVICE_EXTENSIONS")?;
    device.read_versions(profile)?;
    device.read_numbers(profile)?;
    device.read_sub_groups(profile)?;
    features::settle(profile, extensions, device.words("CL_DEVICE_OPENCL_C_FEATURES"));
    Ok(())
}

fn words(answer: &str) -> impl Iterator<Item = &str> {
    answer.split(|it: char| it.is_whitespace() || "|,".contains(it)).filter(|word| !word.is_empty())
}

/// The major and minor number at the end of a word such as `1.2` or `SPIR-V_1.2`.
fn dotted(word: &str) -> Option<[u32; 2]> {
    let (major, minor) = word.rsplit('_').next()?.split_once('.')?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}

fn hundreds([major, minor]: [u32; 2]) -> u16 {
    (major.min(9) * 100 + minor.min(9) * 10) as u16
}

impl Answers<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|&(_, answer)| answer)
    }

    /// Those of a list, in lower case and without their versions.
    fn words(&self, name: &str) -> Option<BTreeSet<String>> {
        Some(words(self.text(name)?).filter_map(|word| word.split(':').next()).map(str::to_ascii_lowercase).collect())
    }

    /// What `parse` makes of an answer, if there is one. `form` describes those that it takes.
    fn parsed<T>(&self, name: &str, form: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let parse = |&(line, answer): &(usize, &str)| {
            parse(answer).ok_or_else(|| format!("line {line}: {name} is {answer:?}, but must be {form}"))
        };
        self.0.get(name).map(parse).transpose()
    }

    fn numbers(&self, name: &str) -> Result<Option<Vec<u64>>, String> {
        self.parsed(name, "a list of numbers", |answer| words(answer).map(queries::value).collect())
    }

    fn read_versions(&self, profile: &mut Profile) -> Result<(), String> {
        let version = |name| {
            let parse = |answer: &str| words(answer).find_map(dotted).map(|it| hundreds(it).clamp(100, VERSION));
            self.parsed(name, "a version such as OpenCL 3.0", parse)
        };
        let gpu = &mut profile.gpu;
        gpu.version = version("CL_DEVICE_VERSION")?.unwrap_or(gpu.version);
        profile.platform_version = version("CL_PLATFORM_VERSION")?.unwrap_or(gpu.version).max(gpu.version);
        profile.language = version("CL_DEVICE_OPENCL_C_VERSION")?.unwrap_or(gpu.version.min(120));

        let packed = |word: &str| queries::value(word.split_once(':')?.1).map(|it| it as cl_version);
        let unpack = |it| hundreds([version_major(it), version_minor(it)]);
        let listed = self.text("CL_DEVICE_OPENCL_C_ALL_VERSIONS").unwrap_or_default();
        let listed: Vec<_> = words(listed).filter_map(packed).map(unpack).collect();
        // OpenCL C 2.0 is the one version that a later one does not take in.
        let is_implied = |it: u16| match it {
            200 => profile.language == 200,
            _ => it <= profile.language || it >= 300 && it <= gpu.version,
        };
        gpu.languages = LANGUAGES.into_iter().filter(|it| listed.contains(it) || is_implied(*it)).collect();

        let listed: Vec<_> = words(self.text("CL_DEVICE_IL_VERSION").unwrap_or_default()).filter_map(dotted).collect();
        gpu.spirv_versions.retain(|version| listed.contains(version));
        Ok(())
    }

    fn read_numbers(&self, profile: &mut Profile) -> Result<(), String> {
        for row in ROWS {
            let stated = match (row.query, row.rule) {
                // The device lacks any member of a set that has no name here.
                (_, Rule::Common) => {
                    self.text(row.name).map(|it| words(it).filter_map(queries::value).fold(0, |a, b| a | b))
                }
                (CL_DEVICE_MEM_BASE_ADDR_ALIGN, _) => {
                    self.parsed(row.name, "a power of two up to 524288", |answer| {
                        queries::value(answer).filter(|&bits| bits.is_power_of_two() && bits <= MAX_ALIGNMENT_BITS)
                    })?
                }
                (CL_DEVICE_MAX_WORK_GROUP_SIZE, _) => {
                    self.parsed(row.name, "above 0", |answer| queries::value(answer).filter(|&size| size > 0))?
                }
                _ if self.text(row.name) == Some("") => None,
                _ => self.parsed(row.name, "a number", queries::value)?,
            };
            let is_of_platform = row.name.starts_with("CL_PLATFORM_");
            let version = if is_of_platform { profile.platform_version } else { profile.gpu.version };
            profile.answers.extend(stated.or((version < row.since).then_some(0)).map(|it| (row.query, it)));
        }
        let sizes = self.parsed("CL_DEVICE_MAX_WORK_ITEM_SIZES", "three numbers above 0", |answer| {
            let sizes: Vec<_> = words(answer).map(queries::value).collect::<Option<_>>()?;
            sizes.first_chunk().copied().filter(|sizes| !sizes.contains(&0))
        })?;
        profile.item_sizes = sizes.unwrap_or([profile.stated(CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap_or(u64::MAX); 3]);
        profile.gpu.rounds_division = profile.allows(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
        // Before OpenCL 3.0, only a kernel could be asked.
        if let Some(multiple) = profile.stated(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) {
            profile.answers.entry(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).or_insert(multiple);
        }
        Ok(())
    }

    fn read_sub_groups(&self, profile: &mut Profile) -> Result<(), String> {
        let mut width = None;
        for name in WIDTHS {
            width = width.or(self.numbers(name)?.and_then(|numbers| numbers.into_iter().find(|&it| it > 0)));
        }
        let counts = profile.stated(CL_DEVICE_MAX_WORK_GROUP_SIZE).zip(profile.stated(CL_DEVICE_MAX_NUM_SUB_GROUPS));
        let width = width.or(counts.and_then(|(items, sub_groups)| items.checked_div(sub_groups)));
        let listed = self.numbers("CL_DEVICE_SUB_GROUP_SIZES_INTEL")?.unwrap_or_default();
        let listed: Vec<_> = SUB_GROUP_SIZES.into_iter().filter(|&size| listed.contains(&size.into())).collect();

        let gpu = &mut profile.gpu;
        let (width, sizes) = (
            width.unwrap_or(gpu.sub_group_size.into()),
            if listed.is_empty() { &SUB_GROUP_SIZES[..] } else { &listed },
        );
        gpu.sub_group_size = sizes.iter().copied().rfind(|&size| u64::from(size) <= width).unwrap_or(sizes[0]);
        gpu.sub_group_sizes = if listed.is_empty() { vec![gpu.sub_group_size] } else { listed };
        Ok(())
    }
}
