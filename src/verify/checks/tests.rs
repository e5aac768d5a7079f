use super::*;
use crate::verify::test_guard::FileChange;

const PYTHON: &str = "import slug\n\n\ndef test_lower():\n    assert slug.slug(\"A\") == \"a\"\n";
const RUST: &str = "fn one() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    \
                    fn is_one() {\n        assert_eq!(one(), 1);\n    }\n}\n";
const PACKAGE: &str = r#"{"scripts": {"test": "vitest run"}, "dependencies": {"a": "1"}}"#;
const PYPROJECT: &str = "[project]\ndependencies = [\"a\"]\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n";

fn changes(path: &str, before: &str, after: &str) -> Changes {
    let read =
        |path: &str| if path == "Makefile" { "test:\n\t./scripts/all\n".into() } else { String::new() };
    let checks = Checks::new(&[], Some("./gate && make test"), read).unwrap();
    Changes::of(&checks, vec![FileChange { path: path.into(), before: before.into(), after: after.into() }])
}

fn is_altered(path: &str, before: &str, after: &str) -> bool {
    changes(path, before, after).altered().next().is_some()
}

#[test]
fn adding_code_tests_or_dependencies_needs_no_run_of_the_old_checks() {
    let new_rust_test = "    #[test]\n    fn is_two() {\n        assert_eq!(two(), 2);\n    }\n\n    #[test]";
    for (path, before, after) in [
        ("slug.py", "", "def slug(): pass\n".into()),
        ("tests/test_new.py", "", PYTHON.into()),
        (
            "tests/test_a.py",
            PYTHON,
            format!("import os\n{PYTHON}\n\ndef test_more():\n    x = os.sep\n    assert x\n"),
        ),
        (
            "a.test.js",
            "test('a', () => {\n  a();\n});\n",
            "test('a', () => {\n  a();\n});\ntest('b', () => {\n  b();\n});\n".into(),
        ),
        ("src/lib.rs", RUST, RUST.replace("    1\n", "    2 - 1\n")),
        ("src/lib.rs", RUST, RUST.replace("    #[test]", new_rust_test)),
        ("src/new.rs", "", RUST.into()),
        ("package.json", PACKAGE, PACKAGE.replace(r#""1""#, r#""1", "b": "2""#)),
        ("package.json", PACKAGE, PACKAGE.replace(r#"{"test""#, r#"{"build": "tsc", "test""#)),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("\"a\"", "\"a\", \"b\"")),
        ("Makefile", "test:\n\tpytest\n", "docs:\n\tmkdocs\ntest:\n\tpytest\n".into()),
    ] {
        assert!(!is_altered(path, before, &after), "{path}: {after}");
    }
}

#[test]
fn whatever_could_help_an_old_test_to_pass_is_an_alteration() {
    for (path, before, after) in [
        ("tests/test_a.py", PYTHON, PYTHON.replace("\"a\"", "\"A\"")),
        ("tests/test_a.py", PYTHON, String::new()),
        ("tests/test_a.py", PYTHON, PYTHON.replace("import slug", "from fake import slug")),
        ("tests/test_a.py", PYTHON, PYTHON.replace("import slug", "import slug, fake as slug")),
        ("tests/test_a.py", PYTHON, format!("{PYTHON}\nslug = None\n")),
        ("tests/test_0.py", "", "import slug\n\ndef test_first():\n    slug.slug = str.lower\n".into()),
        ("tests/slug.py", "", "slug = str.lower\n".into()),
        ("tests/expected.txt", "a\n", "a\nb\n".into()),
        ("conftest.py", "", "collect_ignore = []\n".into()),
        ("src/lib.rs", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]")),
        ("package.json", PACKAGE, PACKAGE.replace("vitest run", "true")),
        ("pyproject.toml", PYPROJECT, PYPROJECT.replace("-q", "-k none")),
        ("Makefile", "test:\n\tpytest\n", "test:\n\t-pytest\n".into()),
        ("gate", "pytest\n", "true\n".into()),
        ("scripts/all", "pytest\n", "true\n".into()),
    ] {
        assert!(is_altered(path, before, &after), "{path}: {after}");
    }
}

#[test]
fn a_file_that_holds_both_keeps_its_new_code_under_its_old_checks() {
    let text = |edits: Vec<Edit>| edits[0].text.clone().unwrap();
    let both = changes("src/lib.rs", RUST, &RUST.replace('1', "2"));
    assert_eq!(text(both.old_checks()), RUST.replace("    1\n", "    2\n"));
    assert_eq!(text(both.new_checks()), RUST.replace(", 1)", ", 2)"));
    assert!(both.diff().contains("-        assert_eq!(one(), 1);") && !both.diff().contains("-    1"));

    let both = changes("pyproject.toml", PYPROJECT, &PYPROJECT.replace("\"a\"", "\"b\"").replace("-q", "-x"));
    assert_eq!(text(both.old_checks()), PYPROJECT.replace("\"a\"", "\"b\""));
}
