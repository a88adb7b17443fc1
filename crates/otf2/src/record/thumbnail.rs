//! Thumbnails: coarse overviews of a trace that a viewer can draw at once.

use crate::{Text, ThumbnailType};

records! {
    /// A record of a thumbnail file: one header, then the samples.
    enum ThumbnailRecord;

    /// Describes a thumbnail. `columns` are ids of the kind `column_type`. The file can hold more
    /// samples than `sample_count` says.
    10 Header { name: Text, description: Text, column_type: ThumbnailType, sample_count: u32, columns: Vec<u64> }
        => "THUMBNAIL"
        ["Name": name, "Description": description, "Type": column_type, "Samples": sample_count,
         "": Counted("Metric", columns)];
    /// One value for each column, as a share of `baseline`.
    11 Sample { baseline: u64, values: Vec<u64> } => "THUMBNAIL_SAMPLE"
        ["Baseline": baseline, "": Counted("Value", values)];
}
