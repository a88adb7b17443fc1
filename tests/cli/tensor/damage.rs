//! Files that are cut short, corrupt or absurd.

use std::fs;
use std::path::Path;

use proftool_tensor::{Options, Run, Tolerance};
use proftool_tests::{assert_contains, data, problem_kinds, proftool};

use super::answers::ending_with;
use super::layouts::{old_graph_dump, probe_dump};
use super::{save, write};

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn with_shape(shape: &str) -> Vec<u8> {
    npy(&format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"), &[0; 8])
}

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
        (with_shape(&"(".repeat(5000)), "nest"),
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
    let mut latin = npy("{'descr': [('?', '<f4')], 'fortran_order': False, 'shape': (2L,)}", &[0; 8]);
    latin[23] = 0xe9;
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

/// Cuts and corrupts `file` many ways, reading `root` each time. Some must be noticed, and none may panic.
fn mutate(root: &Path, file: &Path, repair: fn(&mut [u8])) {
    let original = fs::read(file).unwrap();
    let mut state = original.len() as u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let read = || {
        let run = Run::open(root, &Options::default()).ok()?;
        if let Some((tensor, stats)) =
            run.only_tensor().and_then(|tensor| Some((tensor, tensor.stats().ok()?)))
        {
            tensor.histogram(&stats, 16, 1000).ok()?;
        }
        Some((
            run.survey(&|_, _| {}).ok()?,
            run.diff(&run, Tolerance::default(), &|_, _| {}).ok()?.has_fault(),
        ))
    };
    let (sound, mut noticed) = (read(), 0);
    for round in 0..120 {
        let mut bytes = original.clone();
        match round % 4 {
            0 => bytes.truncate(random(original.len())),
            1 => bytes[random(original.len())] = b"09(),-\"/\n"[random(9)],
            _ => (0..round % 3 + 1).for_each(|_| bytes[random(original.len())] = random(256) as u8),
        }
        repair(&mut bytes);
        fs::write(file, bytes).unwrap();
        let result = read();
        assert!(result.as_ref().is_none_or(|(_, has_fault)| !has_fault), "a run differs from itself");
        noticed += usize::from(result != sound);
    }
    assert!(sound.is_some() && noticed > 20, "{}: {noticed}", file.display());
    fs::write(file, original).unwrap();
}

/// Makes the checksum of the first member right again, so that damage reaches the pickle's reader.
fn repair_checksum(bytes: &mut [u8]) {
    let start = 30 + "views/data.pkl".len();
    let find = |signature: &[u8]| {
        bytes[4.min(bytes.len())..].windows(4).position(|window| window == signature).map(|at| at + 4)
    };
    if let Some((end, directory)) = find(b"PK\x03\x04")
        .zip(find(b"PK\x01\x02"))
        .filter(|&(end, directory)| start < end && directory + 20 < bytes.len())
    {
        let mut crc = flate2::Crc::new();
        crc.update(&bytes[start..end]);
        bytes[directory + 16..directory + 20].copy_from_slice(&crc.sum().to_le_bytes());
    }
}

#[test]
fn no_damage_to_a_tensor_file_panics() {
    let scratch = tempfile::tempdir().unwrap();
    for name in [
        "structured.npy",
        "order_fortran.npy",
        "float64_square_overflows.npy",
        "longdouble_x86.npy",
        "compressed.npz",
        "mixed.safetensors",
        "views.pt",
    ] {
        let file = write(scratch.path(), name, fs::read(data("dumps").join(name)).unwrap());
        mutate(&file, &file, if name == "views.pt" { repair_checksum } else { |_| {} });
    }
}

#[test]
fn no_damage_to_a_dumps_text_panics() {
    let scratch = tempfile::tempdir().unwrap();
    let (graph, probe) = (scratch.path().join("graph"), scratch.path().join("probe"));
    old_graph_dump(&graph, 1, 1.0, &[("Neg", -1.0), ("Abs", 1.0)]);
    probe_dump(&probe, "wrap", "2");
    save(&graph, "rank_0/Net/0/0/77", &[1u8]);
    write(&graph, "rank_0/Net/0/0/mapping.csv", "77.npy,Abs.Abs-op2.0.0.99.input.0.DefaultFormat.npy\n");
    write(
        &graph,
        "rank_0/Net/0/0/statistic.csv",
        "Op Type,Op Name,IO,Slot,Shape,Max Value\nNeg,Neg-op1,input,0,\"(1,)\",1\n",
    );
    for file in [
        "execution_order/ms_execution_order_graph_0.csv",
        "graphs/ms_output_trace_code_graph_0.ir",
        "Net/0/0/mapping.csv",
        "Net/0/0/statistic.csv",
    ] {
        mutate(&graph, &graph.join("rank_0").join(file), |_| {});
    }
    for file in ["dump.json", "stack.json", "construct.json"] {
        mutate(&probe, &probe.join("step7/proc1").join(file), |_| {});
    }
}
