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
        (entry(r#"{"command": "${WS_KEY}"}"#), "A=1\nWS_KEY hunter two\n", ".mcp.json:2: WS_KEY is not set"),
    ] {
        let root = project(&[(".mcp.json", &config), (".env", env)]);
        let problem = find(root.path(), "a").err().unwrap().to_string();
        assert!(problem.contains(expected) && !problem.contains("hunter"), "{problem}");
    }
}

#[test]
fn an_env_file_is_read_as_people_write_it() {
    let env = "WS_A=My App\nexport WS_B = Bob's \"App\" # shown\njust words\nWS_C=C:\\tools\nWS_D=${WS_A}!\n\
        WS_E=\"two\nlines\"\nWS_F=a#b\n";
    let args = ["A", "B", "C", "D", "E", "F"].map(|name| format!("${{WS_{name}}}"));
    let config = json!({"mcpServers": {"a": {"command": "a", "args": args}}}).to_string();
    let root = project(&[(".mcp.json", &config), (".env", env)]);
    let servers = for_cli(root.path(), &["a".into()]).0.unwrap();
    let expected = json!(["My App", "Bob's \"App\"", "C:\\tools", "My App!", "two\nlines", "a#b"]);
    assert_eq!(servers["a"]["args"], expected);
}
