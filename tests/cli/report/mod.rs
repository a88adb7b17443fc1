//! `proftool report`, judged by the page's text and data. The browser's tests are in `interop`.

mod bounds;
mod content;
mod figures;
mod output;
mod reservations;
pub(crate) mod runs;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use proftool_tests::{command, run};
use serde_json::Value;

/// The number of positions before the first row of the regions.
const UNNAMED_REGIONS: u64 = 6;

struct Page {
    html: String,
    data: Value,
}

impl Page {
    #[track_caller]
    fn of(path: &Path, options: &[&dyn AsRef<OsStr>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("page.html");
        let options: Vec<_> = options.iter().map(|option| option.as_ref()).collect();
        run(command(&["report".as_ref(), path.as_ref(), "-o".as_ref(), file.as_ref()]).args(options))
            .success();
        let html = fs::read_to_string(file).unwrap();
        let json =
            html.split_once("type=\"application/json\">").unwrap().1.split_once("</script>").unwrap().0;
        Self { data: serde_json::from_str(json).unwrap(), html }
    }

    /// The ids of the sections, in order.
    fn sections(&self) -> Vec<&str> {
        self.html.split("<section id=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect()
    }

    fn region_name(&self, position: &Value) -> &str {
        let row = number(position) - UNNAMED_REGIONS;
        self.data["trace"]["regions"]["rows"][row as usize]["name"].as_str().unwrap()
    }

    /// The tone of each statement, in order.
    fn tones(&self) -> Vec<&str> {
        self.html
            .split("<article class=\"finding ")
            .skip(1)
            .filter_map(|rest| rest.split('"').next())
            .collect()
    }

    /// The blocks of one type in all panels of a view.
    fn blocks(&self, view: &str, kind: &str) -> Vec<&Value> {
        let blocks = list(&self.data["panels"][view]).iter().flat_map(|panel| list(&panel["blocks"]));
        blocks.filter(|block| block["type"] == kind).map(|block| &block["content"]).collect()
    }

    /// A tensor's name, line, code and layout.
    fn tensor_texts(&self, at: usize) -> Vec<&str> {
        let tensors = &self.data["tensors"];
        let text =
            |at: &Value| at.as_u64().and_then(|at| tensors["texts"][at as usize].as_str()).unwrap_or("");
        list(&tensors["points"][at][2]).iter().map(text).collect()
    }

    fn lanes(&self) -> &[Value] {
        list(&self.data["trace"]["timeline"]["lanes"])
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}
