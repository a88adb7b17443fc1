//! Cut and corrupted files give a result or an error, and never a panic.

use std::fs;
use std::path::{Path, PathBuf};

use proftool_parsers::ascend::{aicpu, hccl, job};

use super::{folder, record, write};

const ROUNDS: usize = 40;

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Damages each file in turn. An error must name a place in the folder, and most damage is survived.
fn survives<T, E: ToString>(folder: &Path, read: impl Fn() -> Result<T, E>) {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut results = 0;
    for path in files(folder) {
        let whole = fs::read(&path).unwrap();
        for round in 0..ROUNDS {
            let (mut bytes, at) = (whole.clone(), below(whole.len()));
            match round % 4 {
                0 => bytes.truncate(at),
                1 => bytes[at] = below(256) as u8,
                2 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                _ => drop(bytes.splice(at..at, *b"9999999999")),
            }
            write(&path, bytes);
            match read().map_err(|error| error.to_string()) {
                Ok(_) => results += 1,
                Err(message) => assert!(message.contains(folder.to_str().unwrap()), "{message}"),
            }
        }
        write(&path, whole);
    }
    assert!(results > ROUNDS / 4, "{results}");
}

pub(super) fn opens_or_names_the_place(folder: &Path) {
    survives(folder, || proftool_parsers::open(&[folder], &Default::default(), &|_, _| {}));
}

#[test]
fn a_text_log() {
    let log = super::aicpu::text_task("A", 1).repeat(3).replace("25", "").replace(" 1,", ",");
    let (input, out) = (folder(&[("DATA_PREPROCESS.AICPU.0.slice_0", log.as_bytes())]), folder(&[]));
    survives(input.path(), || {
        aicpu::write_table(input.path(), out.path().join("table"), &Default::default())
    });
}

#[test]
fn a_job() {
    let (input, out) = (super::job::job(), folder(&[]));
    let task = record(256, &[(0, b"ZZ"), (8, &[1]), (16, &[42]), (144, b"Cast")]);
    write(&input.path().join("Framework.task_desc_info.4.slice_0"), task);
    write(&input.path().join("Framework.tensor_data_info.4.slice_0"), record(256, &[(0, b"ZZ"), (24, &[2])]));
    write(&input.path().join("Framework.hash_dic.4.slice_0"), "42:Default/Cast-op4\n");
    let graph = "op_name:Default/Mul-op1 op_type:Mul input_id:0 input_data_type:40 input_shape:\"1\"\n";
    write(&input.path().join("Framework.vm.graph_desc_info.4.slice_0"), graph);
    survives(input.path(), || job::write_tables(input.path(), out.path(), &Default::default()));
    opens_or_names_the_place(input.path());
}

#[test]
fn hccl_traces() {
    let input = super::hccl::job(&[("a_1/iter1.trace", super::hccl::rdma(100))]);
    survives(input.path(), || {
        hccl::write_table(input.path().join("hccl_info"), input.path(), &hccl::Options::new(0))
    });
    opens_or_names_the_place(input.path());
}
