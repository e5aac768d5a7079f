//! `ralph dashboard`, and what `ralph run` serves beside a run.

use std::io::Write;
use std::net::IpAddr;
use std::path::Path;
use std::process::ExitCode;

use super::choice::FlowOrFile;
use super::environment::working_dir;
use super::lookup;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::process;
use crate::tasks::project::{Layout, Project};
use crate::ui::web::{self, Access, Dashboard, USUAL_PORT};

/// Watch and steer the project's flows in a browser
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph dashboard --open\n  ralph dashboard tasks.md --port 8080")]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
    /// The first of ten ports to try; 0 takes any free one
    #[arg(short, long, env = "RALPH_PORT", default_value_t = USUAL_PORT)]
    port: u16,
    /// Open the page in your browser
    #[arg(long)]
    open: bool,
    /// The address to listen on; any but loopback needs the token on every request
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", help_heading = "Other machines")]
    host: IpAddr,
    /// A host name to answer to, such as a proxy's; it also needs the token
    #[arg(long, value_name = "NAME", help_heading = "Other machines")]
    allow_host: Vec<String>,
    /// Ask for this token, also on loopback [default: a random one, where one is needed]
    #[arg(long, env = "RALPH_DASHBOARD_TOKEN", hide_env_values = true, help_heading = "Other machines")]
    token: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let here = working_dir()?;
    let chosen = args.flow.name().map(|name| lookup::one(Some(name))).transpose()?;
    let access = Access::new(args.host, args.allow_host, args.token)?;
    let dashboard = Dashboard::start(&here, chosen.as_ref(), access, args.port)?;
    output::line(format_args!("The dashboard is at {}", dashboard.url));
    if !args.host.is_loopback() {
        let warning =
            format!("other machines can reach it on {}, and its token travels unencrypted", args.host);
        output::diagnostic(
            &Diagnostic::warning(warning).help("an SSH tunnel to the loopback address is safer"),
        );
    }
    output::line("Ctrl-C closes it. Runs that it started go on.");
    if args.open {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        if let Err(error) =
            process::detach(&[opener.into(), dashboard.url.clone()], &here, Path::new("/dev/null"))
        {
            output::diagnostic(&Diagnostic::warning(format!("cannot run {opener}: {error}")));
        }
    }
    loop {
        std::thread::park();
    }
}

/// Starts the dashboard if `ui`, and makes sure that the posts of ralphflow's prompts are heard.
/// It tells of both on stderr, since stdout may be a stream of events.
pub fn serve_beside(project: &Project, scope: &[usize], ui: bool) -> Result<Option<Dashboard>> {
    let say = |text: String| _ = writeln!(std::io::stderr(), "{text}");
    let start = || {
        let access =
            Access::new([127, 0, 0, 1].into(), Vec::new(), std::env::var("RALPH_DASHBOARD_TOKEN").ok())?;
        Dashboard::start(&project.root, Some(project), access, port_in("RALPH_PORT")?)
    };
    let dashboard = if ui { Some(start()?) } else { None };
    if let Some(Dashboard { url, .. }) = &dashboard {
        say(format!("The dashboard is at {url} until the run ends"));
    }
    let is_ralphflows = project.flow.version == 1 && project.layout == Layout::Yaml;
    let posts = is_ralphflows && scope.iter().any(|&index| project.flow.loops[index].shares_tracker());
    if posts
        && std::env::var_os("RALPH_DECISION_PORT").is_none_or(|port| port != "off")
        && let Some(port) = web::take_posts(project, port_in("RALPH_DECISION_PORT")?)
    {
        say(format!("Recording the decisions that agents post to http://127.0.0.1:{port}/api/decision"));
    }
    Ok(dashboard)
}

fn port_in(variable: &str) -> Result<u16> {
    let Ok(text) = std::env::var(variable) else { return Ok(USUAL_PORT) };
    let problem = Diagnostic::error(format!("{variable} is {text:?}, which is no port"));
    text.parse().map_err(|_| problem.help("give a number from 0 to 65535"))
}
