use serde_json::json;

use super::*;

fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, text)| {
        crate::system::fs::write_atomic(&root.path().join(path), text.as_bytes()).unwrap()
    });
    root
}

#[test]
fn both_files_are_read_with_comments_and_the_env_file() {
    let vscode = "\u{feff}{ // search\r\n\"servers\": {\"web\": {\"url\": \"http://h/${WS_PATH:-mcp}\", \
        \"headers\": {\"K\": \"Bearer ${input:ws-token}\"},}, \"docs\": {\"command\": \"other\"}}}";
    let own =
        r#"{"mcpServers": {"docs": {"command": "d", "args": ["${env:WS_TOKEN}", 1], "env": {"N": 2}}}}"#;
    let root =
        project(&[(".vscode/mcp.json", vscode), (".mcp.json", own), (".env", "\u{feff}WS_TOKEN='a$b'\r\n")]);
    let (servers, problems) = for_cli(root.path(), &["web".into(), "docs".into(), "none".into()]);
    let expected = json!({
        "web": {"url": "http://h/mcp", "headers": {"K": "Bearer a$b"}},
        "docs": {"command": "d", "args": ["a$b", "1"], "env": {"N": "2"}},
    });
    assert_eq!((servers, problems), (Some(expected), vec![not_set_up("none")]));
}

#[test]
fn a_fault_is_named_with_its_line_and_never_with_a_secret() {
    let entry = |fields: &str| format!("{{\"servers\": {{\n\"a\": {fields}}}}}");
    for (config, env, expected) in [
        (entry(r#"{"url": "${WS_UNSET}"}"#), "", ".mcp.json:2: WS_UNSET is not set"),
        (entry("{}"), "", ".mcp.json:2: it has neither"),
        (entry("{"), "", ".mcp.json:"),
        (entry(r#"{"command": "a"}"#), "A=1\nKEY=hunter two\n", ".env:2: this line cannot be read"),
    ] {
        let root = project(&[(".mcp.json", &config), (".env", env)]);
        let problem = find(root.path(), "a").err().unwrap().to_string();
        assert!(problem.contains(expected) && !problem.contains("hunter"), "{problem}");
    }
}
