use std::path::{Path, PathBuf};

use super::*;
use crate::model::diagnostic::Result;
use crate::model::flow::Overrides;

const FLOW: &str = "loops:\n  a-loop:\n    prompt: p.md # mine\n    tracker: tracker.md\n";

struct Tree(tempfile::TempDir);

impl Tree {
    fn with(files: &[(&str, &str)]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            std::fs::create_dir_all(tree.at(path).parent().unwrap()).unwrap();
            std::fs::write(tree.at(path), text).unwrap();
        }
        tree
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn find(&self, cwd: &str, choice: Option<&str>) -> Result<Project> {
        find(&self.at(cwd), choice, &Overrides::default())
    }

    fn refusal(&self, cwd: &str, choice: Option<&str>) -> String {
        self.find(cwd, choice).unwrap_err().to_string()
    }
}

#[test]
fn the_only_flow_is_found_from_any_subfolder_but_not_from_another_repository() {
    let tree = Tree::with(&[
        (".ralph-flow/app/ralphflow.yaml", FLOW),
        ("a/b/.ralph-flow/.state/x", ""),
        ("lib/.git", ""),
    ]);
    for cwd in ["", "a/b", ".ralph-flow/app"] {
        let project = tree.find(cwd, None).unwrap();
        assert_eq!((project.root, project.state), (tree.at(""), tree.at(".ralph-flow/.state/app")));
    }
    assert!(tree.refusal("lib", None).contains("ralph init"));
}

#[test]
fn several_flows_are_listed_and_a_broken_one_hides_no_other() {
    let tree = Tree::with(&[
        ("p/ralphflow.yaml", FLOW),
        ("p/.ralph-flow/app/ralphflow.yaml", FLOW),
        ("p/.ralph-flow/torn/ralphflow.yaml", "loops: ["),
        ("p/.ralph-flow/torn/tracker.md", ""),
        ("p/.ralph-flow/.templates/ralphflow.yaml", FLOW),
    ]);
    assert!(tree.refusal("p", None).contains("several flows: p, app, torn"));
    assert!(tree.refusal("p", Some("ap")).contains("did you mean `app`?"));
    assert!(tree.refusal("p", Some(".ralph-flow/torn/tracker.md")).contains("not valid YAML"));
    let loaded: Vec<bool> = all(&tree.at("p")).iter().map(|each| each.project.is_ok()).collect();
    assert_eq!(loaded, [true, true, false]);
    let ways = [("p", Some("app")), ("", Some("p/.ralph-flow/app")), ("p/.ralph-flow/app", None)];
    for (cwd, choice) in ways {
        assert_eq!(tree.find(cwd, choice).unwrap().state, tree.at("p/.ralph-flow/.state/app"));
    }
}

#[test]
fn a_checklist_has_one_state_folder_however_it_is_named() {
    let tree = Tree::with(&[(".git", ""), ("a/tasks.md", ""), ("b/tasks.md", "")]);
    std::os::unix::fs::symlink("a/tasks.md", tree.at("link.md")).unwrap();
    let project = tree.find("a", Some("tasks.md")).unwrap();
    let only = &project.flow.loops[0];
    assert_eq!(
        (&project.root, &*project.flow.name, project.layout),
        (&tree.at(""), "a/tasks.md", Layout::Checklist)
    );
    assert_eq!((&only.prompt, &only.prefix, only.worktree.isolated), (&None, &None, true));
    assert_eq!(project.own_files(), [tree.at("a/tasks.md")]);
    for (cwd, choice) in [("", "./a/tasks.md"), ("b", "../a/tasks.md"), ("b", "a/tasks.md"), ("", "link.md")]
    {
        assert_eq!(tree.find(cwd, Some(choice)).unwrap().state, project.state, "{choice}");
    }
    assert_ne!(tree.find("b", Some("tasks.md")).unwrap().state, project.state);
    assert!(tree.refusal("a", None).contains("ralph run tasks.md"));
}

#[test]
fn a_shared_folder_is_never_the_root_by_accident() {
    use std::os::unix::fs::PermissionsExt;
    let tree = Tree::with(&[
        ("tmp/.ralph-flow/app/ralphflow.yaml", FLOW),
        ("tmp/p/q/tasks.md", ""),
        ("tmp/r/x", ""),
    ]);
    std::fs::set_permissions(tree.at("tmp"), std::fs::Permissions::from_mode(0o1777)).unwrap();
    assert_eq!(tree.find("tmp/p", Some("q/tasks.md")).unwrap().root, tree.at("tmp/p"));
    assert_eq!(tree.find("tmp/r", Some("../p/q/tasks.md")).unwrap().root, tree.at("tmp/p/q"));
    assert!(tree.find("tmp/p", None).is_err() && tree.find("tmp", None).is_ok());
}

