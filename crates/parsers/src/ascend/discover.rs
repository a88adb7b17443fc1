//! Finds Ascend's output among the paths that the user gave.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files::{self, Listing};
use super::sheet::Sheet;
use super::{Error, slices};

// The columns by which a table is known, whatever its file is called.
pub(super) const DURATION: [&str; 2] = ["Duration(us)", "Task Duration(us)"];
pub(super) const AI_CPU_DURATION: [&str; 1] = ["Task_time(us)"];
pub(super) const COMPUTING: &str = "Computing";
/// It gives each row its rank, in the step times of a whole cluster.
pub(super) const RANK: &str = "Index";

/// Enough for a folder of hosts that hold ranks, and little enough for a wrong path.
const MAX_DEPTH: usize = 4;
/// The folders that hold the results of the folder around them.
const RESULT_FOLDERS: [&str; 5] =
    ["ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output", "analyze", "summary", "timeline"];

/// What a file of an export holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Timeline,
    /// The device's or HCCL's part of a timeline, which msprof wrote apart in 2023.
    PartialTimeline,
    Database,
    KernelDetails,
    OpSummary,
    AiCpu,
    StepTimes,
    Communication,
    Matrix,
    Analysis,
    /// The step times of all ranks, which msprof-analyze gathers beside their folders.
    ClusterStepTimes,
}

/// What a profiler of 2023 or later wrote for one rank.
pub(super) struct Export {
    /// The folder that names the rank.
    pub(super) home: PathBuf,
    files: BTreeMap<Role, Vec<PathBuf>>,
}

impl Export {
    pub(super) fn files(&self, role: Role) -> &[PathBuf] {
        self.files.get(&role).map_or(&[], Vec::as_slice)
    }

    pub(super) fn file(&self, role: Role) -> Option<&Path> {
        self.files(role).last().map(PathBuf::as_path)
    }

    pub(super) fn all_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values().flatten()
    }
}

/// An input of MindSpore's time before 2023.
pub(super) enum Raw {
    Job {
        folder: PathBuf,
        device: Option<u32>,
    },
    Hccl(PathBuf),
    /// `output_timeline_data_N.txt`, all that is left of a job whose raw files were not kept.
    Timeline(PathBuf),
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) exports: Vec<Export>,
    pub(super) raw: Vec<Raw>,
    /// Why folders of a profiler gave nothing.
    pub(super) unread: Vec<Error>,
    seen: BTreeSet<PathBuf>,
}

fn not_exported(folder: &Path) -> Error {
    let remedy =
        "run `msprof --export=on --output=FOLDER`, or the `analyse` function of the framework's profiler";
    Error::missing(
        folder,
        format_args!("holds no timeline or table that the profiler has exported; {remedy}"),
    )
}

/// The end of a message that says what of Ascend's is in a folder, or nothing.
pub(super) fn instead(folder: &Path) -> String {
    let Found { exports, raw, .. } = search(&[folder]);
    match raw.first() {
        _ if !exports.is_empty() => {
            "; it is the output of a current profiler, which `proftool summary` reads".into()
        }
        Some(Raw::Job { folder, .. }) => format!("; `proftool ascend job` reads {}", folder.display()),
        Some(Raw::Hccl(folder)) => format!("; `proftool ascend hccl` reads {}", folder.display()),
        Some(Raw::Timeline(_)) => "; it holds a job's tables, which `proftool summary` reads".into(),
        None => String::new(),
    }
}

pub(super) fn search(paths: &[&Path]) -> Found {
    let mut found = Found::default();
    // Two tables of a kind are two ranks, and tables of different kinds in one folder are one.
    let mut named: Vec<Export> = Vec::new();
    let mut is_any_file_ours = false;
    for &path in paths {
        if path.is_dir() {
            found.walk(path);
        } else if !path.is_file() {
            // The next parser says what is wrong with it.
            return Found::default();
        } else if let Some(raw) = raw_file(path) {
            found.raw.push(raw);
        } else if let Some(role) = role_by_name(&files::name(path)).or_else(|| role_by_content(path)) {
            is_any_file_ours |= !matches!(role, Role::Timeline | Role::PartialTimeline);
            let (home, is_slice) = (home_of(files::parent(path)), files::name(path).contains("slice_"));
            match named
                .iter_mut()
                .find(|export| export.home == home && (is_slice || export.files(role).is_empty()))
            {
                Some(export) => export.files.entry(role).or_default().push(path.into()),
                None => named.push(Export { home, files: [(role, vec![path.into()])].into() }),
            }
        } else {
            return Found::default();
        }
    }
    if is_any_file_ours || !found.exports.is_empty() {
        found.exports.extend(named);
    }
    let is_of_one_rank = |export: &Export| export.files.keys().any(|&role| role != Role::ClusterStepTimes);
    if found.exports.iter().any(is_of_one_rank) {
        found.exports.retain(is_of_one_rank);
    }
    found
}

