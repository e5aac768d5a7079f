//! What ralph knows of the agents that it reaches through the Agent Client Protocol, one row each.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Lists of words are written with spaces between them.
#[derive(Debug, PartialEq, Eq)]
pub struct Preset {
    pub name: &'static str,
    /// `path` replaces this.
    pub program: &'static str,
    /// What makes the program speak the protocol.
    pub args: &'static str,
    /// Where the model is named, if not through the protocol.
    pub model_flag: Option<&'static str>,
    pub install_hint: &'static str,
    pub login_hint: &'static str,
    pub hosts: &'static str,
    pub base_url_variable: Option<&'static str>,
    pub folders: &'static [AgentFolder],
    pub reports: Reports,
    /// The mode in which it asks before it acts. `None` if it never asks.
    pub asking_mode: Option<&'static str>,
    /// The mode for `permissions: read`, if it edits without asking in the other.
    pub reading_mode: Option<&'static str>,
    pub takes_mcp_servers: bool,
    /// How the notices start that it sends, as if the model had said them, while it retries.
    pub retry_notices: &'static [&'static str],
}

/// A folder in which an agent keeps its files.
#[derive(Debug, PartialEq, Eq)]
pub struct AgentFolder {
    /// From the user's home.
    pub path: &'static str,
    /// Names another place for it.
    pub variable: Option<&'static str>,
    pub settings: &'static str,
    pub logins: &'static str,
}

/// What an agent tells of its spending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reports {
    Nothing,
    Tokens,
    /// Its first reply shows.
    Unknown,
}

/// For agents that work with whichever provider the user has a key for.
const COMMON_PROVIDERS: &str = "api.anthropic.com console.anthropic.com platform.claude.com api.openai.com \
    auth.openai.com chatgpt.com generativelanguage.googleapis.com openrouter.ai";

const USUAL: Preset = Preset {
    name: "acp",
    program: "",
    args: "",
    model_flag: None,
    install_hint: "",
    login_hint: "start the agent by itself, and log in there",
    hosts: "",
    base_url_variable: None,
    folders: &[],
    reports: Reports::Unknown,
    asking_mode: Some("default"),
    reading_mode: None,
    takes_mcp_servers: true,
    retry_notices: &[],
};

static PRESETS: [Preset; 7] = [
    Preset {
        name: "qwen",
        program: "qwen",
        args: "--acp",
        model_flag: Some("--model"),
        install_hint: "install it with `npm install -g @qwen-code/qwen-code`",
        login_hint: "run `qwen` and type /auth, or set OPENAI_API_KEY",
        hosts: "chat.qwen.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com dashscope-us.aliyuncs.com \
            *.dashscope.aliyuncs.com",
        base_url_variable: Some("OPENAI_BASE_URL"),
        folders: &[AgentFolder {
            path: ".qwen",
            variable: Some("QWEN_HOME"),
            settings: "settings.json .env QWEN.md agents commands extensions skills",
            logins: "oauth_creds.json",
        }],
        reports: Reports::Tokens,
        ..USUAL
    },
    Preset {
        name: "kimi",
        program: "kimi",
        args: "acp",
        install_hint: "install it with `npm install -g @moonshot-ai/kimi-code`",
        login_hint: "run `kimi login`",
        hosts: "api.kimi.com auth.kimi.com api.kimi.ai auth.kimi.ai api.moonshot.ai api.moonshot.cn",
        folders: &[AgentFolder {
            path: ".kimi-code",
            variable: Some("KIMI_CODE_HOME"),
            settings: "config.toml mcp.json AGENTS.md skills",
            logins: "credentials",
        }],
        reports: Reports::Nothing,
        reading_mode: Some("plan"),
        ..USUAL
    },
    Preset {
        name: "pi",
        program: "pi-acp",
        install_hint: "install it with `npm install -g pi-acp @earendil-works/pi-coding-agent`",
        login_hint: "run `pi` and type /login",
        hosts: COMMON_PROVIDERS,
        folders: &[
            AgentFolder {
                path: ".pi/agent",
                variable: Some("PI_CODING_AGENT_DIR"),
                settings: "settings.json models.json AGENTS.md extensions prompts skills",
                logins: "auth.json",
            },
            AgentFolder { path: ".pi/pi-acp", variable: None, settings: "", logins: "" },
        ],
        reports: Reports::Nothing,
        asking_mode: None,
        takes_mcp_servers: false,
        retry_notices: &["Retrying (attempt ", "Retrying...", "Retry finished, resuming."],
        ..USUAL
    },
    Preset {
        name: "cursor",
        program: "cursor-agent",
        args: "acp",
        install_hint: "install Cursor's CLI",
        login_hint: "run `cursor-agent login`, or set CURSOR_API_KEY",
        hosts: "*.cursor.sh",
        folders: &[
            AgentFolder {
                path: ".cursor",
                variable: Some("CURSOR_CONFIG_DIR"),
                settings: "cli-config.json mcp.json rules",
                logins: "",
            },
            AgentFolder {
                path: ".config/cursor",
                variable: None,
                settings: "cli-config.json",
                logins: "auth.json",
            },
        ],
        reading_mode: Some("ask"),
        ..USUAL
    },
    Preset {
        name: "goose",
        program: "goose",
        args: "acp",
        install_hint: "install Goose's CLI",
        login_hint: "run `goose configure`",
        hosts: COMMON_PROVIDERS,
        folders: &[AgentFolder {
            path: ".config/goose",
            variable: None,
            settings: "config.yaml secrets.yaml permission.yaml .goosehints",
            logins: "",
        }],
        asking_mode: Some("approve"),
        ..USUAL
    },
    Preset {
        name: "kiro",
        program: "kiro-cli",
        args: "acp",
        install_hint: "install Kiro's CLI",
        login_hint: "run `kiro-cli login`",
        hosts: "*.kiro.dev q.us-east-1.amazonaws.com q.eu-central-1.amazonaws.com oidc.us-east-1.amazonaws.com",
        folders: &[
            AgentFolder {
                path: ".kiro",
                variable: None,
                settings: "settings agents steering skills",
                logins: "",
            },
            AgentFolder {
                path: ".local/share/kiro-cli",
                variable: None,
                settings: "",
                logins: "data.sqlite3",
            },
        ],
        ..USUAL
    },
    Preset {
        name: "droid",
        program: "droid",
        args: "exec --output-format acp",
        install_hint: "install Factory's CLI",
        login_hint: "run `droid` and log in, or set FACTORY_API_KEY",
        hosts: "*.factory.ai",
        folders: &[AgentFolder {
            path: ".factory",
            variable: None,
            settings: "settings.json mcp.json AGENTS.md commands droids skills",
            logins: "",
        }],
        ..USUAL
    },
];

impl Preset {
    /// For the command in `acp:`.
    pub const ANY: &Self = &USUAL;

    pub fn names() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|preset| preset.name)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    pub fn is_any(&self) -> bool {
        self.name == USUAL.name
    }
}

/// Only the name travels, so a worker goes by its own row.
impl Serialize for Preset {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Preset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        if name == USUAL.name {
            return Ok(Preset::ANY);
        }
        Preset::named(&name).ok_or_else(|| de::Error::custom(format!("unknown agent CLI `{name}`")))
    }
}
