//! The `script` agent: ralph itself, started as an agent, playing a file of edits and replies.
//! It tells what it does in claude's events, so nothing that reads a launch treats it specially.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use serde_json::{Value, json};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::MAX_BYTES;
use crate::model::flow::script::{LaunchInfo, Script, Step};
use crate::system::fs::{confine, read_text};
use crate::system::process::own_program;

const ARGUMENT: &str = "__script";
const SHOWN_OUTPUT: u64 = 64 << 10;

pub(super) fn command(script: &Path) -> Vec<String> {
    vec![own_program().display().to_string(), ARGUMENT.into(), script.display().to_string()]
}

pub(super) fn load(path: &Path) -> Result<Script> {
    let file = read_text(path, MAX_BYTES)?.ok_or_else(|| {
        Diagnostic::error(format!("the agent's script {} does not exist", path.display()))
            .help("write it, starting from `steps: [{reply: <promise>DONE</promise>}]`, or name another with --script")
    })?;
    Script::parse(path, &file.text)
}

/// `None` unless this process was started as a script agent.
pub fn play_if_script() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let path = args.next().filter(|first| first == ARGUMENT).and(args.next())?;
    Some(play(Path::new(&path)).unwrap_or_else(|problem| {
        tell(json!({"type": "result", "is_error": true, "result": problem.to_string(), "total_cost_usd": 0}));
        ExitCode::FAILURE
    }))
}

fn play(path: &Path) -> Result<ExitCode> {
    let (script, launch_info) = (load(path)?, launch_info());
    let step = script.step_for(&launch_info).ok_or_else(|| {
        let LaunchInfo { loop_key, item, stage, attempt, .. } = &launch_info;
        let launch = format!("loop `{loop_key}`, item `{item}`, stage `{stage}`, attempt {attempt}");
        Diagnostic::error(format!("no step of {} matches {launch}", path.display()))
    })?;
    act(step, &launch_info)?;
    let (reply, tokens) = (launch_info.expand(&step.reply), step.tokens.unwrap_or_default());
    if step.exit == 0 {
        say(&reply);
    }
    tell(json!({
        "type": "result",
        "is_error": step.exit != 0,
        "result": if reply.is_empty() && step.exit != 0 { format!("exit status {}", step.exit) } else { reply },
        "total_cost_usd": step.cost,
        "usage": {"input_tokens": tokens.input, "output_tokens": tokens.output},
    }));
    Ok(step.exit.into())
}

fn launch_info() -> LaunchInfo {
    let variable = |name| std::env::var(name).unwrap_or_default();
    LaunchInfo {
        loop_key: variable("RALPH_LOOP"),
        item: variable("RALPH_ITEM_ID"),
        title: variable("RALPH_ITEM_TITLE"),
        stage: variable("RALPH_STAGE"),
        attempt: variable("RALPH_ATTEMPT"),
        prompt: io::read_to_string(io::stdin()).unwrap_or_default(),
    }
}

fn act(step: &Step, launch_info: &LaunchInfo) -> Result<()> {
    if let Some(text) = &step.say {
        say(&launch_info.expand(text));
    }
    if let Some(time) = &step.sleep {
        if step.say.is_none() {
            announce("Wait", "description", &humantime::format_duration(time.0).to_string());
        }
        std::thread::sleep(time.0);
    }
    for (verb, files, appends) in [("Write", &step.write, false), ("Append", &step.append, true)] {
        for (name, text) in files {
            change(verb, &launch_info.expand(name), |path| {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                let file =
                    File::options().create(true).write(true).append(appends).truncate(!appends).open(path);
                file?.write_all(launch_info.expand(text).as_bytes())
            })?;
        }
    }
    for name in &step.delete {
        change("Delete", &launch_info.expand(name), |path| match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(path),
            Ok(_) => fs::remove_file(path),
            Err(_) => Ok(()),
        })?;
    }
    if let Some(line) = &step.run {
        announce("Run", "command", line);
        let output =
            shell(line).map_err(|error| Diagnostic::caused(format!("cannot run `{line}`"), error))?;
        tell(json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": output}]}}));
    }
    Ok(())
}

fn change(verb: &str, name: &str, apply: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    announce(verb, "file_path", name);
    let path = confine(Path::new("."), name)?;
    apply(&path).map_err(|error| Diagnostic::io(&verb.to_lowercase(), &path, &error))
}

/// As with a model's tool call, a command that fails does not end the launch.
fn shell(line: &str) -> io::Result<String> {
    // A pipe would stay open for as long as anything that the command left in the background.
    let mut output = tempfile::tempfile()?;
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let status = command.status()?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(SHOWN_OUTPUT).read_to_end(&mut bytes)?;
    let ending = if status.success() { String::new() } else { format!("{status}\n") };
    Ok(ending + &String::from_utf8_lossy(&bytes))
}

fn say(text: &str) {
    tell(json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}));
}

fn announce(tool: &str, key: &str, argument: &str) {
    let call = json!({"type": "tool_use", "name": tool, "input": {key: argument}});
    tell(json!({"type": "assistant", "message": {"content": [call]}}));
}

fn tell(event: Value) {
    // If ralph has stopped listening, the guard is about to end this process.
    let _ = writeln!(io::stdout(), "{event}");
}
