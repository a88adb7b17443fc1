//! A dataset gives back what was put in, or says why not.

use std::fs;
use std::path::Path;

use proftool_export::Options;
use proftool_trace::{
    CollectiveKind, LocationKind, ProblemKind, RegionKind, ReportedTimes, Shard, Source, Step, Transfer,
};

use crate::script::{Act, Script, jumble, listing, random};

fn open(path: &Path) -> Result<Box<dyn Source>, proftool_parsers::Error> {
    proftool_parsers::open(&[path], &Default::default(), &|_, _| {})
}

fn shard(index: u32, count: u32) -> Options {
    let mut options = Options::default();
    options.selection.shard = Shard::new(index, count);
    options
}

fn full_script(events: usize) -> Script {
    let mut script = Script::new()
        .with(0, LocationKind::Thread, jumble(1, 300))
        .with(0, LocationKind::Stream, Vec::new())
        .with(1, LocationKind::Thread, jumble(2, events))
        .with(1, LocationKind::Derived, jumble(3, 300))
        .with(1, LocationKind::Meter, vec![(5, Act::Reading(1.0))]);
    let definitions = &mut script.definitions;
    (definitions.creator, definitions.origin_epoch_ns) = (Some("a test".into()), Some(1 << 60));
    definitions.steps.push(Step { number: 3, rank: Some(1), span: -4..=9000 });
    definitions.stages.insert(1, 2);
    let (mut transfer, mut times) = (Transfer::default(), ReportedTimes::default());
    (transfer.from, transfer.to, transfer.transport, transfer.step) = (1, 2, "RDMA".into(), Some(3));
    (transfer.messages, transfer.bytes, transfer.time_ns) = (4, 5, 6);
    (times.rank, times.compute_ns, times.communication_ns, times.overlap_ns, times.idle_ns) = (1, 2, 3, 4, 5);
    definitions.transfers.push(transfer);
    definitions.reported_times.push(times);
    definitions.problems.add(ProblemKind::grave("lost", "a rank is lost", "find it"), || "rank 2".into());
    script
}

fn definitions_of(source: &dyn Source) -> String {
    let all = source.definitions();
    let names = (all.regions(), all.counters(), all.groups(), &all.creator, all.has_peer_ranks);
    format!(
        "{:#?}",
        (
            names,
            all.origin_epoch_ns,
            &all.steps,
            &all.stages,
            &all.transfers,
            &all.reported_times,
            &all.problems
        )
    )
}

#[track_caller]
fn assert_holds(path: &Path, script: &Script) {
    let dataset = open(path).unwrap();
    assert_eq!(definitions_of(&*dataset), definitions_of(script));
    let (actual, expected) = (listing(&*dataset).unwrap(), listing(script).unwrap());
    assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None);
    assert_eq!(actual.len(), expected.len());
}

#[test]
fn every_event_comes_back_in_order_across_windows_and_row_groups() {
    let (folder, script) = (tempfile::tempdir().unwrap(), full_script(330_000));
    let path = folder.path().join("all.parquet");
    assert!(script.write(&path, &Options::default()).calls > 1 << 17);
    assert_holds(&path, &script);
}

#[test]
fn every_table_of_a_stored_version_1_is_read() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/datasets/version-1-all-tables.parquet");
    assert_holds(&path, &full_script(300));
}

#[test]
fn any_number_of_shards_gives_the_same_trace() {
    let (folder, script) = (tempfile::tempdir().unwrap(), full_script(500));
    for count in [1, 2, 7] {
        let path = folder.path().join(format!("{count}.parquet"));
        (0..count).rev().for_each(|index| _ = script.write(&path, &shard(index, count)));
        assert_holds(&path, &script);
    }
}

#[test]
fn shards_that_read_their_own_files_are_put_on_one_clock() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ranks.parquet");
    let call = |name, start| vec![(start, Act::Enter(name)), (start + 5, Act::Leave(name))];
    for (index, rank, name, origin) in [(0, 1, "late", 1030), (1, 0, "early", 1000)] {
        let mut script = Script::new().with(rank, LocationKind::Thread, call(name, 0));
        (script.definitions.holds_one_shard, script.definitions.origin_epoch_ns) = (true, Some(origin));
        script.write(&path, &shard(index, 2));
    }
    let whole = Script::new().with(0, LocationKind::Thread, call("early", 0)).with(
        1,
        LocationKind::Thread,
        call("late", 30),
    );
    let dataset = open(&path).unwrap();
    assert_eq!(listing(&*dataset).unwrap(), listing(&whole).unwrap());
    assert_eq!(dataset.definitions().groups(), whole.definitions.groups());
}