impl Found {
    fn walk(&mut self, root: &Path) {
        let walk = WalkDir::new(root).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name();
        let mut folders = walk.into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_passed = name.starts_with('.') || RESULT_FOLDERS.contains(&&*name);
            entry.depth() == 0 || entry.file_type().is_dir() && !is_passed
        });
        // The latest folder of a profiler, in and below which nothing has been found yet.
        let mut barren: Option<PathBuf> = None;
        while let Some(entry) = folders.next() {
            let Ok(entry) = entry else { continue };
            let folder = entry.path();
            self.unread
                .extend(barren.take_if(|left| !folder.starts_with(left)).map(|left| not_exported(&left)));
            let count = self.count();
            if !(folder.canonicalize().is_ok_and(|real| self.seen.insert(real)) && self.look_in(folder)) {
                folders.skip_current_dir();
            } else if is_profilers(folder) {
                barren = Some(folder.into());
            }
            if self.count() > count {
                barren = None;
            }
        }
        self.unread.extend(barren.as_deref().map(not_exported));
    }

    fn count(&self) -> usize {
        self.exports.len() + self.raw.len() + self.unread.len()
    }

    /// Takes what is in one folder, and says whether there may be more below it.
    fn look_in(&mut self, folder: &Path) -> bool {
        let is_logs_of_job = files::name(folder) == "data"
            && self
                .raw
                .iter()
                .any(|raw| matches!(raw, Raw::Job { folder: job, .. } if job == files::parent(folder)));
        if is_logs_of_job {
            return false;
        }
        // What is wrong with any other folder is not known to be our matter.
        let mut note = |error| self.unread.extend(is_profilers(folder).then_some(error));
        let Ok(listing) = files::list(folder).map_err(&mut note) else { return false };
        if let Ok(Some(export)) = export_in(folder, &listing).map_err(note) {
            self.exports.push(export);
            if is_profilers(folder)
                || listing.folders.iter().any(|inner| files::name(inner) == RESULT_FOLDERS[0])
            {
                return false;
            }
        }
        if is_hccl_info(&files::name(folder), &listing) {
            self.raw.push(Raw::Hccl(folder.into()));
            return false;
        }
        let devices = slices::devices(folder, &slices::JOB_LOGS).unwrap_or_default();
        self.raw.extend(devices.into_iter().map(|device| Raw::Job { folder: folder.into(), device }));
        self.raw.extend(listing.files.into_iter().filter(|path| is_raw_timeline(path)).map(Raw::Timeline));
        true
    }
}

fn is_profilers(folder: &Path) -> bool {
    files::name(folder).starts_with("PROF_") || is_frameworks(folder)
}

/// Whether torch_npu or MindSpore named this folder.
pub(super) fn is_frameworks(folder: &Path) -> bool {
    ["_ascend_pt", "_ascend_ms"].iter().any(|ending| files::name(folder).ends_with(ending))
}

/// The folder itself, unless it only holds the results of the one around it.
fn home_of(folder: &Path) -> PathBuf {
    let real = folder.canonicalize().unwrap_or(folder.into());
    if RESULT_FOLDERS.contains(&&*files::name(&real)) { files::parent(&real).into() } else { real }
}

fn export_in(folder: &Path, listing: &Listing) -> Result<Option<Export>, Error> {
    let mut paths = listing.files.clone();
    for results in listing.folders.iter().filter(|folder| RESULT_FOLDERS.contains(&&*files::name(folder))) {
        paths.extend(files::list(results)?.files);
    }
    // Exporting again adds files with a later time in their names. They replace the earlier ones.
    let mut latest = BTreeMap::new();
    for path in paths {
        let name = files::name(&path).into_owned();
        role_by_name(&name).map(|role| latest.insert((role, without_time(&name).to_owned()), path));
    }
    let mut export = Export { home: home_of(folder), files: BTreeMap::new() };
    latest.into_iter().for_each(|((role, _), path)| export.files.entry(role).or_default().push(path));
    let is_certain = |(role, paths): (&Role, &Vec<PathBuf>)| match role {
        Role::Timeline | Role::PartialTimeline | Role::Communication | Role::Matrix | Role::Analysis => {
            let real = paths[0].canonicalize().unwrap_or_default();
            RESULT_FOLDERS.contains(&&*files::name(files::parent(&real)))
                || listing.files.iter().any(|path| files::name(path).starts_with("profiler_info"))
        }
        _ => true,
    };
    Ok(export.files.iter().any(is_certain).then_some(export))
}

