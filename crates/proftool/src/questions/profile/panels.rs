//! The device's work on the page.

use proftool_report::{Block, Panel};

use super::{Per, Profile, source_lines};
use crate::output::units;

impl Profile {
    /// Each table that has anything to say. The profile must have been read by shape.
    pub(crate) fn panels(&self) -> Vec<Panel> {
        let Some(devices) = self.run.outcome.output.devices.as_deref() else { return Vec::new() };
        let (operators, lines) = (devices.operators(), source_lines(devices));
        let has_operators = operators.iter().any(|row| row.operator.is_some());
        let has_shapes = devices.shapes.iter().any(|row| row.dims.is_some());
        let tables = [
            (
                "By operator",
                "",
                has_operators.then(|| self.launch_table(&operators, Per::Operator).to_block()),
            ),
            (
                "By source line",
                "",
                (!lines.is_empty()).then(|| self.launch_table(&lines, Per::Line).to_block()),
            ),
            (
                "By module",
                "--by module",
                (!devices.modules.is_empty())
                    .then(|| self.scope_table(&devices.modules, "Module").to_block()),
            ),
            ("By class", "--by class", (!self.classes.is_empty()).then(|| self.class_table().to_block())),
            ("By shape", "--by shape", has_shapes.then(|| self.shape_table().to_block())),
        ];
        let panel = |(title, flags, table): (&str, &str, Option<Block>)| {
            let whole = format!("Shares are of the {} that all streams work.", units::time(self.device_ns()));
            let blocks = vec![table?, Block::Text(whole), Block::Command(self.run.command("profile", flags))];
            Some(Panel { title: title.into(), blocks })
        };
        tables.into_iter().filter_map(panel).collect()
    }
}