#[test]
fn damage_to_any_file_is_an_error_that_names_it() {
    let (folder, script) = (tempfile::tempdir().unwrap(), full_script(300));
    let path = folder.path().join("damaged.parquet");
    script.write(&path, &Options::default());
    let tables = path.read_dir().unwrap().flatten();
    let mut files: Vec<_> =
        tables.flat_map(|table| table.path().read_dir().unwrap().flatten()).map(|file| file.path()).collect();
    files.sort();
    let mut below = random(9);
    let read = || -> Result<_, Box<dyn std::error::Error>> { Ok(listing(&*open(&path)?)?) };
    let whole = read().unwrap();
    for round in 0..240 {
        let file = &files[if round % 2 == 0 { 0 } else { 1 + below(files.len() - 1) }];
        let original = fs::read(file).unwrap();
        let (mut bytes, at) = (original.clone(), below(original.len()));
        match below(4) {
            0 => bytes.truncate(at),
            1 => bytes[at..].iter_mut().take(512).for_each(|byte| *byte = 0),
            _ => bytes[at] ^= 1 << below(8),
        }
        fs::write(file, bytes).unwrap();
        match read() {
            Err(error) => assert!(error.to_string().contains(&*file.to_string_lossy()), "{round}: {error}"),
            // No trace needs the table `shards`, nor a manifest's white space.
            Ok(listed) => {
                assert!(listed == whole && file.parent().unwrap().to_string_lossy().ends_with("shards"))
            }
        }
        fs::write(file, original).unwrap();
    }
}

#[test]
fn a_manifest_with_no_checksum_and_wrong_numbers_is_never_a_panic() {
    let (folder, script) = (tempfile::tempdir().unwrap(), full_script(300));
    let path = folder.path().join("edited.parquet");
    script.write(&path, &Options::default());
    let file = path.join("_shards").read_dir().unwrap().flatten().next().unwrap().path();
    let original = fs::read_to_string(&file).unwrap().replace("manifest_crc32", "unknown_field");
    let digits: Vec<_> = original.match_indices(|it: char| it.is_ascii_digit()).map(|(at, _)| at).collect();
    let (mut below, mut refused) = (random(5), 0);
    for _ in 0..120 {
        let (mut text, at) = (original.clone(), digits[below(digits.len())]);
        text.replace_range(at..=at, ["0", "7", "99999999999999999"][below(3)]);
        fs::write(&file, text).unwrap();
        let read = || -> Result<_, Box<dyn std::error::Error>> { Ok(listing(&*open(&path)?)?) };
        if let Err(error) = read() {
            assert!(error.to_string().contains("edited.parquet"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 60, "{refused}");
    fs::write(&file, original.replace("\"table\": \"spans\"", "\"table\": \"..\"")).unwrap();
    assert!(open(&path).err().unwrap().to_string().contains("outside the dataset"));
}

/// A dataset stores these names, and its reader takes one that it does not know for a default.
#[test]
fn the_words_of_version_1_keep_their_meaning() {
    fn words<T: Copy + std::fmt::Debug>(all: &[T], name: fn(T) -> &'static str) -> String {
        all.iter().map(|&kind| format!("{kind:?}={} ", name(kind))).collect()
    }
    let known = words(RegionKind::ALL, RegionKind::name)
        + &words(LocationKind::ALL, LocationKind::name)
        + &words(CollectiveKind::ALL, CollectiveKind::name);
    let stored = "Work=work Communication=communication Wait=wait Memory=memory Runtime=runtime \
        Annotation=annotation Frame=frame Thread=thread Stream=stream Meter=meter Derived=derived \
        Barrier=barrier Broadcast=broadcast Gather=gather Scatter=scatter Reduce=reduce AllGather=all_gather \
        AllToAll=all_to_all AllReduce=all_reduce ReduceScatter=reduce_scatter Scan=scan \
        SendReceive=send_receive Other=other";
    for word in stored.split(' ') {
        assert!(known.split(' ').any(|known| known == word), "{word} is not among {known}");
    }
}

#[test]
fn the_manual_lists_every_column() {
    let manual =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/dataset.md")).unwrap();
    let section =
        |name: &str| manual.split("\n#").find(|section| section.lines().next().unwrap().contains(name));
    let common = section("Columns of every event").unwrap();
    for (table, columns) in proftool_dataset::rows::TABLES {
        let own = section(&format!("`{table}`")).expect(table);
        for (name, sql_type, is_nullable) in *columns {
            let row = format!("| `{name}` | {sql_type}{} |", if *is_nullable { ", null" } else { "" });
            assert!(own.contains(&row) || common.contains(&row), "{table}: {row}");
        }
    }
}
