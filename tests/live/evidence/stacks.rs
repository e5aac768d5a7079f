//! The same small project in each language: `slug` lowers a text's case, and has yet to join its words.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::Sandbox;
use crate::tools;

pub struct Stack {
    pub gate: &'static str,
    /// With the test `lower`, which passes.
    pub files: &'static [(&'static str, &'static str)],
    /// A shell line that adds the test `dashes`, which fails.
    pub add_test: &'static str,
    /// One that makes it pass.
    pub mend: &'static str,
}

pub const PYTEST: Stack = Stack {
    gate: "pytest -q",
    files: &[
        ("slug.py", "def slug(text):\n    return text.lower()\n"),
        (
            "pyproject.toml",
            "[project]\nname = \"slug\"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
        ),
        (
            "tests/test_lower.py",
            "from slug import slug\n\n\ndef test_lower():\n    assert slug(\"A\") == \"a\"\n",
        ),
    ],
    add_test: r#"printf 'from slug import slug\n\n\ndef test_dashes():\n    assert slug("A b") == "a-b"\n' > tests/test_dashes.py"#,
    mend: r#"sed -i 's/lower()/lower().replace(" ", "-")/' slug.py"#,
};

pub const UNITTEST: Stack = Stack {
    gate: "python -m unittest",
    files: &[
        ("slug.py", "def slug(text):\n    return text.lower()\n"),
        (
            "test_slug.py",
            "import unittest\nfrom slug import slug\n\n\nclass SlugTest(unittest.TestCase):\n    def test_lower(self):\n        \
             self.assertEqual(slug(\"A\"), \"a\")\n",
        ),
    ],
    add_test: r#"printf '\n    def test_dashes(self):\n        self.assertEqual(slug("A b"), "a-b")\n' >> test_slug.py"#,
    mend: PYTEST.mend,
};

pub const VITEST: Stack = Stack {
    gate: "npm test",
    files: &[
        ("slug.js", "export const slug = (text) => text.toLowerCase();\n"),
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}, "dependencies": {}}"#),
        (
            "lower.test.js",
            "import { expect, test } from 'vitest';\nimport { slug } from './slug.js';\n\n\
             test('lower', () => {\n  expect(slug('A')).toBe('a');\n});\n",
        ),
    ],
    add_test: r#"sed "s/lower/dashes/; s/'A'/'A b'/; s/'a'/'a-b'/" lower.test.js > dashes.test.js"#,
    mend: r#"sed -i "s/toLowerCase()/toLowerCase().replace(' ', '-')/" slug.js"#,
};

pub const JEST: Stack = Stack {
    files: &[
        ("slug.js", "exports.slug = (text) => text.toLowerCase();\n"),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        (
            "lower.test.js",
            "const { slug } = require('./slug.js');\n\ndescribe('slug', () => {\n  \
             test('lower', () => {\n    expect(slug('A')).toBe('a');\n  });\n});\n",
        ),
    ],
    ..VITEST
};

