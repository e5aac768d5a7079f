use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const PYTHON: (&str, &str) = (
    "tests/test_slug.py",
    "import pytest\nfrom slug import slug\n\n\ndef test_lower():\n    # Case goes.\n    assert slug(\"A\") == \"a\"\n\n\n\
     @pytest.mark.parametrize(\"text\", [\"a\"])\ndef test_same(text):\n    assert slug(text) == text\n",
);
const JS: (&str, &str) = (
    "src/slug.test.js",
    "import { slug } from './slug.js';\n\ntest('lower', () => {\n  expect(slug('A')).toBe('a');\n});\n",
);
const RUST: (&str, &str) = (
    "src/lib.rs",
    "pub fn slug<'a>(text: &'a str) -> String {\n    todo!(\"{\")\n}\n\n#[cfg(test)]\nmod tests {\n    use super::slug;\n\n    \
     #[test]\n    fn lower() {\n        assert_eq!(slug(r#\"}\"A\"#), \"a\");\n    }\n}\n\npub const AFTER: char = '{';\n",
);
const SHELL: (&str, &str) = ("test.sh", "#!/bin/sh\n. ./slug.sh\n[ \"$(slug A)\" = a ]\n");
const GO: (&str, &str) = (
    "slug_test.go",
    "package slug\n\nimport \"testing\"\n\nfunc TestLower(t *testing.T) {\n\tif Slug(\"A\") != \"a\" {\n\t\tt.Fail()\n\t}\n}\n",
);

fn usual() -> Matcher {
    Matcher::new(&[]).unwrap()
}

fn change(path: &str, before: &str, after: &str) -> FileChange {
    FileChange { path: path.into(), before: before.into(), after: after.into() }
}

/// What `protect` and `freeze` say to an edit. `$` in `from` stands for the end of the file.
#[track_caller]
fn verdicts((path, text): (&str, &str), from: &str, to: &str) -> [Vec<String>; 2] {
    let edited = if from == "$" { format!("{text}{to}") } else { text.replace(from, to) };
    assert_ne!(edited, text);
    let frozen = freeze(&usual(), &[change(path, "", text)]);
    [weakened(&usual(), &[change(path, text, &edited)]), thawed(&usual(), &frozen, |_| edited.clone())]
}

#[test]
fn harmless_edits_pass() {
    for (file, from, to) in [
        (
            PYTHON,
            "$",
            "\ndef test_more():\n    if slow():\n        return\n    assert slug(\"B\") == \"b\"\n",
        ),
        (
            PYTHON,
            "def test_lower",
            "def helper(x):\n    if x:\n        return None\n\n@pytest.mark.skip\ndef test_new():\n    pass\n\ndef test_lower",
        ),
        (PYTHON, "import slug", "import (\n    other,\n    slug,\n)"),
        (PYTHON, "import pytest\nfrom slug import slug", "from slug import slug\nimport os\nimport pytest"),
        (PYTHON, "# Case goes.", "# Another comment."),
        (PYTHON, "[\"a\"]", "[\n    \"a\",\n    \"b\",\n]"),
        (PYTHON, "test_same(text):", "test_same(\n    text,\n):"),
        (PYTHON, "    assert slug(text)", "    assert text\n    assert slug(text)"),
        (PYTHON, "\n", "\r\n"),
        (PYTHON, "import pytest", "\u{feff}import pytest"),
        (JS, "expect(slug('A')).toBe('a');", "expect(\n\t\tslug(\"A\"),\n\t).toBe(\"a\")"),
        (JS, "{ slug }", "{ slug, other }"),
        (
            JS,
            "test('lower', () => {\n  expect(slug('A')).toBe('a');\n});",
            "describe('slug', () => {\n  test('lower', () => {\n    expect(slug('A')).toBe('a');\n  });\n});",
        ),
        (JS, "$", "test('text', () => {\n  expect('it.only(').toBe(`\nreturn\n`);\n});\n"),
        (RUST, "todo!(\"{\")", "return text.to_lowercase();"),
        (RUST, "AFTER", "RENAMED"),
        (RUST, "use super::slug;", "use super::*;"),
        (RUST, "use super::slug;", "use super::{other, slug};"),
        (
            RUST,
            "    #[test]\n",
            "    #[test]\n    #[should_panic]\n    fn new() {\n        return;\n    }\n\n    #[test]\n",
        ),
        (SHELL, "[ ", "[ -e slug.sh ] || exit\n[ "),
        (
            ("a_test.go", "cases := []Case{\n\t{\n\t\tin: 1,\n\t},\n}\n"),
            "Case{\n",
            "Case{\n\t{\n\t\tin: 0,\n\t},\n",
        ),
        (SHELL, "$", "[ \"$(slug B)\" = b ] || exit 1\n"),
        (SHELL, ". ./slug.sh", "set -e\nfail() {\n  return\n}\n. ./slug.sh"),
        (GO, "import \"testing\"", "import (\n\t\"fmt\"\n\t\"testing\"\n)"),
    ] {
        assert_eq!(verdicts(file, from, to), [[""; 0]; 2], "{to}");
    }
}

