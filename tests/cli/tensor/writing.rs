//! `dump_to_file`.

use std::fs;
use std::path::Path;
use std::process::Command;

use proftool_tensor::{
    Config, Dtype, DumpError, Dumper, Options, SavedData, Tensor, TensorView, dump_to_file,
};
use proftool_tests::{named, proftool, run};

use super::save;

fn names(folder: &Path) -> Vec<String> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn the_data_starts_at_byte_128() {
    let scratch = tempfile::tempdir().unwrap();
    let values: Vec<i32> = (1..=1000).collect();
    let path = dump_to_file(scratch.path().join("table"), TensorView::new(&values, &[10, 100])).unwrap();
    assert_eq!(names(scratch.path()), ["table.npy"]);
    assert_eq!(
        fs::read(path).unwrap()[128..],
        values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>()
    );
}

/// Set when a test runs itself again, for a working folder or a limit of its own.
const INSIDE: &str = "PROFTOOL_TEST_IN_SCRATCH";

#[test]
fn relative_names_make_folders_but_never_go_up() {
    if std::env::var_os(INSIDE).is_some() {
        let tensor = TensorView::new(&[7i32], &[1]);
        for name in ["../../name", "a/../name", "a\\..\\name", "a/.."] {
            assert!(matches!(dump_to_file(name, tensor), Err(DumpError::ParentFolder(_))), "{name}");
        }
        for name in ["./tmp/name", "a..b/..c", "bare", "back\\slash"] {
            dump_to_file(name, tensor).unwrap();
        }
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let inner = scratch.path().join("one/two");
    fs::create_dir_all(&inner).unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    run(again.arg("relative_names_make_folders_but_never_go_up").env(INSIDE, "1").current_dir(&inner))
        .success();
    for file in ["tmp/name.npy", "a..b/..c.npy", "bare.npy", "back/slash.npy"] {
        assert_eq!(fs::read(inner.join(file)).unwrap()[128..], 7i32.to_ne_bytes());
    }
    assert_eq!((names(scratch.path()), names(&inner).len()), (vec!["one".to_owned()], 4));
}

#[test]
fn a_refused_tensor_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let dump = |name: &str, values: &[u8], shape: &[usize]| {
        dump_to_file(scratch.path().join(name), TensorView::new(values, shape))
    };
    assert!(matches!(dump("new/x", &[1, 2, 3], &[2, 2]), Err(DumpError::LengthMismatch { length: 3, .. })));
    assert!(matches!(dump("new/x", &[], &[1 << 31, 1 << 31, 4]), Err(DumpError::LengthMismatch { .. })));
    assert!(matches!(dump("new/x", &[], &[0]), Err(DumpError::Empty)));
    assert!(matches!(dump("new/x", &[1], &[1; 65]), Err(DumpError::TooManyAxes(65))));
    assert!(matches!(dump("new/", &[1], &[1]), Err(DumpError::InvalidName(_))));
    assert_eq!(names(scratch.path()), [""; 0]);

    fs::create_dir(scratch.path().join("taken.npy")).unwrap();
    assert!(matches!(dump("taken", &[1], &[1]), Err(DumpError::Io { .. })));
    assert_eq!(names(scratch.path()), ["taken.npy"]);
}

#[cfg(unix)]
#[test]
fn files_are_private_and_replaced_whole() {
    use std::io::Read;
    use std::os::unix::fs::PermissionsExt;
    let scratch = tempfile::tempdir().unwrap();
    let mut reader = fs::File::open(save(scratch.path(), "a/b/x", &[1u8, 2])).unwrap();
    let path = save(scratch.path(), "a/b/x", &[3u8]);
    let modes = path.ancestors().take(3).map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o400, 0o700, 0o700]);
    let mut earlier = Vec::new();
    reader.read_to_end(&mut earlier).unwrap();
    assert_eq!((&earlier[128..], &fs::read(path).unwrap()[128..]), (&[1, 2][..], &[3][..]));
}

#[test]
fn a_long_name_goes_through_the_mapping() {
    let scratch = tempfile::tempdir().unwrap();
    let (longest, too_long) = ("a".repeat(251), "a,".repeat(125) + "zz");
    assert!(save(scratch.path(), &longest, &[1u8]).ends_with(format!("{longest}.npy")));
    save(scratch.path(), &too_long, &[1u8]);
    let path = save(scratch.path(), &too_long, &[2u8]);
    let number: u64 = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
    assert_eq!(
        fs::read_to_string(scratch.path().join("mapping.csv")).unwrap(),
        format!("{number}.npy,{too_long}.npy\n")
    );
    let stats = proftool!("tensor", "stats", scratch.path(), "--format=json").json();
    assert_eq!(named(&stats["tensors"], &format!("{too_long}.npy"))["max"], 2.0);
}

#[test]
fn bfloat16_has_mindspores_type() {
    let scratch = tempfile::tempdir().unwrap();
    let path = dump_to_file(
        scratch.path().join("x"),
        TensorView::from_bytes(&0x4049u16.to_ne_bytes(), &[], Dtype::BFloat16),
    )
    .unwrap();
    assert!(String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("'descr': '<E2'"));
    assert_eq!(Tensor::open(path, &Options::default()).unwrap().stats().unwrap().max, Some(3.140625));
}

/// A limit on the size of files stands in for the disk.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_no_part_of_a_file_or_of_a_row() {
    if std::env::var_os(INSIDE).is_some() {
        let large = TensorView::new(&[1u8; 10_000], &[10_000]);
        for name in ["kept".into(), "new".into(), "long".repeat(100)] {
            assert!(matches!(dump_to_file(Path::new("files").join(name), large), Err(DumpError::Io { .. })));
        }
        let mut config = Config::new("rows");
        config.saved_data = SavedData::Statistic;
        let mut dumper = Dumper::new(config).unwrap();
        let error = (0..1000).find_map(|_| dumper.record("Neg", &[], &[large]).err()).unwrap();
        return assert!(error.to_string().contains("statistic.csv"));
    }
    let scratch = tempfile::tempdir().unwrap();
    let kept = save(scratch.path(), "files/kept", &[7u8]);
    let mut again = Command::new("sh");
    again
        .args(["-c", "trap '' XFSZ && ulimit -f 4 && exec \"$@\"", "sh"])
        .arg(std::env::current_exe().unwrap());
    run(again.arg("a_full_disk_leaves_no_part").env(INSIDE, "1").current_dir(&scratch)).success();
    assert_eq!(names(&scratch.path().join("files")), ["kept.npy"]);
    assert_eq!(fs::read(kept).unwrap()[128..], [7]);
    let rows = fs::read_to_string(scratch.path().join("rows/rank_0/Net/0/0/statistic.csv")).unwrap();
    assert!(rows.lines().count() > 5 && rows.ends_with(",10000,0,0,0,0\n"), "{rows}");
}
