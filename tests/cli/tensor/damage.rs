//! Files that are cut short, corrupt or absurd.

use std::fs;

use proftool_tensor::{Cause, Options, Run, Tensor, Tolerance};
use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool, scratch_copy};

use super::answers::ending_with;
use super::{npy, save, with_shape, write};

#[test]
fn a_bad_file_is_an_error_that_names_it() {
    let scratch = tempfile::tempdir().unwrap();
    let safetensors = |index: &str| [&(index.len() as u64).to_le_bytes(), index.as_bytes()].concat();
    let mut flipped = fs::read(data("dumps/with_object_member.npz")).unwrap();
    flipped[300] ^= 1;
    let mut cut = fs::read(data("dumps/views.pt")).unwrap();
    cut.truncate(200);
    let cases = [
        (with_shape("(3,)"), "cut short"),
        (with_shape("(4294967296, 4294967296)"), "overflows"),
        (with_shape("(0, 99999999999999999999999)"), "overflows"),
        (with_shape("(-1,)"), "non-negative"),
        (with_shape("(1,), 'sha\\x70e': (4294967296, 4294967296)"), "overflows"),
        (with_shape("(1 + 1,)"), "unexpected"),
        (npy("{'shape': (), 'descr': 5}", &[]), "invalid npy header"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "claims 4294967295 bytes"),
        (b"\x93NUMPY\x09\x00\x00\x00".into(), "version 9.0"),
        (Vec::new(), "cut short"),
        (b"some text".into(), "not an npy"),
        (b"\x80\x02cos\nsystem\n.".into(), "never loaded"),
        (safetensors(r#"{"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}"#), "cut short"),
        (safetensors(r#"{"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 0]}}"#), "needs 8 bytes"),
        (cut, "zip archive"),
    ];
    for (bytes, cause) in cases {
        assert_contains(
            &proftool!("tensor", "stats", write(scratch.path(), "bad.npy", bytes)).error(),
            &["bad.npy", cause],
        );
    }
    assert_contains(
        &proftool!("tensor", "stats", write(scratch.path(), "bad.npz", flipped)).stderr,
        &["bad.npz", "x: the member does not match its checksum"],
    );
}

#[test]
fn headers_of_python_2_and_in_latin_1_are_read() {
    let scratch = tempfile::tempdir().unwrap();
    let mut latin = npy("{'descr': [(u'?', '<f4')], 'fortran_order': False, 'shape': (2L,)}", &[0; 8]);
    latin[26] = 0xe9;
    assert_eq!(
        proftool!("tensor", "stats", write(scratch.path(), "x.npy", latin), "--format=json").json()["tensors"]
            [0]["name"],
        "é"
    );
}

#[test]
fn a_folder_reports_a_bad_file_and_goes_on_but_is_not_called_clean() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    assert_contains(&proftool!("tensor", "stats", folder).error(), &["no tensors found"]);
    write(folder, "a.npy", with_shape("(3,)"));
    save(folder, "b", &[1f32]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder, folder.join("loop")).unwrap();
    let stats = proftool!("tensor", "stats", folder, "--format=json");
    assert_contains(&stats.stderr, &["a.npy: cut short"]);
    assert_eq!(stats.json()["tensors"].as_array().unwrap().len(), 1);
    assert_eq!(
        problem_kinds(&ending_with(2, proftool!("tensor", "check", folder, "--format=json"))),
        ["unreadable_tensor"]
    );
    assert_eq!(ending_with(2, proftool!("tensor", "diff", folder, folder, "--format=json"))["compared"], 1);
    save(folder, "c", &[f32::NAN]);
    assert_eq!(
        ending_with(1, proftool!("tensor", "check", folder, "--format=json"))["first_nan"]["name"],
        "c.npy"
    );
}

#[test]
fn a_text_file_that_is_cut_is_named_in_a_problem() {
    let folder = data("dumps/stored-0.1");
    for (file, kept) in [
        ("execution_order/ms_execution_order_graph_0.csv", 2),
        ("graphs/ms_output_trace_code_graph_0.ir", 7),
        ("Net/0/0/statistic.csv", 2),
        ("Net/0/0/mapping.csv", 0),
    ] {
        let copy = scratch_copy(&folder);
        edit(&copy.path().join("rank_0").join(file), |bytes| {
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            bytes.truncate(lines.take(kept).map(<[u8]>::len).sum::<usize>() + 5);
        });
        assert_contains(&proftool!("tensor", "stats", copy.path()).stderr, &["warning: ", file]);
    }
}

#[test]
fn a_file_that_shrinks_or_vanishes_after_it_is_opened_is_an_error() {
    let scratch = tempfile::tempdir().unwrap();
    let open = |order| {
        let header = format!("{{'descr': '|u1', 'fortran_order': {order}, 'shape': (1100, 1000)}}");
        let values: Vec<u8> = match order {
            "True" => (0..1000).flat_map(|_| (0..1100).map(|row| row as u8)).collect(),
            _ => (0..1100).flat_map(|row| [row as u8; 1000]).collect(),
        };
        Tensor::open(write(scratch.path(), order, npy(&header, &values)), &Options::default()).unwrap()
    };
    let (by_rows, by_columns) = (open("False"), open("True"));
    let compare = || by_columns.compare(&by_rows, Tolerance::default());
    assert_eq!(compare().unwrap().unwrap().worst, None);
    let path = scratch.path().join("True");
    edit(&path, |bytes| bytes.truncate(5000));
    assert_contains(&compare().unwrap_err().to_string(), &["True: ", "shrank"]);
    assert_contains(&by_columns.stats().unwrap_err().to_string(), &["True: ", "shrank"]);
    fs::remove_file(&path).unwrap();
    assert_eq!(compare().unwrap_err().path, path);
}

#[cfg(target_os = "linux")]
#[test]
fn odd_paths_are_read_and_links_in_a_circle_are_named() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = tempfile::tempdir().unwrap();
    let odd = |name: &[u8]| std::ffi::OsStr::from_bytes(name).to_owned();
    let folder = scratch.path().join(odd(b"my run \xff"));
    fs::rename(save(&folder, "x", &[f32::NAN]), folder.join(odd(b"caf\xe9 1.npy"))).unwrap();
    std::os::unix::fs::symlink("self.npy", folder.join("self.npy")).unwrap();
    let result = ending_with(1, proftool!("tensor", "check", folder, "--format=json"));
    assert_eq!(result["first_nan"]["name"], "caf\u{fffd} 1.npy");
    assert_contains(&result["problems"].to_string(), &["self.npy", "symbolic links"]);
    assert_contains(&proftool!("tensor", "check", folder.join("self.npy")).error(), &["symbolic links"]);
    assert_contains(&proftool!("tensor", "check", "/dev/null").error(), &["not a regular file"]);
}

#[test]
fn what_is_no_dump_has_a_cause_of_its_own() {
    let cause = |path| Run::open(data(path), &Options::default()).unwrap_err().cause;
    assert!(matches!(cause("stacks/builder_variety.pb"), Cause::UnknownFormat));
    assert!(matches!(cause("stacks"), Cause::NoTensors));
}
