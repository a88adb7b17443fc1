//! Small files that would take a great deal of memory or time.

use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use proftool_tests::{Run, assert_contains, binary, run};
use zip::write::SimpleFileOptions;

use super::{npy, save, with_shape, write};

/// `tensor stats` in 400 MB of memory and 30 seconds of processor time.
fn capped(path: &Path) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -d 400000 && ulimit -t 30 && exec \"$@\"", "sh"]).arg(binary());
    run(shell.args(["tensor", "stats", "--threads=2"]).arg(path))
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A `.pt` file whose storage `0` is one float32.
fn pt(opcodes: &[&[u8]]) -> Vec<u8> {
    zip(&[("x/data.pkl", &opcodes.concat()), ("x/data/0", &[0; 4])])
}

#[track_caller]
fn assert_refused(cases: impl IntoIterator<Item = (Vec<u8>, &'static str)>) {
    let scratch = tempfile::tempdir().unwrap();
    for (bytes, cause) in cases {
        assert_contains(&capped(&write(scratch.path(), "absurd", bytes)).error(), &["absurd: ", cause]);
    }
}

#[test]
fn headers_past_a_limit_are_refused() {
    let with_type =
        |descr: String| npy(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ()}}"), &[]);
    let mut inflated = zip(&[("a.npy", &with_shape("(1000000000,)"))]);
    let directory = inflated.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    inflated[directory + 24..directory + 28].copy_from_slice(&4_000_001_000u32.to_le_bytes());
    assert_refused([
        (with_shape(&format!("(2,){}", " ".repeat(1 << 18))), "the limit is 262144"),
        (with_shape(&"(".repeat(50_000)), "nest more than 10"),
        (with_shape(&"(')',".repeat(50_000)), "nest more than 10"),
        (with_shape(&format!("(((((((({}))))))))", "(),".repeat(50_000))), "too long"),
        (with_type(format!("[('a', '<f4', ({}))]", "1,".repeat(100_000))), "more than 64 axes"),
        (with_type(format!("[('{}', '<f4')]", "a".repeat(2000))), "longer than 1024"),
        (inflated, "claims 4000001000 bytes"),
        ([&(1u64 << 40).to_le_bytes()[..], b"{\"a\": 1}"].concat(), "the limit is 100000000"),
    ]);
}

#[test]
fn pickles_past_a_limit_are_refused() {
    // A view of 2^30 elements with a stride of 0.
    let view = b"ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nFloatStorage\n\x8c\x010tQK\0J\0\0\0\x40\x85K\0\x85tR.";
    let long_key = [&b"X\xe8\x03\0\0"[..], &[b'k'; 1000], b"q\0]q\x01}("].concat();
    assert_refused([
        (pt(&[view]), "the limit is 1032 times"),
        (pt(&[b"]", &[0x85; 100_000], b"."]), "too deep"),
        (pt(&[b"]q\0h\0a."]), "holds itself"),
        (pt(&[b"]", &b"q\0h\0\x86".repeat(30), b"."]), "too many"),
        (pt(&[&long_key, &b"h\0h\x01".repeat(500_000), b"u."]), "too many"),
        (pt(&[&vec![b'N'; 5 << 20], b"."]), "limit of 4194304 opcodes"),
        (pt(&[&vec![b'N'; 17 << 20]]), "the limit is 16777216"),
    ]);
}

#[test]
fn json_that_nests_too_deeply_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    write(scratch.path(), "dump.json", format!("{{\"data\": {{\"op\": {}", "[".repeat(1_000_000)));
    assert_contains(&capped(scratch.path()).error(), &["dump.json", "recursion limit"]);
}

#[test]
fn a_graph_may_be_of_any_depth_and_mostly_blank() {
    let scratch = tempfile::tempdir().unwrap();
    let chain = (1..50_000).map(|node| format!("\t%{node}(x) = Load(%{}, (\n", node - 1)).collect::<String>();
    let last = "%0(x) = Neg(%49999)\n# Fullname with scope: (Default/Neg-op0)\n# In file net.py:7/-x/\n";
    let text = [chain, "\n".repeat(500_000), last.into()].concat();
    write(scratch.path(), "rank_0/graphs/ms_output_trace_code_graph_0.ir", text);
    for side in ["input", "output"] {
        save(scratch.path(), &format!("rank_0/Net/0/0/Neg.Neg-op0.0.0.1.{side}.0.DefaultFormat"), &[0f32]);
    }
    assert_contains(&capped(scratch.path()).success(), &["net.py:7"]);
}
