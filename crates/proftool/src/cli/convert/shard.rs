//! The value of `--shard`.

use std::path::Path;

use anyhow::{bail, ensure};
use proftool_dataset::{manifest, names};
use proftool_export::Format;
use proftool_trace::Shard;

use crate::cli::print::notify;

/// The variables for a task's number and the number of tasks. A launcher that runs inside a Slurm job
/// inherits Slurm's, so those come last.
const LAUNCHERS: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];
/// Slurm sets these in the tasks of `srun`, but also in the batch script itself, which runs only once.
const SLURM_JOB: (&str, &str) = ("SLURM_PROCID", "SLURM_NTASKS");
/// Step ids from here on are Slurm's own: the batch script, or the shell of `salloc`.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) shard: Shard,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Argument,
    Launcher,
    /// Task 0 of a Slurm job, with nothing to show that the other tasks were started.
    UnprovenTask,
    Array {
        task_id: u32,
    },
}

pub(super) fn parse(text: &str) -> Result<Choice, String> {
    if text == "auto" {
        return detect(|name| std::env::var(name).ok());
    }
    let shard = text.split_once('/').and_then(|(index, count)| Shard::new(number(index)?, number(count)?));
    let shard = shard.ok_or("expected `auto`, or I/N with I from 0 to N-1, as in 0/4")?;
    Ok(Choice { shard, origin: Origin::Argument })
}

impl Choice {
    /// Refuses a shard that was taken from the environment and does not fit the output.
    pub(super) fn check(&self, output: &Path, format: Format) -> anyhow::Result<()> {
        ensure!(
            format == Format::Parquet || self.origin == Origin::Argument,
            "{}: tasks can share only a .parquet output; for other formats give each its own name and --shard I/N",
            output.display()
        );
        let count = self.shard.count();
        if self.origin == Origin::UnprovenTask {
            notify(
                "warning",
                format_args!("this writes only shard 0/{count}; srun must start the other tasks"),
            );
        }
        // Slurm counts only the jobs that were submitted again, so they look like a whole, smaller array.
        if let Origin::Array { task_id } = self.origin
            && let Some(shards) =
                names::own_files(output, manifest::FOLDER).map(|(_, owner)| owner.shards).max()
            && shards > count
        {
            let from_one =
                task_id.checked_sub(1).map(|index| format!(" ({index}/{shards} if it began at 1)"));
            bail!(
                "{}: it has {shards} shards, and this array only {count}. To redo one job of the first array, \
                 pass --shard {task_id}/{shards}{}; to start afresh, remove the dataset",
                output.display(),
                from_one.unwrap_or_default()
            );
        }
        Ok(())
    }
}

fn number(text: &str) -> Option<u32> {
    text.trim().parse().ok()
}

fn detect(variable: impl Fn(&str) -> Option<String>) -> Result<Choice, String> {
    let setting = |name| variable(name).and_then(|text| number(&text));
    let task = |(index_name, count_name): (&str, &str)| {
        let (index, count) = (variable(index_name)?, variable(count_name)?);
        let shard = number(&index).and_then(|index| Shard::new(index, number(&count)?));
        Some(
            shard
                .ok_or(format!("{index_name}={index} and {count_name}={count} do not name one of the tasks")),
        )
    };
    let launched = LAUNCHERS.into_iter().find_map(task).transpose()?;
    let in_job = if launched.is_none() { task(SLURM_JOB).transpose()? } else { None };
    let is_in_step = setting("SLURM_STEP_ID").is_some_and(|step| step < FIRST_SPECIAL_STEP);
    let launched = launched.or(in_job.filter(|shard| is_in_step || shard.index() > 0 || shard.count() == 1));
    let as_launched = |shard| Choice { shard, origin: Origin::Launcher };
    if let Some(shard) = launched.filter(|shard| shard.count() > 1) {
        return Ok(as_launched(shard));
    }
    // Each job of a Slurm array is task 0 of 1.
    if let (Some(task_id), Some(count)) = (setting("SLURM_ARRAY_TASK_ID"), setting("SLURM_ARRAY_TASK_COUNT"))
    {
        let (first, step) = (setting("SLURM_ARRAY_TASK_MIN"), setting("SLURM_ARRAY_TASK_STEP"));
        let position = |id: u32| id.checked_sub(first.unwrap_or(0))?.checked_div(step.unwrap_or(1));
        let is_even =
            setting("SLURM_ARRAY_TASK_MAX").is_none_or(|last| position(last) == count.checked_sub(1));
        let shard = position(task_id).filter(|_| is_even).and_then(|index| Shard::new(index, count));
        let shard =
            shard.ok_or("the ids of this Slurm array have gaps, so they number no shards; give I/N")?;
        return Ok(Choice { shard, origin: Origin::Array { task_id } });
    }
    match (launched, in_job) {
        (Some(shard), _) => Ok(as_launched(shard)),
        (None, Some(shard)) if variable("SLURM_JOB_ID").is_some() => Err(format!(
            "this is the job's script, which runs once and would write 1 of {} shards; \
             start proftool with srun, or leave --shard out",
            shard.count()
        )),
        (None, Some(shard)) => Ok(Choice { shard, origin: Origin::UnprovenTask }),
        (None, None) => {
            Err("none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID is set with its number of \
             tasks; start proftool with srun or mpirun, or give I/N"
                .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_launcher_counts() {
        let cases = [
            ("SLURM_PROCID=3 SLURM_NTASKS=8", Some((3, 8))),
            ("SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2", Some((1, 2))),
            ("SLURM_PROCID=0 SLURM_NTASKS=2 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6", Some((5, 6))),
            ("SLURM_PROCID=0 SLURM_NTASKS=2 PMI_RANK=2 PMI_SIZE=3", Some((2, 3))),
            (
                "SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_ARRAY_TASK_ID=4 SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_COUNT=4",
                Some((3, 4)),
            ),
            ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=0", Some((0, 8))),
            ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8", None),
            ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290", None),
            ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=1", Some((0, 1))),
            ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_ARRAY_TASK_ID=2 SLURM_ARRAY_TASK_COUNT=4", Some((2, 4))),
            (
                "SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_MIN=3 SLURM_ARRAY_TASK_MAX=7 SLURM_ARRAY_TASK_COUNT=2",
                None,
            ),
            ("PMI_RANK=0 PMI_SIZE=1", Some((0, 1))),
            ("PMI_RANK=3 PMI_SIZE=3", None),
            ("PMI_RANK=3", None),
        ];
        for (environment, expected) in cases {
            let variable = |name: &str| {
                environment
                    .split(' ')
                    .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
            };
            assert_eq!(
                detect(variable).ok().map(|Choice { shard, .. }| (shard.index(), shard.count())),
                expected,
                "{environment}"
            );
        }
    }
}
