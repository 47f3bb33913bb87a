//! Checks that the whole library hangs together, without compiling any of it.

use std::collections::BTreeSet;

use crate::{Body, Elem, Overload, Ty, constant, names, overloads};

fn every_overload() -> impl Iterator<Item = (&'static str, Overload)> {
    names().flat_map(|name| overloads(name).into_iter().map(move |it| (name, it)))
}

#[test]
fn a_name_finds_its_overloads_and_no_others() {
    let int = |lanes| Ty::Value(Elem::Int, lanes);
    let found = overloads("convert_int4_sat_rtp");
    assert_eq!(found.len(), 11);
    assert!(found.iter().all(|it| it.result == int(4)));
    assert!(overloads("max").iter().any(|it| it.params == [int(8), int(8)] && it.body == Body::Primitive("max_s")));
    assert!(overloads("ctz").iter().all(|it| it.since == 200));
    assert_eq!((overloads("convert_int5"), overloads("")), (vec![], vec![]));
}

#[test]
fn every_per_lane_overload_has_its_scalar() {
    let scalar = |ty: &Ty| if let Ty::Value(element, _) = *ty { Ty::Value(element, 1) } else { ty.clone() };
    for (name, overload) in every_overload().filter(|it| it.1.body == Body::PerLane) {
        let params: Vec<Ty> = overload.params.iter().map(scalar).collect();
        let found = overloads(name).into_iter().find(|it| it.params == params);
        assert_eq!(found.map(|it| it.result), Some(scalar(&overload.result)), "{name}{params:?}");
    }
}

#[test]
fn bodies_name_only_helpers_and_constants_that_exist() {
    let sources: String = every_overload().map(|(name, it)| it.source(name)).collect();
    let words: BTreeSet<&str> = sources.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for word in words {
        assert!(!word.starts_with("__davit_") || !overloads(word).is_empty(), "{word}");
        assert!(!word.starts_with(char::is_uppercase) || constant(word).is_some(), "{word}");
    }
}

#[test]
fn mathematical_constants_have_the_suffix_of_their_type() {
    let pi = ["M_PI", "M_PI_F", "M_PI_H"].map(|name| constant(name).and_then(|it| it.strip_prefix("3.14159265358979")));
    assert_eq!(pi, [Some("3238463"), Some("3238463f"), Some("3238463h")]);
    assert_eq!(constant("M_PI_2").and_then(|it| it.parse().ok()), Some(std::f64::consts::FRAC_PI_2));
    assert_eq!(constant("M_PI_3"), None);
}
