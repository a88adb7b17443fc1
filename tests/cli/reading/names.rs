//! Names that add up over steps, compare between runs, and can be read.

use proftool_tests::{assert_contains, command, named, proftool, run};
use serde_json::json;

use super::{column, file, kernel, kineto, result, span};

#[test]
fn all_steps_are_one_region_and_keep_their_numbers() {
    let step = |number: u64| span("user_annotation", &format!("ProfilerStep#{number}"), 100 * number, 90);
    let trace = file(kineto((31..35).map(step)));
    let regions = &result("profile", &trace)["regions"];
    assert_eq!((column(regions, "name"), &regions[0]["calls"]), (json!(["ProfilerStep"]), &json!(4)));
    assert_eq!(column(&result("breakdown", &trace)["steps"], "step"), json!([31, 32, 33, 34]));
    let outputs = tempfile::tempdir().unwrap();
    let export = outputs.path().join("steps.json");
    proftool!("convert", trace.path(), "-o", export).success();
    assert_contains(&std::fs::read_to_string(export).unwrap(), &[r#""step":33"#]);
}

#[test]
fn runs_that_differ_in_addresses_are_the_same() {
    let run = |address| {
        let name = format!("<built-in method sort of list object at {address}>");
        file(kineto([span("python_function", &name, 10, 5000)]))
    };
    let [base, new] = ["0x55d0c0ffee00", "0x7ffe12"].map(run);
    let diff = proftool!("diff", base.path(), new.path(), "--fail-above", "1%", "--format", "json").json();
    assert!(!diff.to_string().contains("0x"), "{diff}");
}

#[test]
fn a_mangled_kernel_reads_as_cxxfilt_prints_it() {
    let trace = file(kineto(kernel("_ZN3ops7softmaxIdLi8EEEvPKT_l", 10, 5)));
    let name = "void ops::softmax<double, 8>(double const*, long)";
    assert_eq!(named(&result("profile", &trace)["regions"], name)["device_ns"], 5000);
}

#[test]
fn a_narrow_table_keeps_what_tells_kernels_apart() {
    let name = |functor| {
        format!(
            "void lib::detail::map_kernel<128, 4, lib::detail::Wrap<float, lib::{functor}<float> >, lib::Offsets<3, long> >(int, char**)"
        )
    };
    let trace =
        file(kineto([kernel(&name("GeluFunctor"), 10, 5), kernel(&name("TanhFunctor"), 30, 5)].concat()));
    let text = run(command(&["profile".as_ref(), trace.path().as_ref()]).env("COLUMNS", "90")).success();
    assert_contains(&text, &["map_kernel<…GeluFunctor…>", "map_kernel<…TanhFunctor…>"]);
}
