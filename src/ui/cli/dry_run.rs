//! `ralph run --dry-run`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::output;
use crate::agent::launch;
use crate::attempt;
use crate::model::diagnostic::Result;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::model::text;
use crate::run::dispatch::RunPlan;
use crate::tasks::board::Board;

const ITEMS_SHOWN: usize = 200;

pub fn show(plan: &RunPlan, board: &Board, json: bool) -> Result<ExitCode> {
    let (project, in_order) = (&plan.project, board.running_order());
    let mut order: Vec<(Key, &str)> = Vec::new();
    for &index in &plan.options.scope {
        let spec = &project.flow.loops[index];
        if board.loops()[index].wants_turn {
            order.push((Key::whole_loop(&spec.key), "the loop's prompt, until it is finished"));
        }
        let own = in_order.iter().filter(|entry| entry.loop_index() == index && spec.assigns_items());
        order.extend(own.map(|entry| (entry.key(), entry.title())));
    }
    let job = order.first().map(|(key, _)| plan.preview(board, key.clone())).transpose()?;
    let command = job.as_ref().map(|job| {
        launch::command_line(&attempt::request(
            job,
            project.root.clone(),
            attempt::sandbox::in_checkout(project, &job.rules.worktree.sandbox),
            PathBuf::new(),
        ))
    });
    if json {
        let order: Vec<_> = order
            .iter()
            .map(|(key, title)| json!({ "loop": key.loop_key, "id": key.id(), "title": title }))
            .collect();
        let prompt = job.map(|job| job.prompt);
        output::line(
            json!({ "version": 1, "type": "dry_run", "order": order, "command": command, "prompt": prompt }),
        );
        return Ok(ExitCode::SUCCESS);
    }

    output::line("A dry run: nothing is launched or written.");
    for notice in &plan.notices {
        if let EventKind::Notice { text, .. } = notice {
            output::line(format!("Note: {text}"));
        }
    }
    let (Some(job), Some(command)) = (job, command) else {
        output::line("No item is ready to run; `ralph status` says why, and `ralph add TITLE` adds one.");
        return Ok(ExitCode::SUCCESS);
    };
    output::line("\nOrder:");
    for (number, (key, title)) in order.iter().enumerate().take(ITEMS_SHOWN) {
        output::line(text::clean(&format!("{:>4}. {}  {title}", number + 1, board.short_name(key))));
    }
    if let more @ 1.. = order.len().saturating_sub(ITEMS_SHOWN) {
        output::line(format!("      and {more} more"));
    }
    let quoted = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_else(|_| command.join(" "));
    output::line(format!("\nCommand: {quoted}"));
    output::line(format!(
        "Gate: {}",
        job.rules.gate.as_ref().map_or("none, so an agent's promise is enough", |gate| &gate.run)
    ));
    if plan.has_pr_per_item() {
        output::line(
            "Each item is done in a worktree, and becomes a pull request; `ralph check` tries the forge.",
        );
    } else if let Some((_, target)) = &plan.git {
        output::line(format!("Work lands on: {target}"));
    }
    output::line(format!("\nFirst prompt ({}):\n\n{}", job.key.label(), text::clean(&job.prompt)));
    Ok(ExitCode::SUCCESS)
}