/// A name without its endings, and without the time of the export: `op_summary` of `op_summary_20250109154804.csv`.
fn without_time(name: &str) -> &str {
    let stem = name.split('.').next().unwrap_or(name);
    match stem.rsplit_once('_') {
        Some((rest, time)) if time.len() >= 14 && time.bytes().all(|byte| byte.is_ascii_digit()) => rest,
        _ => stem,
    }
}

fn role_by_name(name: &str) -> Option<Role> {
    let (stem, ending) = name.strip_suffix(".gz").unwrap_or(name).rsplit_once('.')?;
    // What follows a kind is numbers: of the device, the model, the iteration, the slice and the time.
    let is_number = |field: &str| field == "slice" || field.bytes().all(|byte| byte.is_ascii_digit());
    let is = |kind| stem.strip_prefix(kind).is_some_and(|rest: &str| rest.split('_').all(is_number));
    Some(match ending {
        "json" if is("trace_view") || is("msprof") => Role::Timeline,
        "json" if is("task_time") || is("hccl") => Role::PartialTimeline,
        "json" if is("communication") => Role::Communication,
        "json" if is("communication_matrix") => Role::Matrix,
        "csv" if is("kernel_details") => Role::KernelDetails,
        "csv" if is("op_summary") => Role::OpSummary,
        "csv" if is("aicpu") || is("data_preprocess") => Role::AiCpu,
        "csv" if is("step_trace_time") => Role::StepTimes,
        "csv" if is("cluster_step_trace_time") => Role::ClusterStepTimes,
        "db" if is("ascend_pytorch_profiler") || is("ascend_mindspore_profiler") || is("msprof") => {
            Role::Database
        }
        "db" if is("analysis") => Role::Analysis,
        _ => return None,
    })
}

/// The role of a file that the user named, and may have renamed.
fn role_by_content(path: &Path) -> Option<Role> {
    let mut head = Vec::new();
    files::open(path).ok()?.take(64).read_to_end(&mut head).ok()?;
    if head.starts_with(b"SQLite format 3\0") {
        // Only a file that SQLite can read is known to be another tool's. Opening any other says what is wrong.
        #[cfg(feature = "sqlite")]
        if crate::sqlite::Database::open(path).is_ok_and(|database| !database.has("STRING_IDS")) {
            return None;
        }
        return Some(Role::Database);
    }
    if matches!(head.trim_ascii_start().first(), Some(b'[' | b'{')) {
        return None;
    }
    let sheet = |names| Sheet::probe(path, names).ok().flatten();
    if let Some(sheet) = sheet(&[COMPUTING]) {
        return Some(if sheet.column(&[RANK]).is_some() { Role::ClusterStepTimes } else { Role::StepTimes });
    }
    sheet(&AI_CPU_DURATION).map(|_| Role::AiCpu).or_else(|| sheet(&DURATION).map(|_| Role::KernelDetails))
}

fn raw_file(path: &Path) -> Option<Raw> {
    let name = files::name(path);
    if slices::JOB_LOGS.iter().any(|marker| slices::has_marker(&name, marker)) && name.contains("slice_") {
        return Some(Raw::Job { folder: files::parent(path).into(), device: slices::device_of(&name) });
    }
    is_raw_timeline(path).then(|| Raw::Timeline(path.into()))
}

fn is_raw_timeline(path: &Path) -> bool {
    files::name(path).starts_with("output_timeline_data_")
}

fn is_hccl_info(name: &str, listing: &Listing) -> bool {
    let searched = if name.starts_with("hccl_info") { usize::MAX } else { 1 };
    listing.folders.iter().take(searched).any(|folder| is_operator_folder(folder))
}

/// Whether this is the folder of an operator, by the names of its files.
pub(super) fn is_operator_folder(folder: &Path) -> bool {
    let is_run =
        |path: &PathBuf| files::name(path).starts_with("iter") && files::name(path).ends_with(".trace");
    files::list(folder).is_ok_and(|listing| listing.files.iter().any(is_run))
}
