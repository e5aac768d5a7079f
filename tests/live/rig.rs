//! A sandbox with one real agent CLI, which can reach nothing but `mock_model.py`.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::machine::Machine;
use crate::support::agents::{Route, expected};
use crate::support::{RALPH, Ran, Running, Sandbox, observe};
use crate::tools;

/// Each run has a network of its own, so the port is always free.
const PORT: &str = "8399";
const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/mock_model.py");

pub struct Rig {
    sandbox: Sandbox,
    pub cli: &'static str,
    machine: Machine,
    mock_options: Vec<String>,
    codex_home: tempfile::TempDir,
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    pub fn new(cli: &'static str) -> Self {
        Self::with_model_at(cli, &format!("http://127.0.0.1:{PORT}"))
    }

    /// The model is not on loopback, and with `https` has a certificate that is made here.
    pub fn behind_a_name(cli: &'static str, scheme: &str, machine: Machine) -> Self {
        let mut rig = Self::with_model_at(cli, &format!("{scheme}://model.test:{PORT}"));
        rig.machine = machine;
        rig.mock_options = vec!["--address".into(), "192.0.2.1".into()];
        if scheme == "https" {
            let [certificate, key] =
                ["model.pem", "model.key"].map(|name| rig.outside(name).display().to_string());
            let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=model.test -addext subjectAltName=DNS:model.test";
            let mut openssl = rig.command(tools::system("openssl"));
            openssl.args(request.split(' ')).args(["-out", &certificate, "-keyout", &key]);
            Ran::from(openssl.output().unwrap()).exits(0);
            rig.sandbox.set_env("NODE_EXTRA_CA_CERTS", &certificate);
            rig.mock_options.extend(["--tls".into(), certificate, key]);
        }
        rig
    }

