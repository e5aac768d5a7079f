//! Everything that is checked and settled before a run starts. Nothing here spends or writes.

use std::collections::BTreeSet;

use chrono::{Local, Utc};

use super::asking::Person;
use super::console::Console;
use super::pulls::preflight::{self, Base};
use super::{file_check, jobs, landing_branch, last_gate, sandbox};
use crate::agent::{backend, launch, mcp_client, prompt};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{BreakerState, EventKind, Level};
use crate::model::flow::{Agent, Loop, Permissions, Placement, Policy, Program, PullRequests, Source};
use crate::model::item::Key;
use crate::model::job::{Job, Progress};
use crate::model::text;
use crate::run::schedule::Launch;
use crate::run::schedule::breaker::Breaker;
use crate::system::git::{NoRepo, Repo, Target};
use crate::system::process;
use crate::tasks::board::Board;
use crate::tasks::project::planned_branch::{self, PlannedBranch};
use crate::tasks::project::{Project, detect};
use crate::tasks::store::{record, runs};
use crate::workspace::checkout_watch::CheckoutWatch;
use crate::workspace::commit::Committer;

pub struct Options {
    /// The loops to run, as positions in the flow.
    pub scope: Vec<usize>,
    pub agents: usize,
    pub watch: bool,
    /// Given by the process that started this one, so that it can name the run.
    pub run_id: Option<String>,
}

pub struct RunPlan {
    pub project: Project,
    pub options: Options,
    /// Where work lands; `None` when all agents work in the checkout.
    pub git: Option<(Repo, Target)>,
    /// One for each loop of the flow.
    pub placements: Vec<Placement>,
    pub notices: Vec<EventKind>,
    pub person: Person,
    pub console: Option<Console>,
    /// With `pr: item`, once [`Self::reach_forge`] has fetched it. Work then starts from there.
    pub(super) base: Option<Base>,
    pub(super) breaker: Breaker,
    /// `None` if any agent is meant to work in the checkout.
    pub(super) checkout_watch: Option<CheckoutWatch>,
}

impl RunPlan {
    pub fn new(project: Project, options: Options) -> Result<Self> {
        if let Some(refusal) = project.warnings.iter().find(|problem| problem.is_error()) {
            return Err(refusal.clone());
        }
        let mut plan = Self {
            placements: vec![Placement::Checkout; project.flow.loops.len()],
            project,
            options,
            git: None,
            notices: Vec::new(),
            person: Person::Absent,
            console: None,
            base: None,
            breaker: Breaker::default(),
            checkout_watch: None,
        };
        plan.check_cost()?;
        plan.check_tokens();
        let planned = if plan.has_pr_per_item() { None } else { planned_branch::find(&plan.project)? };
        plan.find_git(planned.as_ref())?;
        plan.explain_branch(planned.as_ref());
        plan.check_pr_per_item()?;
        plan.settle_sandbox()?;
        plan.fit_agents();
        plan.explain_billing();
        plan.find_servers();
        plan.check_gates();
        plan.load_breaker()?;
        Ok(plan)
    }

    pub fn has_pr_per_item(&self) -> bool {
        self.loops().any(|spec| spec.pr == Some(PullRequests::Item))
    }

    /// With `pr: item`, finds what would stop a pull request, and fetches the branch that they go to.
    pub async fn reach_forge(&mut self) -> Result<()> {
        let Some((repo, _)) = self.git.clone() else { return Ok(()) };
        if !self.has_pr_per_item() {
            return Ok(());
        }
        let named = self.loops().find_map(|spec| spec.worktree.branch.clone());
        let (base, notices) = preflight::check(&repo, &self.project.flow.forge, named.as_deref()).await?;
        self.notices.extend(notices);
        self.git = Some((repo, base.target.clone()));
        self.base = Some(base);
        Ok(())
    }

    pub fn policies(&self) -> Vec<Policy> {
        self.project
            .flow
            .loops
            .iter()
            .zip(&self.placements)
            .map(|(spec, &place)| spec.policy(place))
            .collect()
    }

