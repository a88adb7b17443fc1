//! The styles and scripts, compiled into the library.

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        [$(include_str!(concat!("../assets/", $folder, "/", $name))),*]
    };
}

pub(crate) fn style() -> String {
    files!("styles": "theme.css", "page.css", "findings.css", "tables.css", "charts.css").concat()
}

/// The modules as one, since a page on its own cannot load others. They then share a scope, so their
/// imports are dropped and their top-level names must differ. Each comes after those that it imports.
pub(crate) fn script() -> String {
    let modules = files!("scripts":
        "dom.js", "units.js", "address.js", "theme.js", "tooltip.js", "canvas.js", "zoom.js", "table.js",
        "lanes.js", "lane-painter.js", "lane-probe.js", "time-axis.js", "gutter.js", "spotlight.js",
        "timeline-search.js", "timeline-notes.js", "timeline-keys.js", "timeline.js",
        "heat-map.js", "breakdown.js", "flame.js", "profile.js", "traffic.js",
        "sheet.js", "plot.js", "wait-graph.js", "panels.js",
        "tensor-chart.js", "tensors.js", "main.js",
    );
    modules.map(without_imports).concat()
}

fn without_imports(module: &str) -> &str {
    let last_import = module.rfind("\nimport ");
    last_import.and_then(|at| module[at..].split_once(';')).map_or(module, |(_, rest)| rest)
}
