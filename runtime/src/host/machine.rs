//! What the machine and the process's cgroup offer. Each fact is looked up on first need.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use davit_compiler::Target;

use crate::settings::settings;

/// How many threads share a launch.
pub fn threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        settings().threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    });
    *THREADS
}

/// What kernels are compiled for.
pub fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| Target::host(settings().backend, settings().isa));
    *TARGET
}

fn sysconf(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any name.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}

pub fn page_bytes() -> usize {
    sysconf(libc::_SC_PAGESIZE) as usize
}

/// The physical memory, or the tightest limit of `DAVIT_MEMORY` and the cgroups that the process is in.
pub fn memory_bytes() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let physical = sysconf(libc::_SC_PHYS_PAGES) * page_bytes() as u64;
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let chosen = settings().memory_megabytes.map(|size| size << 20);
        cgroup_limit(&memberships, Path::new("/sys/fs/cgroup")).into_iter().chain(chosen).fold(physical, u64::min)
    });
    *BYTES
}

fn cgroup_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

/// The size of the last level of cache.
pub fn cache_bytes() -> u64 {
    let levels = [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE];
    levels.into_iter().map(sysconf).find(|&bytes| bytes > 0).unwrap_or(1 << 20)
}

pub struct Processor {
    pub model: String,
    pub megahertz: u32,
}

pub fn processor() -> &'static Processor {
    static PROCESSOR: LazyLock<Processor> = LazyLock::new(|| {
        let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
        let first: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let field = |name| first.iter().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim()));
        Processor {
            model: field("model name").unwrap_or(std::env::consts::ARCH).to_owned(),
            megahertz: field("cpu MHz").and_then(|text| text.split('.').next()?.parse().ok()).unwrap_or(1000),
        }
    });
    &PROCESSOR
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_on_the_way_up_sets_the_limit() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/memory.max", "4096\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/c/memory.max", "8192\n"),
            ("memory/old/memory.limit_in_bytes", "1024\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_limit("0::/a/b/c\n", mount.path()), Some(4096));
        assert_eq!(cgroup_limit("5:cpu:/a\n4:memory:/old\n", mount.path()), Some(1024));
        assert_eq!(cgroup_limit("0::/\n", mount.path()), None);
    }
}
