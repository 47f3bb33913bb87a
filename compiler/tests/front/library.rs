//! Every overload of the built-in library can be called, and lowers to valid IR.

use davit_builtins::{Accesses, Image, Overload, Spaces, Ty};

fn written(ty: &Ty) -> String {
    match ty {
        Ty::Void => "void".into(),
        Ty::Value(elem, 1) => format!("{elem:?}").to_lowercase(),
        Ty::Value(elem, lanes) => format!("{elem:?}{lanes}").to_lowercase(),
        Ty::Atomic(elem) => format!("atomic_{elem:?}").to_lowercase(),
        Ty::Pointer { to, spaces: Spaces::Writable | Spaces::Any, .. } => format!("global {} *", written(to)),
        Ty::Pointer { to, spaces, .. } => format!("{} {} *", format!("{spaces:?}").to_lowercase(), written(to)),
        Ty::Image(image, accesses) => {
            let name = match image {
                Image::D1 => "1d",
                Image::D1Buffer => "1d_buffer",
                Image::D1Array => "1d_array",
                Image::D2 => "2d",
                Image::D2Array => "2d_array",
                Image::D2Depth => "2d_depth",
                Image::D2ArrayDepth => "2d_array_depth",
                Image::D3 => "3d",
            };
            format!("{} image{name}_t", if *accesses == Accesses::Writable { "write_only" } else { "read_only" })
        }
        Ty::Sampler => "sampler_t".into(),
        Ty::Event => "event_t".into(),
    }
}

fn caller(name: &str, index: usize, overload: &Overload) -> String {
    let parameters = overload.params.iter().enumerate();
    let (parameters, arguments): (Vec<_>, Vec<_>) =
        parameters.map(|(at, ty)| (format!("{} p{at}", written(ty)), format!("p{at}"))).unzip();
    let result = written(&overload.result);
    format!("{result} f{index}({}) {{ return {name}({}); }}\n", parameters.join(", "), arguments.join(", "))
}

#[test]
fn every_overload_lowers() {
    let mut count = 0;
    for name in davit_builtins::names().filter(|name| !name.starts_with("__davit_")) {
        let overloads = davit_builtins::overloads(name);
        let text: String = overloads.iter().enumerate().map(|(index, it)| caller(name, index, it)).collect();
        crate::compile(name, &text, "-cl-std=CL3.0");
        count += overloads.len();
    }
    assert!(count > 10_000);
}