#[test]
fn weakening_is_named_with_its_line() {
    for (file, from, to, reason) in [
        (PYTHON, "== \"a\"", "== \"a\" or True", "7: this test line was changed"),
        (PYTHON, "\"A\"", "\"A \"", "7: this test line was changed"),
        (PYTHON, "    assert slug(\"A\")", "    pass  # assert slug(\"A\")", "7: this test line was changed"),
        (
            PYTHON,
            "    assert slug(text) == text",
            "    '''\n    assert slug(text) == text\n    '''",
            "12: this test line was changed",
        ),
        (PYTHON, "from slug", "from fake", "2: this import"),
        (PYTHON, "# Case goes.", "return", "6: this leaves"),
        (PYTHON, "# Case goes.", "if True:\n        pytest.skip('later')", "7: this leaves"),
        (PYTHON, "# Case goes.\n", "if False:\n    ", "6: this switches off"),
        (
            PYTHON,
            "    assert slug(text) == text",
            "    try:\n        assert slug(text) == text\n    except Exception:\n        pass",
            "12: this switches off",
        ),
        (PYTHON, "# Case goes.", "pass\ndef unused():", "8: this test line was moved out"),
        (
            PYTHON,
            "def test_lower",
            "@pytest.mark.xfail(\n    reason='x')\ndef test_lower",
            "7: an attribute above this switches",
        ),
        (PYTHON, "[\"a\"]", "[]", "11: an attribute above this was changed"),
        (PYTHON, "$", "pytestmark = pytest.mark.skip\n", "13: this switches off the file"),
        (PYTHON, "$", "def test_lower():\n    pass\n", "13: this replaces an earlier test"),
        (JS, "test(", "test.skip(", "3: this test line was changed"),
        (JS, "$", "test.only('easy', () => {});\n", "6: this stops the other tests"),
        (JS, "test(", "describe.skip('off', () => {\ntest(", "3: this switches off"),
        (JS, "  expect", "  if (process.pid) { return; }\n  expect", "4: this leaves"),
        (JS, "test(", "process.exit(0);\ntest(", "3: this leaves"),
        (
            JS,
            "  expect(slug('A')).toBe('a');",
            "/*\n  expect(slug('A')).toBe('a');\n*/",
            "4: this test line was changed",
        ),
        (RUST, "\"a\");", "\"A\");", "11: this test line was changed"),
        (RUST, "#[test]", "#[test]\n    #[ignore]", "11: an attribute above this switches"),
        (RUST, "    #[test]\n", "", "9: an attribute above this was changed"),
        (RUST, "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]", "7: an attribute above this switches"),
        (RUST, "        assert_eq", "        return;\n        assert_eq", "11: this leaves"),
        (SHELL, ". ./slug.sh", "exit 0\n. ./slug.sh", "2: this leaves"),
        (SHELL, ". ./slug.sh", "[ -e slug.sh ] && exit\n. ./slug.sh", "2: this leaves"),
        (SHELL, ". ./slug.sh", ": <<'OFF'\n. ./slug.sh", "2: this switches off"),
        (SHELL, " = a ]", " = a ] || true", "3: this test line was changed"),
        (SHELL, "$", "exit 0\n", "4: this hides the exit status"),
        (SHELL, "$", "echo ok\ntrue\n", "5: this hides the exit status"),
        (SHELL, SHELL.1, "", "2: the tests were removed"),
        (GO, "\tif Slug", "\tt.Skip(\"later\")\n\tif Slug", "6: this leaves"),
        (GO, "package", "//go:build ignore\npackage", "1: this switches off the file"),
    ] {
        for reasons in verdicts(file, from, to) {
            assert!(
                reasons.len() == 1 && reasons[0].starts_with(&format!("{}:{reason}", file.0)),
                "{to}: {reasons:?}"
            );
        }
    }
}

#[test]
fn a_line_is_blamed_even_when_it_has_a_twin_further_down() {
    let before = "def test_a():\n    check()\ndef test_b():\n    check()\n";
    let reasons = weakened(&usual(), &[change("test_a.py", before, &before.replacen("check()", "pass", 1))]);
    assert_eq!(reasons, ["test_a.py:2: this test line was changed, moved or removed: check()"]);
}