    /// The job that an item, or a loop as a whole, would be launched with first.
    pub fn preview(&self, board: &Board, key: Key) -> Result<Job> {
        let loop_index = self.project.flow.index_of(&key)?;
        let launch = Launch {
            number: 1,
            key,
            loop_index,
            placement: self.placements[loop_index],
            agent: "agent-1".into(),
            provider: 0,
            progress: Progress::default(),
            resumed: false,
        };
        let mut background = prompt::Background::default();
        if let (Some((repo, target)), Placement::Worktree) = (&self.git, launch.placement) {
            let committer = Committer::new(repo, target, &self.project.flow.name);
            if committer.style(&self.project.flow.loops[loop_index].commit).asks_the_agent() {
                background.convention = Some(committer.convention);
            }
        }
        jobs::build(&self.project, board, "preview", &launch, None, &background)
    }

    fn loops(&self) -> impl Iterator<Item = &Loop> {
        self.options.scope.iter().map(|&index| &self.project.flow.loops[index])
    }

    fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.loops().flat_map(Loop::all_agents)
    }

    fn notice(&mut self, level: Level, text: String) {
        self.notices.push(EventKind::Notice { level, text });
    }

    /// Where the unit or the order of a plan is a guess, people should hear it before anything is spent.
    pub fn explain_reading(&mut self, board: &Board) {
        let lines: Vec<String> = self.options.scope.iter().flat_map(|&index| board.reading(index)).collect();
        lines.into_iter().for_each(|line| self.notice(Level::Info, line));
    }

    /// Gives the CLI's own session to the loops that talk to a person, unless `interactive:` decides.
    /// Such a session has no reply to read, so only an agent that keeps the tracker can have one.
    pub fn choose_sessions(&mut self, at_terminal: bool) {
        for &index in &self.options.scope {
            let spec = &self.project.flow.loops[index];
            let talks = || {
                jobs::template(&self.project, spec).is_ok_and(|(_, text)| text.contains(prompt::ASKING_TOOL))
            };
            let alone = self.options.agents == 1 || !spec.multi_agent;
            let chosen = spec.shares_tracker()
                && matches!(spec.agent.program, Program::Cli { .. })
                && spec.interactive.unwrap_or_else(|| at_terminal && alone && talks());
            if chosen {
                self.placements[index] = Placement::Terminal;
            }
        }
    }

    /// What is wrong with the prompts: errors would stop a launch, warnings are likely slips.
    pub fn prompt_problems(&self) -> Vec<Diagnostic> {
        file_check::prompt_problems(&self.project, &self.options.scope, None)
    }

    /// The agent CLIs and scripts that are missing or broken.
    pub fn agent_problems(&self) -> Vec<Diagnostic> {
        let (mut seen, mut problems) = (Vec::new(), Vec::new());
        for agent in self.agents().map(|agent| self.project.agent(agent)) {
            if !seen.contains(&agent.program) {
                problems.extend(launch::preflight(&agent, &self.project.root).err());
                seen.push(agent.program);
            }
        }
        let checkout = self.git.as_ref().map_or(self.project.root.as_path(), |(repo, _)| repo.top());
        for spec in self.options.scope.iter().map(|&index| &self.project.flow.loops[index]) {
            let hidden = super::sandbox::check_agent(spec, &self.project.agent(&spec.agent), checkout).err();
            if let Some(problem) = hidden.filter(|problem| !problems.contains(problem)) {
                problems.push(problem);
            }
        }
        problems
    }

    fn check_tokens(&mut self) {
        let limits = &self.project.flow.limits;
        if limits.tokens.is_none() && limits.tokens_per_hour.is_none() {
            return;
        }
        let Some(agent) = self.agents().find(|agent| agent.program.reports_nothing()) else { return };
        let name = agent.program.name();
        let text = format!(
            "the token limit cannot hold, as the {name} agent reports no tokens; the other limits stand"
        );
        self.notice(Level::Warning, text);
    }

    fn check_cost(&mut self) -> Result<()> {
        let Some(limit) = self.project.flow.limits.cost_usd else { return Ok(()) };
        let Some(agent) = self.agents().find(|agent| !backend::reports_cost(agent)) else { return Ok(()) };
        let name = agent.program.name();
        let help = if agent.program.reports_nothing() {
            "it reports neither cost nor tokens; limit launches (-n) or time (--max-time) instead"
        } else if matches!(agent.program, Program::Command(_)) {
            "a command reports its cost only if it passes on what `claude --output-format json` prints; \
             limit launches (-n) or time (--max-time) instead"
        } else {
            &format!(
                "limit launches (-n) or time (--max-time) instead, or give `agent.prices` in {}",
                self.project.flow.place_for_keys()
            )
        };
        if limit.source == Source::Flag {
            return Err(Diagnostic::error(format!(
                "--max-cost cannot hold: the {name} agent's cost is unknown"
            ))
            .help(help));
        }
        self.notice(
            Level::Warning,
            format!(
                "the cost limit cannot hold, as the {name} agent's cost is unknown; the other limits stand"
            ),
        );
        Ok(())
    }

    fn find_git(&mut self, planned: Option<&PlannedBranch>) -> Result<()> {
        let wants_worktree = |spec: &Loop| spec.worktree.isolated && spec.tracker.is_some();
        let branches: Vec<Option<String>> = self
            .loops()
            .filter(|spec| wants_worktree(spec))
            .map(|spec| spec.worktree.branch.clone())
            .collect();
        let Some(branch) = branches.first() else { return Ok(()) };
        if branches.iter().any(|other| other != branch) {
            let problem =
                Diagnostic::error("these loops land on different branches, so they cannot run together");
            return Err(problem.help("give them one `worktree.branch`, or run them one at a time"));
        }
        match Repo::discover(&self.project.root) {
            Ok(repo) => {
                repo.mend_checkout()?;
                let unseen = repo.uncommitted(&self.project.own_files());
                if !unseen.is_empty() {
                    let files = text::some_of(&unseen, 3);
                    let text = format!(
                        "agents start from the last commit, and will not see your uncommitted changes to {files}"
                    );
                    self.notice(Level::Warning, text);
                }
                let target = match planned {
                    Some(planned) => landing_branch::target(&repo, planned)?,
                    None => repo.target(branch.as_deref())?,
                };
                if self.loops().all(wants_worktree) {
                    let own_files = self.project.own_files();
                    self.checkout_watch =
                        Some(CheckoutWatch::start(repo.clone(), target.clone(), own_files, unseen));
                }
                self.git = Some((repo, target));
                let placement =
                    |spec| if wants_worktree(spec) { Placement::Worktree } else { Placement::Checkout };
                self.placements = self.project.flow.loops.iter().map(placement).collect();
            }
            Err(NoRepo::Unknown(problem)) => return Err(problem),
            Err(absent) => {
                let turns = if self.loops().any(|spec| spec.gate.is_some()) {
                    ", where a gated loop takes turns"
                } else {
                    ""
                };
                self.notice(Level::Info, format!("{absent}, so agents share the one checkout{turns}"));
            }
        }
        Ok(())
    }

    fn explain_branch(&mut self, planned: Option<&PlannedBranch>) {
        let Some(planned) = planned else { return };
        let text = match &self.git {
            Some((repo, target)) => landing_branch::notice(repo, target, planned),
            None => landing_branch::unused(planned),
        };
        self.notice(Level::Info, text);
    }

    fn check_pr_per_item(&mut self) -> Result<()> {
        if !self.has_pr_per_item() {
            return Ok(());
        }
        let placed =
            self.options.scope.iter().map(|&index| (&self.project.flow.loops[index], self.placements[index]));
        let warnings = preflight::check_loops(&Vec::from_iter(placed))?;
        warnings.into_iter().for_each(|text| self.notice(Level::Warning, text));
        Ok(())
    }

    fn settle_sandbox(&mut self) -> Result<()> {
        let placed =
            self.options.scope.iter().map(|&index| (&self.project.flow.loops[index], self.placements[index]));
        let in_force = sandbox::settle(&Vec::from_iter(placed), self.git.as_ref().map(|(repo, _)| repo))?;
        self.notices.insert(0, in_force);
        Ok(())
    }

    fn fit_agents(&mut self) {
        let most = process::most_commands();
        if self.options.agents > most {
            let text = format!(
                "the limit on open files leaves room for {most} of the {} agents; raise it with `ulimit -n`",
                self.options.agents
            );
            self.notice(Level::Warning, text);
            self.options.agents = most;
        }
        let asked = self.options.agents;
        let most = |spec: &Loop| if spec.assigns_items() { spec.max_agents.unwrap_or(asked) } else { 1 };
        let why = |spec: &Loop| match (spec.assigns_items(), &spec.tracker) {
            (true, _) => "that is its maximum",
            (false, Some(_)) => "its prompt is written for one agent",
            (false, None) => "it has no items to share out",
        };
        let fewer = self.loops().filter(|spec| most(spec) < asked);
        let mut texts: Vec<String> = fewer
            .map(|spec| format!("{} runs {} of the {asked} agents: {}", spec.key, most(spec), why(spec)))
            .collect();
        if self.options.watch {
            texts.push("when nothing is left, this run waits for new items and answers, at no cost".into());
        }
        if self.loops().any(|spec| spec.prompt.is_none() && spec.gate.is_none()) {
            let mut text = String::from("no --gate, so nothing checks an agent's word that an item is done");
            if let Some(line) = detect::test_command(&self.project.root) {
                text += &format!("; to have this project's tests do so, add --gate {}", text::quoted(&line));
            }
            texts.push(text);
        }
        for spec in self.loops().filter(|spec| spec.review.is_some() && spec.reviewer().is_none()) {
            let key = &spec.key;
            texts.push(format!(
                "{key} gets no reviewer: that needs items which ralph ticks on the agent's promise"
            ));
        }
        let is_strict = self.loops().all(|spec| spec.worktree.sandbox.is_strict());
        if !is_strict && self.agents().any(|agent| agent.permissions == Permissions::Full) {
            texts.push("agents skip permission checks, and can run any command as you".into());
        }
        if !is_strict && let Some(agent) = self.agents().find(|agent| agent.program.never_asks()) {
            let name = agent.program.name();
            texts.push(format!("{name} never asks for permission, and can run any command as you"));
        }
        texts.into_iter().for_each(|text| self.notice(Level::Info, text));
        self.options.agents = asked.min(self.loops().map(most).fold(0, usize::saturating_add)).max(1);
    }

    fn check_gates(&mut self) {
        if self.loops().any(|spec| spec.gate.is_some()) {
            return;
        }
        if self.loops().any(|spec| spec.prove) {
            self.notice(
                Level::Warning,
                "`prove` needs a gate to run the tests with, so nothing is proved".into(),
            );
        }
        if let Some(text) = last_gate::reminder(&self.project.state) {
            self.notice(Level::Warning, text);
        }
    }

    fn explain_billing(&mut self) {
        let lines: BTreeSet<String> = self.agents().filter_map(launch::billing).collect();
        lines.into_iter().for_each(|line| self.notice(Level::Info, line));
    }

    fn find_servers(&mut self) {
        let mut texts = Vec::new();
        for spec in self.loops().filter(|spec| !spec.mcp.is_empty()) {
            let (found, problems) = mcp_client::for_cli(&self.project.root, &spec.mcp);
            texts
                .extend(problems.iter().map(|problem| format!("{problem}; {} goes on without it", spec.key)));
            if found.is_some() && !spec.agent.program.takes_mcp_servers() {
                let name = spec.agent.program.name();
                texts.push(format!(
                    "the {name} agent of {} cannot be handed MCP servers; set them up in the agent itself",
                    spec.key
                ));
            }
        }
        texts.into_iter().for_each(|text| self.notice(Level::Warning, text));
    }

    fn load_breaker(&mut self) -> Result<()> {
        let path = runs::breaker_file(&self.project);
        let stored: Option<Breaker> = record::load(&path)?;
        if stored.is_none() && path.exists() {
            self.notice(
                Level::Warning,
                format!("{} is corrupt, so the circuit breaker starts closed", path.display()),
            );
        }
        let rules = self.project.flow.breaker;
        self.breaker = stored.unwrap_or_default().at(&rules, Utc::now());
        if self.breaker.state == BreakerState::Open
            && let Some(time) = self.breaker.cools_at(&rules)
        {
            self.breaker.reason +=
                &format!("; it cools down at {}", time.with_timezone(&Local).format("%H:%M"));
        }
        if self.breaker.state != BreakerState::Closed {
            self.notices
                .push(EventKind::Breaker { state: self.breaker.state, reason: self.breaker.reason.clone() });
        }
        Ok(())
    }
}
