//! The library gives what the command prints.

use std::path::Path;

use proftool::{Answer, By, Error, Options};
use proftool_tests::{data, proftool};

fn assert_same(answer: Result<impl Answer, Error>, command: &[&str], paths: &[&Path]) {
    let answer = answer.unwrap();
    let printed = |format| {
        proftool_tests::command(&[]).args(command).args(paths).args(["--format", format]).output().unwrap()
    };
    let (json, mut csv) = (printed("json"), Vec::new());
    assert_eq!(
        serde_json::to_string_pretty(&answer).unwrap() + "\n",
        String::from_utf8(json.stdout).unwrap()
    );
    assert_eq!(answer.passes().unwrap(), json.status.success(), "{command:?}");
    answer.write_csv(&mut csv).unwrap();
    assert_eq!(csv, printed("csv").stdout, "{command:?}");
}

#[test]
fn answers_are_the_commands_output() {
    let (run, other, tensor) =
        (&*data("otf2/planted-imbalance"), &*data("otf2/eztrace-halo"), &*data("dumps/float16_special.npy"));
    let mut options = Options::default();
    options.fail_above = Some(5.0);
    assert_same(proftool::summary(&[run], &options), &["summary", "--fail-above=5"], &[run]);
    assert_same(proftool::profile(&[run], &options), &["profile"], &[run]);
    assert_same(proftool::diff(other, run, &options), &["diff", "--fail-above=5"], &[other, run]);
    assert_same(proftool::tensor::check(tensor, &options), &["tensor", "check"], &[tensor]);
    assert_same(proftool::tensor::stats(tensor, &options), &["tensor", "stats"], &[tensor]);
    assert_eq!(
        proftool::report(&[run], None, &options).unwrap().html(),
        proftool!("report", run, "-o", "-").success()
    );
}

#[test]
fn the_library_names_no_flag_and_refuses_rows_that_a_question_lacks() {
    let (run, mut options) = ([data("otf2/planted-imbalance")], Options::default());
    (options.by, options.top) = (Some(By::CallPath), Some(1));
    let text = proftool::profile(&run, &options).unwrap().text();
    assert!(text.contains("… and ") && !text.contains("--"), "{text}");
    assert!(matches!(proftool::breakdown(&run, &options), Err(Error::NoSuchRows { .. })));
}

#[test]
fn each_stage_can_be_cancelled() {
    let cancelled_in = |wanted: &'static str| {
        let mut options = Options::default();
        let cancellation = options.context.cancellation.clone();
        options.context.on_progress(move |stage, _, _| {
            if stage == wanted {
                cancellation.cancel()
            }
        });
        options
    };
    let json = [data("chrome/kineto.json")];
    assert!(matches!(proftool::summary(&json, &cancelled_in("opening")), Err(Error::Cancelled)));
    // The page reads twice, so some batch is sure to come after the first report of progress.
    assert!(matches!(proftool::report(&json, None, &cancelled_in("reading")), Err(Error::Cancelled)));
    assert!(matches!(
        proftool::tensor::check(data("dumps/msprobe"), &cancelled_in("checking")),
        Err(Error::Cancelled)
    ));

    let mut options = proftool_parsers::Options::default();
    options.cancellation = cancelled_in("").context.cancellation;
    let error = proftool_parsers::open(&json, &options, &|_, _| options.cancellation.cancel()).err().unwrap();
    assert_eq!(error.to_string(), "cancelled");
}
