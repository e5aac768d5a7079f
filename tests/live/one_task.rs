//! `ralph do` as a first run, with a real CLI and a real test runner.

use serde_json::json;

use crate::rig::Rig;

#[test]
fn one_sentence_becomes_one_verified_commit() {
    let rig = Rig::new("claude");
    rig.with_tests().commit();
    let steps = [
        rig.writes("greeting.txt", "hello\n"),
        rig.writes("tests/greeting.sh", "grep -q hello greeting.txt\n"),
        json!({"text": "I wrote it.\n\n<promise>DONE</promise>"}),
    ];
    let scenes = json!([{"when": ["Write the greeting"], "steps": steps}]);
    let ran = rig.play(&scenes, &["do", "Write the greeting", "--model", rig.model()]).exits(0);
    ran.says("agent  claude (found on PATH").says("gate   npm test").says("TASK-1 landed on main");
    assert_eq!(rig.git(&["show", "--format=", "--name-only"]), "greeting.txt\ntests/greeting.sh");
    assert_eq!(rig.git(&["rev-list", "--count", "HEAD"]), "2");
    assert_eq!(rig.git(&["status", "--porcelain"]), "");
}