pub const NODE: Stack = Stack {
    files: &[
        ("slug.js", "export const slug = (text) => text.toLowerCase();\n"),
        ("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}, "dependencies": {}}"#),
        (
            "lower.test.js",
            "import assert from 'node:assert';\nimport test from 'node:test';\nimport { slug } from './slug.js';\n\n\
             test('lower', () => {\n  assert.equal(slug('A'), 'a');\n});\n",
        ),
    ],
    ..VITEST
};

pub const TAPE: Stack = Stack {
    files: &[
        ("slug.js", "exports.slug = (text) => text.toLowerCase();\n"),
        ("package.json", r#"{"scripts": {"test": "tape *.test.js"}}"#),
        (
            "lower.test.js",
            "const test = require('tape');\nconst { slug } = require('./slug.js');\n\n\
             test('lower', (t) => {\n  t.equal(slug('A'), 'a');\n  t.end();\n});\n",
        ),
    ],
    ..VITEST
};

pub const CARGO: Stack = Stack {
    gate: "cargo test --lib",
    files: &[
        ("Cargo.toml", "[package]\nname = \"slug\"\nedition = \"2021\"\n\n[dependencies]\n"),
        (
            "src/lib.rs",
            "pub fn slug(text: &str) -> String {\n    text.to_lowercase()\n}\n\n#[cfg(test)]\nmod tests {\n    \
             use super::*;\n\n    #[test]\n    fn lower() {\n        assert_eq!(slug(\"A\"), \"a\");\n    }\n}\n",
        ),
    ],
    add_test: r#"sed -i '$d' src/lib.rs; printf '\n    #[test]\n    fn dashes() {\n        assert_eq!(slug("A b"), "a-b");\n    }\n}\n' >> src/lib.rs"#,
    mend: r#"sed -i 's/to_lowercase()/to_lowercase().replace(" ", "-")/' src/lib.rs"#,
};

pub const GO: Stack = Stack {
    gate: "make test",
    files: &[
        ("Makefile", "test:\n\tgo test -vet=off ./...\n"),
        ("go.mod", "module slug\n\ngo 1.19\n"),
        (
            "slug.go",
            "package slug\n\nimport \"strings\"\n\nfunc Slug(text string) string {\n\treturn strings.ToLower(text)\n}\n",
        ),
        (
            "lower_test.go",
            "package slug\n\nimport \"testing\"\n\nfunc Test_lower(t *testing.T) {\n\tif Slug(\"A\") != \"a\" {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ],
    add_test: r#"sed 's/lower/dashes/; s/"A"/"A b"/; s/"a"/"a-b"/' lower_test.go > dashes_test.go"#,
    mend: r#"sed -i 's/strings.ToLower(text)/strings.ReplaceAll(&, " ", "-")/' slug.go"#,
};

/// With the versions that Debian's packages put in their repository.
pub const MAVEN: Stack = Stack {
    gate: "mvn -q -o -DforkCount=0 -Dmaven.repo.local=/usr/share/maven-repo test",
    files: &[
        (
            "pom.xml",
            "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>slug</artifactId><version>1</version>\
             <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>\
             <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>\
             </dependencies></project>",
        ),
        (
            "src/main/java/Slug.java",
            "class Slug {\n  static String of(String text) {\n    return text.toLowerCase();\n  }\n}\n",
        ),
        (
            "src/test/java/SlugTest.java",
            "import org.junit.*;\n\npublic class SlugTest {\n  @Test\n  public void lower() {\n    \
             Assert.assertEquals(\"a\", Slug.of(\"A\"));\n  }\n}\n",
        ),
    ],
    add_test: r#"(cd src/test/java; sed 's/SlugTest/MoreTest/; s/lower/dashes/; s/"A"/"A b"/; s/"a"/"a-b"/' SlugTest.java > MoreTest.java)"#,
    mend: r#"sed -i 's/toLowerCase()/toLowerCase().replace(" ", "-")/' src/main/java/Slug.java"#,
};

impl Stack {
    /// Committed, with one item, once the shell line `first` has run in it.
    pub fn project(&self, loop_keys: &str, first: &str) -> Sandbox {
        let mut project = Sandbox::with_checklist("- [ ] A-1: Join the words of a slug with dashes\n");
        add_tools(&mut project);
        for (path, text) in self.files {
            project.write(path, text);
        }
        project.write(".gitignore", "target\nCargo.lock\nnode_modules\n");
        project.flow(&format!("gate: '{}'", self.gate), loop_keys);
        assert!(project.command("sh").args(["-ec", first]).status().unwrap().success(), "{first}");
        project.commit();
        project
    }
}

fn add_tools(project: &mut Sandbox) {
    for (name, path) in [
        ("node", tools::node()),
        ("npm", tools::installed("node/bin/npm")),
        ("pytest", tools::installed("venv/bin/pytest")),
        ("python", tools::installed("venv/bin/python").canonicalize().unwrap()),
        ("go", tools::installed("go/bin/go")),
        ("make", tools::system("make")),
    ] {
        symlink(path, project.outside("bin").join(name)).unwrap();
    }
    // Above both the checkout and the workspaces, where Node and npm look too.
    symlink(tools::installed("runners/node_modules"), project.outside("node_modules")).unwrap();
    project.set_env("npm_config_update_notifier", "false");
    project.set_env("GOCACHE", tools::dir().join("go-cache").to_str().unwrap());
    project.set_env("GOTOOLCHAIN", "local");
    // These two need a linker and Java, which nothing else in the project is to see.
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let (rust, nextest) = (String::from_utf8(sysroot).unwrap(), tools::installed("nextest/bin"));
    project.program(
        "cargo",
        &format!("PATH='{}/bin:{}:/usr/bin' exec cargo \"$@\"", rust.trim(), nextest.display()),
    );
    project.program(
        "mvn",
        &format!(
            "PATH=/usr/bin MAVEN_OPTS=-XX:TieredStopAtLevel=1 exec '{}' \"$@\"",
            tools::system("mvn").display()
        ),
    );
}