    fn with_model_at(cli: &'static str, url: &str) -> Self {
        let mut sandbox = Sandbox::new();
        for program in [cli].into_iter().chain((cli == "pi").then_some("pi-acp")) {
            symlink(tools::npm_bin(program), sandbox.outside("bin").join(program)).unwrap();
        }
        symlink(tools::node(), sandbox.outside("bin/node")).unwrap();
        // codex does not set up its sandbox under the system's temporary folder.
        let codex_home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let v1 = format!("{url}/v1");
        let mut configure =
            |env: &[(&str, &str)]| env.iter().for_each(|(name, value)| sandbox.set_env(name, value));
        configure(&[("SHELL", tools::system("bash").to_str().unwrap())]);
        let file = match cli {
            "claude" | "claude-agent-acp" => {
                configure(&[("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", "dummy")]);
                configure(&[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")]);
                None
            }
            "codex" => {
                configure(&[("CODEX_HOME", codex_home.path().to_str().unwrap()), ("MOCK_API_KEY", "dummy")]);
                let provider = format!(
                    "name = 'mock'\nbase_url = '{v1}'\nenv_key = 'MOCK_API_KEY'\nwire_api = 'responses'"
                );
                let config = format!("model_provider = 'mock'\n[model_providers.mock]\n{provider}\n");
                Some((codex_home.path().join("config.toml"), config))
            }
            "gemini" => {
                configure(&[("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", "dummy")]);
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                });
                Some((sandbox.outside("home/.gemini/settings.json"), settings.to_string()))
            }
            "opencode" => {
                configure(&[("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("OPENCODE_DISABLE_AUTOUPDATE", "1")]);
                let config = json!({"provider": {"mock": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": v1, "apiKey": "dummy"},
                    "models": {"m": {"cost": {"input": 3, "output": 15}}},
                }}});
                Some((sandbox.outside("home/.config/opencode/opencode.json"), config.to_string()))
            }
            "qwen" => {
                configure(&[("OPENAI_BASE_URL", &v1), ("OPENAI_API_KEY", "dummy")]);
                let settings = json!({
                    "security": {"auth": {"selectedType": "openai"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    // It would ask the model what to remember, after each turn.
                    "memory": {"enableManagedAutoMemory": false},
                });
                Some((sandbox.outside("home/.qwen/settings.json"), settings.to_string()))
            }
            "kimi" => {
                configure(&[("KIMI_DISABLE_TELEMETRY", "1"), ("KIMI_CODE_NO_AUTO_UPDATE", "1")]);
                let model = |name| {
                    format!(
                        "[models.{name}]\nprovider = 'mock'\nmodel = '{name}'\nmax_context_size = 200000\n"
                    )
                };
                let provider =
                    format!("[providers.mock]\ntype = 'openai'\nbase_url = '{v1}'\napi_key = 'dummy'\n");
                let config =
                    format!("default_model = 'other'\n{provider}{}{}", model("other"), model("mock-model"));
                Some((sandbox.outside("home/.kimi-code/config.toml"), config))
            }
            "pi" => {
                configure(&[("PI_OFFLINE", "1")]);
                let config = json!({"providers": {"mock": {
                    "baseUrl": v1,
                    "apiKey": "dummy",
                    "api": "openai-completions",
                    "models": [{"id": "other"}, {"id": "m"}],
                }}});
                Some((sandbox.outside("home/.pi/agent/models.json"), config.to_string()))
            }
            _ => {
                configure(&[("COPILOT_PROVIDER_BASE_URL", &v1), ("COPILOT_PROVIDER_API_KEY", "dummy")]);
                configure(&[("COPILOT_OFFLINE", "true")]);
                None
            }
        };
        if let Some((path, text)) = file {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self { sandbox, cli, machine: Machine::Root, mock_options: Vec::new(), codex_home }
    }

    /// Left alone, most agents retry a failing provider for minutes.
    pub fn with_few_retries(mut self) -> Self {
        let add_setting = |path: &str, key: &str, value: Value| {
            let path = self.outside("home").join(path);
            let mut settings: Value =
                serde_json::from_slice(&fs::read(&path).unwrap_or(b"{}".into())).unwrap();
            settings[key] = value;
            fs::write(path, settings.to_string()).unwrap();
        };
        match self.cli {
            "claude" | "claude-agent-acp" => self.sandbox.set_env("CLAUDE_CODE_MAX_RETRIES", "1"),
            "codex" => {
                let path = self.codex_home.path().join("config.toml");
                let config = fs::read_to_string(&path).unwrap();
                fs::write(path, config + "request_max_retries = 0\nstream_max_retries = 1\n").unwrap();
            }
            "gemini" => add_setting(".gemini/settings.json", "general", json!({"maxAttempts": 1})),
            "kimi" => self.sandbox.set_env("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP", "2"),
            "pi" => {
                add_setting(".pi/agent/settings.json", "retry", json!({"maxRetries": 1, "baseDelayMs": 1}))
            }
            _ => {}
        }
        self
    }

    /// The keys that choose this agent and its model.
    pub fn agent_keys(&self) -> String {
        match expected(self.cli).route {
            Route::AcpCommand => format!("acp: [{}], model: {}", self.cli, self.model()),
            Route::Native | Route::Preset => format!("cli: {}, model: {}", self.cli, self.model()),
        }
    }

    /// Makes this a project whose test command `ralph init` finds: `npm test` runs each script in `tests/`.
    pub fn with_tests(&self) -> &Self {
        symlink(tools::installed("node/bin/npm"), self.outside("bin/npm")).unwrap();
        self.write("package.json", json!({"scripts": {"test": "sh test.sh"}}).to_string())
            .write("test.sh", "for test in tests/*.sh; do sh \"$test\" || exit 1; done\n")
            .write("tests/smoke.sh", "true\n");
        self
    }

    /// The item of each launch so far, in all runs.
    pub fn launched_items(&self) -> Vec<String> {
        let launches = observe::events(self, "launch_started");
        launches.iter().map(|launch| launch["item"]["id"].as_str().unwrap().into()).collect()
    }

    /// A model that this CLI will send to the mock.
    pub fn model(&self) -> &'static str {
        match self.cli {
            "claude" => "claude-sonnet-4-5",
            "gemini" => "gemini-2.5-pro",
            "claude-agent-acp" => "sonnet",
            "opencode" | "pi" => "mock/m",
            "copilot" => "gpt-4.1",
            _ => "mock-model",
        }
    }

    /// A step in which the model writes a new file with the CLI's own editing tool.
    pub fn writes(&self, path: &str, text: &str) -> Value {
        match self.cli {
            "claude" | "claude-agent-acp" => {
                json!({"tool": "Write", "input": {"file_path": path, "content": text}})
            }
            "gemini" => json!({"tool": "write_file", "input": {"file_path": path, "content": text}}),
            "opencode" => json!({"tool": "write", "input": {"filePath": path, "content": text}}),
            "kimi" => json!({"tool": "Write", "input": {"path": path, "content": text}}),
            "pi" => json!({"tool": "write", "input": {"path": path, "content": text}}),
            // Their tools take only absolute paths, and a worktree's is not known in advance.
            "copilot" | "qwen" => json!({"shell": format!("echo '{}' > {path}", text.trim_end())}),
            _ => {
                let lines: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
                json!({"shell": format!("apply_patch <<'EOF'\n{patch}\nEOF")})
            }
        }
    }

    /// A step in which the model calls a tool of an MCP server.
    pub fn calls(&self, server: &str, tool: &str, input: Value) -> Value {
        match self.cli {
            "codex" => json!({"namespace": format!("mcp__{server}"), "tool": tool, "input": input}),
            "opencode" => json!({"tool": format!("{server}_{tool}"), "input": input}),
            "copilot" => json!({"tool": format!("{server}-{tool}"), "input": input}),
            _ => json!({"tool": format!("mcp__{server}__{tool}"), "input": input}),
        }
    }

    /// Runs ralph while the mock plays these scenes; its docstring has the format.
    pub fn play(&self, scenes: &Value, args: &[&str]) -> Ran {
        self.beside_the_mock(scenes, Path::new(RALPH)).args(args).output().unwrap().into()
    }

    pub fn start_playing(&self, scenes: &Value, args: &[&str]) -> Running {
        self.start(self.beside_the_mock(scenes, Path::new(RALPH)).args(args))
    }

    /// Starts `program` in a network of its own, where the mock plays these scenes.
    pub fn beside_the_mock(&self, scenes: &Value, program: &Path) -> Command {
        let script = self.outside("scenes.json");
        fs::write(&script, scenes.to_string()).unwrap();
        let (python, log) = (tools::installed("venv/bin/python"), self.outside("out/requests"));
        let mut mock = vec![python.to_str().unwrap(), MOCK, "--port", PORT];
        mock.extend(["--script", script.to_str().unwrap(), "--log", log.to_str().unwrap()]);
        mock.extend(self.mock_options.iter().map(String::as_str));
        mock.push("--");
        self.machine.command(self, &mock, program)
    }

    /// The bodies of the requests so far that played a step.
    pub fn requests(&self) -> Vec<String> {
        let all =
            self.noted("requests").into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
        all.filter(|request| !request["step"].is_null()).map(|request| request["body"].to_string()).collect()
    }
}
