//! Profiles of the form `key = value`.

use ini::Ini;

use super::Profile;
use crate::cl::*;

const LIMITS: [(&str, cl_device_info); 5] = [
    ("group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE),
    ("local_memory", CL_DEVICE_LOCAL_MEM_SIZE),
    ("constant_buffer", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
    ("allocation", CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    ("global_memory", CL_DEVICE_GLOBAL_MEM_SIZE),
];

pub fn read(text: &str, profile: &mut Profile) -> Result<(), String> {
    // The library keeps no line numbers, so it is given a line at a time.
    for (number, line) in (1..).zip(text.lines()) {
        read_line(line.trim(), profile).map_err(|problem| format!("line {number}: {problem}"))?;
    }
    profile.item_sizes = [profile.stated(CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap_or(u64::MAX); 3];
    Ok(())
}

fn read_line(line: &str, profile: &mut Profile) -> Result<(), String> {
    let parsed = Ini::load_from_str_noescape(line);
    let parsed = parsed.map_err(|_| "it is not of the form `key = value`, nor the output of `clinfo --raw`")?;
    for (key, value) in parsed.iter().flat_map(|(_, section)| section.iter()) {
        // A comment needs no space before it.
        let value = value.split('#').next().unwrap_or_default().trim();
        set(&key.trim_matches(['"', '\'']).to_lowercase(), value, profile)?;
    }
    Ok(())
}

fn set(key: &str, value: &str, profile: &mut Profile) -> Result<(), String> {
    if key == "fp64" {
        profile.gpu.has_doubles = match value.to_lowercase().as_str() {
            "yes" | "true" => true,
            "no" | "false" => false,
            _ => return Err(format!("fp64 is {value:?}, but must be yes or no")),
        };
        return Ok(());
    }
    let Some(&(_, query)) = LIMITS.iter().find(|(known, _)| *known == key) else {
        return Err(format!("{key:?} is none of {} and fp64", LIMITS.map(|(key, _)| key).join(", ")));
    };
    let limit =
        amount(value).ok_or_else(|| format!("{key} is {value:?}, but must be above 0, with K, M or G if need be"))?;
    profile.answers.insert(query, limit);
    Ok(())
}

fn amount(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|it: char| it.is_alphabetic()).unwrap_or(text.len()));
    let shift = match unit.to_lowercase().as_str() {
        "" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    digits.trim().parse::<u64>().ok()?.checked_mul(1 << shift).filter(|&amount| amount > 0)
}
