//! What can be wrong with an input of any format.

use proftool_trace::{Definitions, Problems, RegionKind};

use crate::meaning::Patterns;

/// Declares kinds of problem, each as `CONSTANT = severity(name, meaning, remedy);`. A note has no remedy.
macro_rules! kinds {
    ($($constant:ident = $severity:ident($($text:literal),+);)*) => {$(
        pub(crate) const $constant: proftool_trace::ProblemKind =
            proftool_trace::ProblemKind::$severity($($text),+);
    )*};
}
pub(crate) use kinds;

kinds! {
    TRUNCATED_FILE = grave(
        "truncated_file",
        "files are cut off, as a killed job leaves them, and were read up to the cut",
        "copy the file again, or rerun the job with time and disk space left to write its trace"
    );
    DAMAGED_FILE = grave(
        "damaged_file",
        "files cannot be read or unpacked to their end, and count up to the damage",
        "copy the file again from where it was written"
    );
    UNREADABLE_FILE = grave(
        "unreadable_file",
        "files hold no events that can be read, and are left out",
        "copy the file again, or remove it if it is no part of the run"
    );
    UNREADABLE_ANNEX = grave(
        "unreadable_annex",
        "what `proftool convert` added for reading its output back cannot be read, so waits and blame may be wrong",
        "convert the original trace again, with the version of proftool that is to read it"
    );
    MISSING_RANKS = minor(
        "missing_ranks",
        "ranks of the job have no trace here, so a rank that holds the others up may be among them",
        "give the traces of all ranks"
    );
    MIXED_RUNS = grave(
        "mixed_runs",
        "the files are of different runs, and only those of one run are read",
        "name the files of the run that you want, or give each run a folder of its own"
    );
    UNUSED_PATTERN = minor(
        "unused_pattern",
        "patterns for communication match no kernel or call, and change nothing",
        "copy a part of the name from `proftool profile`; case matters"
    );
    REPEATED_CAPTURE = minor(
        "repeated_capture",
        "ranks were captured more than once, and all but one capture of each are left out",
        "name the files of the capture that you want"
    );
}

/// Names the user's patterns that match no communication, as a mistyped one does.
pub(crate) fn report_unused_patterns(
    patterns: &[String],
    definitions: &Definitions,
    problems: &mut Problems,
) {
    for pattern in patterns {
        let matcher = Patterns::new(std::slice::from_ref(pattern));
        let mut communication =
            definitions.regions().iter().filter(|it| it.kind == RegionKind::Communication);
        if !communication.any(|region| matcher.matches(&region.name)) {
            problems.add(UNUSED_PATTERN, || format!("`{pattern}`"));
        }
    }
}
