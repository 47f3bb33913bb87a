//! The tables of `docs/device.md` are what the device answers. With `UPDATE_DOCS=1`, this test rewrites them.

use std::fmt::Write;

use crate::prelude::*;

/// Constants, each with its name.
macro_rules! named {
    ($($name:ident)*) => { [$(($name, stringify!($name))),*] };
}

fn answer(name: cl_device_info) -> Answer {
    query!(clGetDeviceInfo(device(), name)).unwrap()
}

/// The names and versions of an array of `cl_name_version`.
fn versions(name: cl_device_info) -> Vec<(String, [u32; 3])> {
    let entry = |bytes: &[u8]| {
        let version: u32 = Answer(bytes[..4].to_vec()).one();
        let name = String::from_utf8_lossy(&bytes[4..]).trim_end_matches('\0').to_owned();
        (name, [version_major(version), version_minor(version), version_patch(version)])
    };
    answer(name).0.chunks(size_of::<cl_name_version>()).map(entry).collect()
}

fn languages() -> String {
    let listed = |name| {
        let numbers = versions(name).into_iter().map(|(_, [major, minor, _])| format!("{major}.{minor}"));
        numbers.collect::<Vec<_>>().join(", ")
    };
    let api = answer(CL_DEVICE_NUMERIC_VERSION).one();
    format!(
        "| what | versions |\n|---|---|\n| OpenCL | {}.{} |\n| OpenCL C | {} |\n| SPIR-V | {} |\n",
        version_major(api),
        version_minor(api),
        listed(CL_DEVICE_OPENCL_C_ALL_VERSIONS),
        listed(CL_DEVICE_ILS_WITH_VERSION)
    )
}

/// The extensions that only one system has, with its name in Rust and its own, and the last number of their version.
const OF_ONE_SYSTEM: [(&str, &str, &str, u32); 8] = [
    ("cl_APPLE_gl_sharing", "macos", "macOS", 0),
    ("cl_khr_d3d10_sharing", "windows", "Windows", 0),
    ("cl_khr_d3d11_sharing", "windows", "Windows", 0),
    ("cl_khr_dx9_media_sharing", "windows", "Windows", 0),
    ("cl_khr_egl_event", "linux", "Linux", 0),
    ("cl_khr_egl_image", "linux", "Linux", 0),
    ("cl_khr_external_semaphore", "linux", "Linux", 1),
    ("cl_khr_external_semaphore_opaque_fd", "linux", "Linux", 0),
];

fn extensions() -> String {
    let (mut table, mut special) = ("| extension | version |\n|---|---|\n".to_owned(), String::new());
    let mut claimed = versions(CL_DEVICE_EXTENSIONS_WITH_VERSION);
    for (name, system, title, patch) in OF_ONE_SYSTEM {
        let found: Vec<_> = claimed.extract_if(.., |it| it.0 == name).map(|it| it.1).collect();
        assert_eq!(found, Vec::from_iter((system == std::env::consts::OS).then_some([1, 0, patch])), "{name}");
        writeln!(special, "| `{name}` | 1.0.{patch}, only on {title} |").unwrap();
    }
    for (name, [major, minor, patch]) in claimed {
        writeln!(table, "| `{name}` | {major}.{minor}.{patch} |").unwrap();
    }
    table += &special;
    table
}

fn features() -> String {
    versions(CL_DEVICE_OPENCL_C_FEATURES).iter().map(|(name, _)| format!("- `{name}`\n")).collect()
}

fn formats() -> String {
    let orders = named!(CL_R CL_A CL_RG CL_RA CL_RGB CL_RGBA CL_BGRA CL_ARGB CL_ABGR CL_INTENSITY CL_LUMINANCE CL_DEPTH
        CL_sRGBA CL_sBGRA);
    let types = named!(CL_UNORM_INT8 CL_UNORM_INT16 CL_SNORM_INT8 CL_SNORM_INT16 CL_HALF_FLOAT CL_FLOAT CL_UNSIGNED_INT8
        CL_UNSIGNED_INT16 CL_UNSIGNED_INT32 CL_SIGNED_INT8 CL_SIGNED_INT16 CL_SIGNED_INT32 CL_UNORM_SHORT_565
        CL_UNORM_SHORT_555 CL_UNORM_INT_101010);
    let (cl, mut formats, mut count) = (Cl::new(), vec![[0u32; 2]; 1000], 0);
    must!(clGetSupportedImageFormats(
        cl.context,
        0,
        CL_MEM_OBJECT_IMAGE2D,
        1000,
        formats.as_mut_ptr().cast(),
        &mut count
    ));
    let name = |names: &[(u32, &str)], code| format!("`{}`", names.iter().find(|it| it.0 == code).unwrap().1);
    let mut rows: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    for same_order in formats[..count as usize].chunk_by(|a, b| a[0] == b[0]) {
        let order = name(&orders, same_order[0][0]);
        let its_types: Vec<_> = same_order.iter().map(|format| name(&types, format[1])).collect();
        match rows.iter_mut().find(|row| row.1 == its_types) {
            Some(row) => row.0.push(order),
            None => rows.push((vec![order], its_types)),
        }
    }
    let rows = rows.iter().map(|(orders, types)| format!("| {} | {} |\n", orders.join(", "), types.join(", ")));
    format!("| channel orders | channel types |\n|---|---|\n{}", rows.collect::<String>())
}

fn limits() -> String {
    let limits = named!(CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_MAX_NUM_SUB_GROUPS CL_DEVICE_LOCAL_MEM_SIZE
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE CL_DEVICE_MAX_PARAMETER_SIZE
        CL_DEVICE_PRINTF_BUFFER_SIZE CL_DEVICE_MEM_BASE_ADDR_ALIGN CL_DEVICE_MAX_CONSTANT_ARGS CL_DEVICE_MAX_SAMPLERS
        CL_DEVICE_MAX_READ_IMAGE_ARGS CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE2D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_WIDTH CL_DEVICE_IMAGE3D_MAX_HEIGHT
        CL_DEVICE_IMAGE3D_MAX_DEPTH CL_DEVICE_IMAGE_MAX_ARRAY_SIZE CL_DEVICE_MAX_PIPE_ARGS CL_DEVICE_PIPE_MAX_PACKET_SIZE
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS CL_DEVICE_MAX_ON_DEVICE_QUEUES CL_DEVICE_MAX_ON_DEVICE_EVENTS
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE);
    let mut table = "| query | answer |\n|---|--:|\n".to_owned();
    for (code, name) in limits {
        let value = answer(code).0.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        writeln!(table, "| `{name}` | {value} |").unwrap();
    }
    table
}

#[test]
fn the_page_on_the_device_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/device.md");
    let committed = std::fs::read_to_string(path).unwrap();
    let mut page = committed.clone();
    for (name, table) in [
        ("versions", languages()),
        ("extensions", extensions()),
        ("features", features()),
        ("formats", formats()),
        ("limits", limits()),
    ] {
        let (opening, closing) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
        page.replace_range(page.find(&opening).unwrap() + opening.len()..page.find(&closing).unwrap(), &table);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, page).unwrap();
    } else {
        assert!(page == committed, "docs/device.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
