use std::path::{Path, PathBuf};

use proftool_trace::Wants;

/// A format to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Perfetto's protobuf.
    Perfetto,
    /// Chrome trace JSON.
    Json,
    /// The same, gzipped.
    JsonGzip,
    /// An OTF2 archive.
    Otf2,
    /// A folder of Parquet tables.
    #[cfg(feature = "parquet")]
    Parquet,
    /// A line for each call path, with its exclusive nanoseconds.
    Folded,
    /// A flame graph in SVG.
    FlameGraph,
    /// pprof's gzipped protobuf.
    Pprof,
}

impl Format {
    /// The endings of file names, each with its format.
    pub const ENDINGS: &[(&str, Self)] = &[
        (".pftrace", Self::Perfetto),
        (".perfetto-trace", Self::Perfetto),
        (".json", Self::Json),
        (".json.gz", Self::JsonGzip),
        (".otf2", Self::Otf2),
        #[cfg(feature = "parquet")]
        (".parquet", Self::Parquet),
        (".folded", Self::Folded),
        (".svg", Self::FlameGraph),
        (".pb.gz", Self::Pprof),
        (".pprof", Self::Pprof),
    ];

    /// The format that the ending of `path` names, in upper or lower case.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        Self::ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, format)| format)
    }

    /// Where an export to `path` is written. An anchor gets the ending `.otf2`, as libotf2 opens no other.
    pub fn output_path(self, path: &Path) -> PathBuf {
        let mut path: PathBuf = path.components().collect();
        if self == Self::Otf2 && path.extension().is_none_or(|ending| ending != "otf2") {
            path.as_mut_os_string().push(".otf2");
        }
        path
    }

    /// The side tables that it holds, which a trace must be opened with.
    pub fn wants(self) -> Wants {
        if self.holds_calls_alone() { Wants::REGIONS } else { Wants::ALL }
    }

    /// Whether it is one file, and so can be written to a stream.
    pub fn is_one_file(self) -> bool {
        self.holds_calls_alone() || matches!(self, Self::Perfetto | Self::Json | Self::JsonGzip)
    }

    pub(crate) fn holds_calls_alone(self) -> bool {
        matches!(self, Self::Folded | Self::FlameGraph | Self::Pprof)
    }
}
