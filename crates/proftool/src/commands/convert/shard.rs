//! The value of `--shard`.

use proftool_trace::Shard;

/// The variables for a task's number and the number of tasks. A launcher that runs inside a Slurm job
/// inherits Slurm's, so those come last.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) shard: Shard,
    pub(super) is_automatic: bool,
}

pub(super) fn parse(text: &str) -> Result<Choice, String> {
    if text == "auto" {
        return detect(|name| std::env::var(name).ok()).map(|shard| Choice { shard, is_automatic: true });
    }
    let shard = text.split_once('/').and_then(|(index, count)| Shard::new(number(index)?, number(count)?));
    let shard = shard.ok_or("expected `auto`, or I/N with I from 0 to N-1, as in 0/4")?;
    Ok(Choice { shard, is_automatic: false })
}

fn number(text: &str) -> Option<u32> {
    text.trim().parse().ok()
}

fn detect(variable: impl Fn(&str) -> Option<String>) -> Result<Shard, String> {
    let read = |(index_name, count_name): (&str, &str), first: u32, step: u32| {
        let (index, count) = (variable(index_name)?, variable(count_name)?);
        let position = number(&index).and_then(|index| index.checked_sub(first)?.checked_div(step));
        let shard = position.and_then(|position| Shard::new(position, number(&count)?));
        Some(
            shard
                .ok_or(format!("{index_name}={index} and {count_name}={count} do not name one of the tasks")),
        )
    };
    let launched = LAUNCHERS.into_iter().find_map(|names| read(names, 0, 1)).transpose()?;
    if let Some(shard) = launched.filter(|shard| shard.count() > 1) {
        return Ok(shard);
    }
    // Each job of a Slurm array is task 0 of 1.
    let setting = |name, default| variable(name).and_then(|text| number(&text)).unwrap_or(default);
    let (first, step) = (setting("SLURM_ARRAY_TASK_MIN", 0), setting("SLURM_ARRAY_TASK_STEP", 1));
    let in_array = read(("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT"), first, step).transpose()?;
    in_array.or(launched).ok_or_else(|| {
        "none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID is set with its number of tasks; \
         start proftool with srun or mpirun, or give I/N"
            .into()
    })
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
                detect(variable).ok().map(|shard| (shard.index(), shard.count())),
                expected,
                "{environment}"
            );
        }
    }
}