#[test]
fn a_flow_file_is_read_in_any_encoding_and_letter_case_up_to_its_limit() {
    let tree = Tree::with(&[("plain.yml", FLOW), ("huge.yaml", &"#".repeat(2 << 20))]);
    let wide: Vec<u8> = format!("\u{feff}{FLOW}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(tree.at("WIDE.YAML"), wide).unwrap();
    let loops = |name| tree.find("", Some(name)).unwrap().flow.loops;
    assert_eq!(loops("WIDE.YAML"), loops("plain.yml"));
    assert!(tree.refusal("", Some("huge.yaml")).contains("large"));
}

#[test]
fn a_loops_tracker_resolves_to_its_flow() {
    let flow = FLOW.replace("tracker.md", "../../tasks.md");
    let tree = Tree::with(&[(".ralph-flow/app/ralphflow.yaml", &flow), ("tasks.md", "")]);
    let project = tree.find("", Some("tasks.md")).unwrap();
    assert_eq!((&*project.flow.name, project.loop_of(&tree.at("tasks.md"))), ("app", Some(0)));
    assert!(project.own_files().contains(&tree.at("tasks.md")));
}

#[test]
fn no_two_sources_share_a_state_folder() {
    let long = "deep/".repeat(80);
    let sources = [
        "tasks.md",
        ".ralph-flow/tasks.md/ralphflow.yaml",
        "TODO",
        ".ralph-flow/TODO/ralphflow.yaml",
        "a/b.md",
        "a%2Fb.md",
        "ralphflow.yaml",
        &format!("a/{long}t.md"),
        &format!("b/{long}t.md"),
    ];
    let root = Path::new("/p");
    let states: std::collections::BTreeSet<_> =
        sources.iter().map(|source| places::state(root, &root.join(source))).collect();
    assert_eq!(states.len(), sources.len());
    assert!(states.iter().all(|state| state.file_name().unwrap().len() < 255));
}

#[test]
fn operations_fail_by_kind() {
    let tree = Tree::with(&[
        (".ralph-flow/app/ralphflow.yaml", FLOW),
        (".ralph-flow/app/stories.md", "## STORY-1: a\n"),
    ]);
    let (root, project) = (&tree.at(""), tree.find("", None).unwrap());
    flows::set_model(&project, "a-loop", Some("big")).unwrap();
    assert_eq!(flows::config(&project).unwrap()["_rawYaml"], format!("{FLOW}    model: big\n"));

    let now = chrono::DateTime::UNIX_EPOCH;
    let stamps: Vec<String> = (0..10).map(|_| archive::archive(&project, now).unwrap().timestamp).collect();
    let newest = &archive::list(root, "app").unwrap()[0];
    assert_eq!(
        (&*newest.timestamp, newest.summary.story_count, newest.file_count),
        ("1970-01-01_00-00-10", 1, 2)
    );
    assert_eq!(archive::files(root, "app", &stamps[0]).unwrap(), ["ralphflow.yaml", "stories.md"]);
    let read = |path| archive::read(root, "app", &stamps[0], path).map_err(|refusal| refusal.kind);
    assert_eq!(read("stories.md").as_deref(), Ok("## STORY-1: a\n"));
    assert_eq!((read("../x"), read("x")), (Err(RefusalKind::Forbidden), Err(RefusalKind::Missing)));

    templates::clone(root, "ralph", "mine").unwrap();
    templates::set_prompt(root, "mine", "ralph-loop", "New.").unwrap();
    assert_eq!(templates::open(root, "mine").unwrap().prompt("ralph-loop").unwrap().1, "New.");
    assert_eq!(
        templates::set_prompt(root, "ralph", "ralph-loop", "").unwrap_err().kind,
        RefusalKind::Forbidden
    );
    assert_eq!(templates::clone(root, "ralph", "mine").unwrap_err().kind, RefusalKind::Exists);
    assert_eq!(flows::delete(root, "..").unwrap_err().kind, RefusalKind::Invalid);
    flows::delete(root, "app").unwrap();
    assert_eq!(flows::delete(root, "app").unwrap_err().kind, RefusalKind::Missing);
    assert_eq!(archive::list(root, "app").unwrap().len(), 10);
}
