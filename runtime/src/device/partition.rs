//! Sub-devices: equal ones, those of given counts, and those whose cores share a NUMA node or a cache.

use std::sync::Arc;

use davit_system::topology::{self, Cores, Domain};

use super::Device;
use crate::cl::*;
use crate::host::placement::{self, Place};
use crate::{Result, ensure, fail, like};

/// From the outermost.
const DOMAINS: [(cl_device_affinity_domain, Domain); 5] = [
    (CL_DEVICE_AFFINITY_DOMAIN_NUMA, Domain::Node),
    (CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE, Domain::Cache(4)),
    (CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, Domain::Cache(3)),
    (CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, Domain::Cache(2)),
    (CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE, Domain::Cache(1)),
];

/// A domain, and the sub-devices that it makes.
pub(super) type Split = (cl_device_affinity_domain, Vec<Place>);

impl Device {
    pub fn max_sub_devices(&self) -> usize {
        if self.compute_units > 1 { self.compute_units } else { 0 }
    }

    /// Splits the compute units. `properties` is the whole list, with its terminators.
    pub fn partition(self: &Arc<Self>, properties: &[cl_device_partition_property]) -> Result<Vec<Arc<Self>>> {
        let units = self.compute_units;
        if let Some(&scheme) = properties.first().filter(|&&scheme| like::partition_bit(scheme) != 0) {
            let bits = (CL_DEVICE_PARTITION_PROPERTIES, like::partition_bit(scheme));
            like::require_bits(format_args!("the partition {scheme:#x}"), bits, "such sub-devices", CL_INVALID_VALUE)?;
        }
        ensure!(units > 1, CL_INVALID_VALUE, "a device with one compute unit supports no partition");
        let counts = match *properties {
            [CL_DEVICE_PARTITION_EQUALLY, each, 0] => {
                ensure!(each > 0, CL_INVALID_VALUE, "a sub-device cannot have {each} compute units");
                ensure!(
                    each as usize <= units,
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "{each} compute units exceed all {units}"
                );
                ensure!(
                    (each as usize) < units,
                    CL_DEVICE_PARTITION_FAILED,
                    "a part with {each} compute units is no smaller than the whole, which has {units}"
                );
                vec![each as usize; units / each as usize]
            }
            [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0] => {
                let total = counts.iter().fold(0usize, |sum, &count| sum.saturating_add(count as usize));
                ensure!(
                    (1..=units).contains(&total),
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "the counts {counts:?} must be positive and sum to at most {units} compute units"
                );
                counts.iter().map(|&count| count as usize).collect()
            }
            [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0] => return self.partition_by(domain as _),
            _ => fail!(CL_INVALID_VALUE, "{properties:x?} is no partition equally, by counts or by an affinity domain"),
        };
        self.parts(counts.into_iter().map(|count| (self.cores, count)), properties)
    }

    fn partition_by(self: &Arc<Self>, wanted: cl_device_affinity_domain) -> Result<Vec<Arc<Self>>> {
        let is_wanted =
            |(domain, _): &&Split| [*domain, CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE].contains(&wanted);
        let Some((domain, places)) = self.splits().iter().find(is_wanted) else {
            let offered = self.affinity_domains();
            fail!(
                CL_INVALID_VALUE,
                "{wanted:#x} is not one of the affinity domains {offered:#x}, which split this device"
            );
        };
        let properties = [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, *domain as _, 0];
        let bits = (CL_DEVICE_PARTITION_AFFINITY_DOMAIN, wanted);
        like::require_bits(format_args!("the domain {wanted:#x}"), bits, "such sub-devices", CL_INVALID_VALUE)?;
        self.parts(places.iter().map(|&(cores, count)| (Some(cores), count)), &properties)
    }

    /// A sub-device for each count of compute units, on its cores.
    fn parts(
        self: &Arc<Self>,
        parts: impl ExactSizeIterator<Item = (Option<Cores>, usize)>,
        properties: &[cl_device_partition_property],
    ) -> Result<Vec<Arc<Self>>> {
        let (count, most) = (parts.len() as u64, like::answer(CL_DEVICE_PARTITION_MAX_SUB_DEVICES, u64::MAX));
        ensure!(
            count <= most,
            CL_INVALID_DEVICE_PARTITION_COUNT,
            "{count} sub-devices exceed CL_DEVICE_PARTITION_MAX_SUB_DEVICES, {most}{}",
            like::blame(CL_DEVICE_PARTITION_MAX_SUB_DEVICES, most)
        );
        let mut next = self.first_unit;
        let part = |(cores, count)| {
            next += count;
            Self::new(next - count..next, cores, Some(self.clone()), properties.to_vec())
        };
        Ok(parts.map(part).collect())
    }

    /// The ways in which it can be partitioned.
    pub fn partition_schemes(&self) -> Vec<cl_device_partition_property> {
        let all = &[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS, CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN];
        let own = match self.compute_units {
            1 => &[],
            _ if self.splits().is_empty() => &all[..2],
            _ => all,
        };
        let is_left = |&scheme: &_| like::answer(CL_DEVICE_PARTITION_PROPERTIES, like::partition_bit(scheme)) != 0;
        let left: Vec<_> = own.iter().copied().filter(is_left).collect();
        if left.is_empty() { vec![0] } else { left }
    }

    /// The domains that would split it into two or more.
    pub fn affinity_domains(&self) -> cl_device_affinity_domain {
        self.splits().iter().fold(0, |all, (domain, _)| all | domain | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE)
    }

    fn splits(&self) -> &[Split] {
        self.splits.get_or_init(|| splits(&self.allowed_cores(), self.compute_units, topology::split))
    }
}

fn splits(cores: &Cores, units: usize, groups: impl Fn(&Cores, Domain) -> Vec<Cores>) -> Vec<Split> {
    let all = DOMAINS.into_iter().map(|(name, domain)| (name, placement::deal(&groups(cores, domain), units)));
    all.filter(|(_, places)| places.len() > 1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The compute units of each part, for each domain, on a machine with 16 cores to a node, 4 to an L3 and 2 to an L2.
    fn parts(cores: std::ops::Range<usize>, units: usize) -> Vec<(cl_device_affinity_domain, Vec<usize>)> {
        let groups = |cores: &Cores, domain| {
            let size = match domain {
                Domain::Node => 16,
                Domain::Cache(3) => 4,
                Domain::Cache(2) => 2,
                Domain::Cache(_) => usize::MAX,
            };
            let cores: Vec<_> = cores.iter().collect();
            cores.chunk_by(|a, b| a / size == b / size).map(|group| group.iter().copied().collect()).collect()
        };
        let counts = |(domain, places): Split| (domain, places.iter().map(|place| place.1).collect());
        splits(&cores.collect(), units, groups).into_iter().map(counts).collect()
    }

    #[test]
    fn only_domains_that_divide_a_device_are_offered_and_the_outermost_is_first() {
        let [node, _, third, second, _] = DOMAINS.map(|(name, _)| name);
        assert_eq!(parts(0..32, 32), [(node, vec![16; 2]), (third, vec![4; 8]), (second, vec![2; 16])]);
        assert_eq!(parts(16..24, 8), [(third, vec![4; 2]), (second, vec![2; 4])]);
        assert_eq!(parts(14..20, 3), [(node, vec![1, 2]), (third, vec![1, 2]), (second, vec![1; 3])]);
        assert_eq!(parts(2..4, 2), []);
        assert_eq!(parts(0..32, 1), []);
    }
}
