//! The counts that a campaign ends with.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

#[derive(Clone, Copy, Default)]
struct Counts {
    kernels: u64,
    failures: u64,
    /// For making and judging the kernels, but not for shrinking them.
    cpu: Duration,
}

#[derive(Default)]
pub struct Summary {
    generators: BTreeMap<&'static str, Counts>,
    all: Counts,
    /// The CPU time of each path, and of the generators with their oracles.
    spenders: BTreeMap<&'static str, Duration>,
}

impl Summary {
    pub fn add(&mut self, generator: &'static str, has_failed: bool, spent: &[(&'static str, Duration)]) {
        for counts in [self.generators.entry(generator).or_default(), &mut self.all] {
            counts.kernels += 1;
            counts.failures += u64::from(has_failed);
            counts.cpu += spent.iter().map(|it| it.1).sum();
        }
        spent.iter().for_each(|&(spender, time)| *self.spenders.entry(spender).or_default() += time);
    }

    pub fn kernels(&self) -> u64 {
        self.all.kernels
    }

    pub fn failures(&self) -> u64 {
        self.all.failures
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let each = |time: Duration, kernels: u64| 1000.0 * time.as_secs_f64() / kernels.max(1) as f64;
        writeln!(f, "{:12} {:>9} {:>9} {:>14}", "generator", "kernels", "failures", "CPU ms/kernel")?;
        for (name, &Counts { kernels, failures, cpu }) in self.generators.iter().chain([(&"all", &self.all)]) {
            writeln!(f, "{name:12} {kernels:9} {failures:9} {:14.1}", each(cpu, kernels))?;
        }
        let shares = self.spenders.iter().map(|(name, &time)| format!("{name} {:.1}", each(time, self.all.kernels)));
        write!(f, "CPU ms/kernel: {}", shares.collect::<Vec<_>>().join(", "))
    }
}
