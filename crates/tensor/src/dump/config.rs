//! What to dump: MindSpore's dump configuration.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::DumpError;

/// What a [`Dumper`](super::Dumper) writes, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The folder of the whole dump.
    pub path: PathBuf,
    /// The folder within a rank's: letters, digits, `-` and `_`.
    pub net_name: String,
    /// This process's rank. It is no part of the JSON.
    pub rank: u32,
    /// The iterations to dump, counted from 0, or `None` for all.
    pub iterations: Option<Vec<RangeInclusive<u64>>>,
    /// The operators to dump, by full name or by type, or `None` for all.
    pub kernels: Option<Vec<String>>,
    /// Whether to dump inputs.
    pub inputs: bool,
    /// Whether to dump outputs.
    pub outputs: bool,
    /// Whether to save elements, statistics or both.
    pub saved_data: SavedData,
}

/// What is saved of each tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SavedData {
    /// An npy file.
    #[default]
    Tensor,
    /// A row of `statistic.csv`.
    Statistic,
    /// Both.
    Full,
}

const SAVED_DATA: [(SavedData, &str); 3] =
    [(SavedData::Tensor, "tensor"), (SavedData::Statistic, "statistic"), (SavedData::Full, "full")];

/// The fields of [`Settings`].
const KEYS: [&str; 8] =
    ["op_debug_mode", "dump_mode", "path", "net_name", "iteration", "saved_data", "input_output", "kernels"];

#[derive(Deserialize)]
struct Json {
    common_dump_settings: Settings,
    e2e_dump_settings: Option<Switch>,
}

#[derive(Deserialize)]
struct Switch {
    enable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    op_debug_mode: u8,
    dump_mode: u8,
    path: PathBuf,
    net_name: Option<String>,
    iteration: Option<String>,
    saved_data: Option<String>,
    input_output: u8,
    kernels: Vec<String>,
    /// Later versions keep adding keys, so these are no error.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Config {
    /// Every tensor of every iteration, as rank 0.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (path, net_name, saved_data) = (path.into(), "Net".into(), SavedData::Tensor);
        Self {
            path,
            net_name,
            rank: 0,
            iterations: None,
            kernels: None,
            inputs: true,
            outputs: true,
            saved_data,
        }
    }

    /// Reads the file that `MINDSPORE_DUMP_CONFIG` names, if it is set.
    pub fn from_environment() -> Result<Option<Self>, DumpError> {
        let Some(path) = std::env::var_os("MINDSPORE_DUMP_CONFIG").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = Path::new(&path);
        let text = proftool_input::stream(path).and_then(std::io::read_to_string);
        Self::from_json(&text.map_err(DumpError::io(path))?).map(Some).map_err(|error| match error {
            DumpError::Config(cause) => DumpError::Config(format!("{}: {cause}", path.display())),
            other => other,
        })
    }

    /// Reads MindSpore's JSON. An empty `path` means `$MS_DIAGNOSTIC_DATA_PATH/debug_dump`.
    pub fn from_json(text: &str) -> Result<Self, DumpError> {
        let invalid = |cause: &str| DumpError::Config(cause.into());
        let json: Json = serde_json::from_str(&proftool_input::text(text.as_bytes()))
            .map_err(|error| invalid(&error.to_string()))?;
        let settings = json.common_dump_settings;
        if settings.op_debug_mode != 0 || settings.dump_mode > 1 || settings.input_output > 2 {
            return Err(invalid("op_debug_mode must be 0, dump_mode 0 or 1, and input_output 0, 1 or 2"));
        }
        let letters = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        for other in settings.others.keys() {
            if let Some(key) = KEYS.iter().find(|key| letters(key) == letters(other)) {
                return Err(invalid(&format!("the key {other:?} must be spelt {key:?}")));
            }
        }
        if settings.dump_mode == 1 && settings.kernels.iter().any(|name| name.starts_with("name-regex(")) {
            return Err(invalid("kernels must be full names or types; name-regex is not supported"));
        }
        let saved_data = settings.saved_data.as_deref().unwrap_or("tensor");
        let Some(&(saved_data, _)) = SAVED_DATA.iter().find(|(_, name)| *name == saved_data) else {
            return Err(invalid(&format!(
                "saved_data is {saved_data:?}; expected tensor, statistic or full"
            )));
        };
        let from_environment =
            || Some(Path::new(&std::env::var_os("MS_DIAGNOSTIC_DATA_PATH")?).join("debug_dump"));
        let path = Some(settings.path).filter(|path| !path.as_os_str().is_empty()).or_else(from_environment);
        let defaults = Self::new(
            path.ok_or_else(|| invalid("there is no path, and MS_DIAGNOSTIC_DATA_PATH is not set"))?,
        );
        let iterations = match settings.iteration.as_deref().map(str::trim) {
            _ if json.e2e_dump_settings.is_some_and(|switch| switch.enable == Some(false)) => {
                Some(Vec::new())
            }
            None | Some("all") => None,
            Some(text) => Some(ranges(text).ok_or_else(|| {
                invalid(&format!("iteration is {text:?}; expected all, or ranges as in 0|5-8"))
            })?),
        };
        Ok(Self {
            net_name: settings.net_name.unwrap_or(defaults.net_name),
            iterations,
            kernels: (settings.dump_mode == 1).then_some(settings.kernels),
            inputs: settings.input_output != 2,
            outputs: settings.input_output != 1,
            saved_data,
            ..defaults
        })
    }

    pub(super) fn to_json(&self) -> String {
        let range = |range: &RangeInclusive<u64>| format!("{}-{}", range.start(), range.end());
        let ranges = |ranges: &[_]| ranges.iter().map(range).collect::<Vec<_>>().join("|");
        let settings = json!({
            "op_debug_mode": 0,
            "dump_mode": u8::from(self.kernels.is_some()),
            "path": self.path.to_string_lossy(),
            "net_name": self.net_name,
            "iteration": self.iterations.as_deref().map_or("all".into(), ranges),
            "saved_data": SAVED_DATA.iter().find(|(data, _)| *data == self.saved_data).map(|(_, name)| name),
            "input_output": u8::from(!self.outputs) + 2 * u8::from(!self.inputs),
            "kernels": self.kernels.as_deref().unwrap_or_default(),
        });
        json!({"common_dump_settings": settings, "e2e_dump_settings": {"enable": true, "trans_flag": true}})
            .to_string()
    }
}

fn ranges(text: &str) -> Option<Vec<RangeInclusive<u64>>> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
    };
    text.split('|').map(range).collect()
}