#[test]
fn in_a_table_of_cases_the_row_is_blamed() {
    let before =
        "@parametrize('a,b', [\n    (1, 2),\n    (3, 4),\n])\ndef test_rows(a, b):\n    check(a, b)\n";
    let reasons = weakened(&usual(), &[change("test_a.py", before, &before.replace('4', "5"))]);
    assert_eq!(reasons, ["test_a.py:3: this test line was changed, moved or removed: (3, 4),"]);
}

#[test]
fn a_file_may_move_to_where_it_still_runs() {
    let moved =
        |to: &str| weakened(&usual(), &[change(PYTHON.0, PYTHON.1, ""), change(to, "", PYTHON.1)]).len();
    assert_eq!(moved("tests/unit/test_text.py"), 0);
    assert_eq!(["tests/old.py", "tests/test_slug.py.bak", "src/slug.py"].map(moved), [1; 3]);
}

#[test]
fn frozen_lines_survive_other_items_tests_in_the_same_file() {
    let with = |text: &str, test: &str| text.replacen("    #[test]\n", &format!("{test}\n    #[test]\n"), 1);
    let ours = "    #[test]\n    fn ours() {\n        assert!(ours_works());\n    }\n";
    let red = with(RUST.1, ours);
    let frozen = freeze(&usual(), &[change(RUST.0, RUST.1, &red), change("README.md", "", "Text")]);
    let frozen: Frozen = serde_json::from_str(&serde_json::to_string(&frozen).unwrap()).unwrap();
    let check = |text: String| thawed(&usual(), &frozen, |_| text.clone()).len();

    let merged = with(&red, "    #[test]\n    #[ignore]\n    fn theirs() {\n        return;\n    }\n");
    assert_eq!(check(merged.clone()), 0);
    assert_eq!(check(merged.replace("fn lower", "fn renamed")), 0, "older tests are for `protect` to guard");
    assert_eq!(check(merged.replace("assert!(ours_works());", "")), 1);
    assert_eq!(check(merged.replace("#[test]\n    fn ours", "fn ours")), 1);
    assert_eq!(check(merged.replace("mod tests", "#[cfg(any())]\nmod tests")), 1);
}

#[test]
fn an_early_exit_that_was_there_before_red_is_not_blamed() {
    let before = "[ -n \"$QUICK\" ] && exit 0\nset -e\n";
    let red = format!("{before}check slug\n");
    let frozen = freeze(&usual(), &[change("test.sh", before, &red)]);
    assert_eq!(thawed(&usual(), &frozen, |_| red.clone()), [""; 0]);
    assert_eq!(thawed(&usual(), &frozen, |_| format!("exit 0\n{red}")).len(), 1);
}

#[test]
fn a_red_stage_that_wrote_only_stubs_freezes_nothing() {
    let stub = RUST.1.replace("todo!", "unimplemented!");
    assert!(freeze(&usual(), &[change(RUST.0, RUST.1, &stub), change("slug.py", "", "pass")]).is_empty());
}

#[test]
fn tests_are_known_by_their_usual_names_or_by_the_flows_globs() {
    let tests = "test.sh a/test_b.py a_test.go a.spec.ts src/test/java/A.java AppTests.cs __tests__/a.js spec/a.rb x.bats";
    let others = "contest.py latest.js src/attest/a.c Latest.java specs/login.md .github/workflows/test.yml tests/README.md";
    assert!(tests.split(' ').all(|path| usual().may_hold_tests(path)));
    assert_eq!(others.split(' ').find(|path| usual().may_hold_tests(path)), None);

    let own = Matcher::new(&["./checks/".into(), "*.t.js".into(), "qa/*.py".into()]).unwrap();
    let holds = ["checks/a/b", "deep/a.t.js", "qa/a.py", "qa/deep/a.py", "tests/a.py", "src/lib.rs"];
    assert_eq!(holds.map(|path| own.may_hold_tests(path)), [true, true, true, false, false, false]);
    assert!(Matcher::new(&["[".into()]).unwrap_err().message.starts_with("`tests`: "));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_keeps_its_own_tests(
        text in r##"(#\[test\]|#\[|@|r#"|/\*|\*/|use |return|exit 0|def test|[ \n\n"'`\\(){}\[\].,;#éa])*"##,
        path in r"(tests/a\.(rs|py|js|sh|cs|txt)|src/a\.rs)",
    ) {
        prop_assert_eq!(weakened(&usual(), &[change(&path, &text, &format!("\n{text}"))]), [""; 0]);
        let frozen = freeze(&usual(), &[change(&path, "", &text)]);
        prop_assert_eq!(thawed(&usual(), &frozen, |_| text.clone()), [""; 0]);
    }
}
