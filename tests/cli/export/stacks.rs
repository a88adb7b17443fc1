//! Folded stacks and flame graphs.

use std::fs;

use proftool_tests::{assert_contains, problem_kinds, proftool};

use super::{awkward_trace, convert};

#[test]
fn folded_stacks_have_one_line_for_each_path_with_time() {
    let folder = tempfile::tempdir().unwrap();
    let folded = convert(&awkward_trace(folder.path()), folder.path().join("out.folded"));
    let expected = "main 850\n\
        main;</title><script>alert('x')</script> &amp: 40\n\
        main;a:b 20\n\
        main;say \"hi\" \\n 10\n\
        main;two lines   30\n\
        main;核  [31m ;main 50\n";
    assert_eq!(fs::read_to_string(folded).unwrap(), expected);
}

#[test]
fn frames_are_as_wide_as_their_time_and_markup_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let svg =
        fs::read_to_string(convert(&awkward_trace(folder.path()), folder.path().join("out.svg"))).unwrap();
    assert_contains(
        &svg,
        &[
            r#"main (1.000 µs, 100.00%; exclusive 850 ns; calls: 1)</title><rect x="10.00" y="84" width="1180.00""#,
            r#"a;b (20 ns, 2.00%; exclusive 20 ns; calls: 1)</title><rect x="57.20" y="67" width="23.60""#,
            "&#60;/title&#62;&#60;script&#62;alert(&#39;x&#39;)&#60;/script&#62; &#38;amp; (40 ns",
        ],
    );
    assert!(!svg.contains("<script") && !svg.contains('\u{1b}'));
}

#[test]
fn an_empty_selection_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let trace = awkward_trace(folder.path());
    for output in ["a.svg", "a.pb.gz", "a.pftrace", "a.parquet"].map(|name| folder.path().join(name)) {
        let report = proftool!("convert", trace, "-o", output, "--start", "1s", "--format", "json").json();
        assert_eq!(problem_kinds(&report), ["empty_output"]);
    }
}
