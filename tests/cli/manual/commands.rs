//! Finds the `proftool` commands in a page of Markdown.

/// A command, and the lines of its output that the page shows.
#[derive(Debug, PartialEq)]
pub(super) struct Shown<'a> {
    pub(super) arguments: Vec<String>,
    pub(super) output: Vec<&'a str>,
}

/// Those on lines of code, and those within a sentence that have real arguments.
pub(super) fn commands_in(page: &str) -> Vec<Shown<'_>> {
    let mut commands: Vec<Shown<'_>> = Vec::new();
    let (mut is_fenced, mut is_output) = (false, false);
    for line in page.lines() {
        if line.starts_with("```") {
            (is_fenced, is_output) = (!is_fenced, false);
        } else if is_fenced || line.starts_with("    ") {
            let prompted = line.trim().strip_prefix("$ ");
            // A finding suggests a command, which is indented further than the one that printed it.
            match commands
                .last_mut()
                .filter(|_| is_output && (prompted.is_none() || line.starts_with("     ")))
            {
                Some(last) => last.output.push(line),
                None => {
                    let command = parse(prompted.unwrap_or(line));
                    is_output = prompted.is_some() && command.is_some();
                    commands.extend(command);
                }
            }
        } else if !line.is_empty() {
            is_output = false;
            let is_whole = |code: &&str| code.contains('/') && !code.contains(char::is_uppercase);
            commands.extend(line.split('`').skip(1).step_by(2).filter(is_whole).filter_map(parse));
        }
    }
    commands
}

fn parse(line: &str) -> Option<Shown<'_>> {
    let words = shlex::split(line)?;
    let before = match words.first()?.as_str() {
        "proftool" | "srun" => words.iter().position(|word| word == "proftool")?,
        "cargo" if line.contains("run --release -- ") => words.iter().position(|word| word == "--")?,
        _ => return None,
    };
    let arguments = words.into_iter().skip(before + 1).take_while(|word| !matches!(word.as_str(), ">" | "|"));
    Some(Shown { arguments: arguments.collect(), output: Vec::new() })
}

#[test]
fn commands_are_told_from_prose_and_output() {
    let page = "proftool reads `proftool info PATH` or `proftool info a/`.\n\n    $ proftool check 'b c' # why\n    \
                fine\n\n```sh\nsrun -n 2 proftool waits d > e\nls\n```";
    let found: Vec<_> =
        commands_in(page).into_iter().map(|shown| (shown.arguments.join("|"), shown.output.len())).collect();
    assert_eq!(found, [("info|a/".into(), 0), ("check|b c".into(), 1), ("waits|d".into(), 0)]);
}
