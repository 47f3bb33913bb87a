//! Every overload of every built-in function can be called, has the type that the table says, and lowers to valid IR.

use davit_builtins::{Accesses, Image, Overload, Spaces, Ty, names, overloads};
use davit_compiler::{Options, Source, Stage, compile};
use davit_ir::{Level, verify};

fn spelling(ty: &Ty) -> String {
    match ty {
        Ty::Void => "void".into(),
        Ty::Value(element, 1) => format!("{element:?}").to_lowercase(),
        Ty::Value(element, lanes) => format!("{element:?}{lanes}").to_lowercase(),
        Ty::Atomic(element) => format!("atomic_{element:?}").to_lowercase(),
        Ty::Pointer { to, spaces: Spaces::Writable | Spaces::Any, .. } => format!("{} *", spelling(to)),
        Ty::Pointer { to, spaces, .. } => format!("{spaces:?} {} *", spelling(to)).to_lowercase(),
        Ty::Sampler => "sampler_t".into(),
        Ty::Event => "event_t".into(),
        Ty::Image(image, accesses) => {
            let access = if *accesses == Accesses::Writable { "write_only" } else { "read_only" };
            let shape = match image {
                Image::D1 => "1d",
                Image::D1Buffer => "1d_buffer",
                Image::D1Array => "1d_array",
                Image::D2 => "2d",
                Image::D2Array => "2d_array",
                Image::D2Depth => "2d_depth",
                Image::D2ArrayDepth => "2d_array_depth",
                Image::D3 => "3d",
                Image::D2Msaa => "2d_msaa",
                Image::D2ArrayMsaa => "2d_array_msaa",
                Image::D2MsaaDepth => "2d_msaa_depth",
                Image::D2ArrayMsaaDepth => "2d_array_msaa_depth",
            };
            format!("{access} image{shape}_t")
        }
    }
}

/// A function that passes its parameters on to the overload.
fn caller(name: &str, number: usize, overload: &Overload) -> String {
    let params: Vec<_> = overload.params.iter().enumerate().map(|(i, ty)| format!("{} p{i}", spelling(ty))).collect();
    let arguments: Vec<_> = (0..params.len()).map(|i| format!("p{i}")).collect();
    let (result, call) = (spelling(&overload.result), format!("{name}({})", arguments.join(", ")));
    let body = match overload.result {
        Ty::Void => format!("{call};"),
        _ => format!("_Static_assert(sizeof({call}) == sizeof({result}), \"\"); return {call};"),
    };
    format!("{result} call_{name}_{number}({}) {{ {body} }}\n", params.join(", "))
}

#[test]
fn every_overload_compiles() {
    let options = Options::parse(b"-cl-std=CL3.0", Stage::Compile).unwrap();
    let public: Vec<_> = names().filter(|name| !name.starts_with("__davit_")).collect();
    for some in public.chunks(20) {
        let mut text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
        for name in some {
            text.extend(overloads(name).iter().enumerate().map(|(number, it)| caller(name, number, it)));
        }
        let built = compile(Source { name: "calls.cl", text: text.as_bytes() }, &[], &options);
        let program = built.program.unwrap_or_else(|| panic!("{}", built.log));
        let mut warnings = built.log.lines().filter(|line| line.contains("warning: "));
        assert!(warnings.all(|line| line.contains("for 64 bits start with 'atom_'")), "{}", built.log);
        assert_eq!(verify(program.module(), Level::Source), Ok(()), "among {some:?}");
    }
}
