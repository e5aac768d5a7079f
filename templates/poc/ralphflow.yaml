# Builds a proof of concept: stubs and failing tests first, then fixes until the tests pass.
# It starts from a finished workshop, or from outputs/selection.md and outputs/plan.md that you write.
version: 2
name: poc
description: A tested proof of concept, from a workshop's plan or one that you type

vars:
  # Where it is built, relative to the project's root. Files that are there already are kept.
  dir: poc
  # A folder of stacks/, or `auto` for the one that the plan names first.
  stack: auto
  install: >-
    if [ -f pytest.ini ]; then python3 -m venv .venv && .venv/bin/python -m pip install -q -r requirements.txt;
    else npm install --no-audit --no-fund; fi
  # It has to write junit.xml.
  test: >-
    if [ -f pytest.ini ]; then .venv/bin/python -B -m pytest -q --continue-on-collection-errors --junitxml=junit.xml;
    else node_modules/.bin/vitest run --reporter=default --reporter=junit --outputFile.junit=junit.xml; fi
  # The optional look-ups and publishing, each as SERVER/TOOL. Servers come from .mcp.json or
  # .vscode/mcp.json, and a step whose server is missing or down is left out.
  find_library: context7/resolve-library-id
  library_docs: context7/query-docs
  azure_docs: azure/documentation
  web_search: web/search
  create_repository: github/create_repository
  push_files: github/push_files

agent:
  cli: claude
  timeout: 5m

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 20
  time: 4h

x-install: &install
  name: install
  run: "{{vars.install}}"
  when_changed: &packages [package.json, requirements.txt, node_modules/.package-lock.json, .venv/pyvenv.cfg]

loops:
  scaffold-loop:
    name: Scaffold
    prompt: 00-scaffold-loop/prompt.md
    tracker: 00-scaffold-loop/tracker.md
    requires: [selection, plan]
    workdir: "{{vars.dir}}"
    apply: file-blocks
    record: poc
    protect: true
    # The stack's own smoke test passes from the start, so there have to be others.
    gate: >-
      find tests -name '*.test.ts' ! -name index.test.ts -o -name 'test_*.py' ! -name test_main.py | grep -q .
      || { echo 'There is no test file for the scenarios under tests/.'; false; }
    before:
      - name: stack
        env:
          STACK: "{{vars.stack}}"
          TEXT: >-
            {{outputs.poc.techStack.language}} {{outputs.plan.architectureNotes}}
            {{#each outputs.plan.dependencies}}{{this}} {{/each}}
            {{#unless outputs.plan.milestones}}{{outputs.plan}}{{/unless}}
        run: |
          [ "$STACK" = auto ] || { echo "$STACK"; exit; }
          first=$(printf '%s' "$TEXT" | tr A-Z a-z | grep -owE 'typescript|node|vitest|ts|python|fastapi|flask|django|pytest' | head -n 1)
          case $first in python|fastapi|flask|django|pytest) echo python-pytest ;; *) echo node-ts-vitest ;; esac
      # The newest Vitest needs Node 22.12, so Node 20 gets the one before.
      - name: node20
        when: eq steps.stack.text "node-ts-vitest"
        run: |
          version=$(node --version 2>/dev/null)
          case $version in
            v20.19.* | v20.[2-9][0-9].*) echo yes ;;
            v[0-9].* | v1[0-9].* | v2[01].* | v22.[0-9].* | v22.1[01].*)
              echo "Vitest needs Node 20.19, or 22.12 and later, and this is $version. Install one of those."; false ;;
          esac
      - name: title
        env:
          TITLE: "{{#each outputs.ideas}}{{#if (eq id @root.outputs.selection.ideaId)}}{{title}}{{/if}}{{/each}}"
          TYPED: "{{#if outputs.selection.ideaId}}{{outputs.selection.ideaId}}{{else}}{{outputs.selection}}{{/if}}"
        run: printf '%s\n' "${TITLE:-$TYPED}" | head -n 1 | sed 's/^#* *//'
      - copy: stacks/{{steps.stack.text}}
      - copy: stacks/common
      - save: poc
        with: {ideaTitle: "{{steps.title.text}}", template: "{{steps.stack.text}}", repoSource: local}
      - save: poc
        when: and (not outputs.poc.techStack) (eq steps.stack.text "python-pytest")
        with: {techStack: {language: Python, runtime: Python 3, testRunner: pytest}}
      - save: poc
        when: and (not outputs.poc.techStack) (eq steps.stack.text "node-ts-vitest")
        with: {techStack: {language: TypeScript, runtime: Node.js, testRunner: Vitest}}
      - name: write-up
        when: origin
        optional: true
        env: {FROM: "{{origin}}"}
        run: here=$PWD && cd "$RALPH_ROOT" && "$RALPH_EXE" export --flow "$FROM" --output "$here/docs/workshop"
    after:
      # Inside a repository of yours, committing is left to you.
      - name: git
        optional: true
        run: git rev-parse --git-dir >/dev/null 2>&1 || { git init -q && git add -A && git commit -qm 'Scaffold the proof of concept'; }

  fix-loop:
    name: Fix
    prompt: 01-fix-loop/prompt.md
    tracker: 01-fix-loop/tracker.md
    workdir: "{{vars.dir}}"
    apply: file-blocks
    record: poc
    # With the scaffold, ten iterations.
    attempts: 9
    stuck_after: 5
    gate_first: true
    gate: {run: "{{vars.test}} && ls README.md .gitignore >/dev/null", timeout: 60s, report: junit.xml}
    protect: true
    tests: ["tests/**"]
    before:
      - *install
      # Only the names of packages and services leave this machine.
      - name: packages
        env:
          NAMES: |
            {{#each outputs.plan.dependencies}}
            {{json this}}
            {{/each}}
        run: printf '%s' "$NAMES" | grep -E '^"(@[a-z0-9._-]+/)?[A-Za-z0-9][A-Za-z0-9._-]*"$' | tr -d '"'
      - name: libraries
        call: "{{vars.find_library}}"
        each: steps.packages.lines
        limit: 5
        with: {libraryName: "{{it}}", query: "Getting started with {{it}}"}
        pick: 'library ID: (\S+)'
      - name: docs
        call: "{{vars.library_docs}}"
        each: steps.libraries.each
        with: {libraryId: "{{it.text}}", query: Getting started and basic use}
      - name: services
        env: {TEXT: "{{json outputs.plan}}"}
        run: printf '%s' "$TEXT" | grep -oE 'Azure( [A-Z][A-Za-z]*)*' | sort -u
      - name: azure
        call: "{{vars.azure_docs}}"
        each: steps.services.lines
        limit: 3
        with: {intent: "How to use {{it}} from code"}
    before_launch:
      - {name: install, run: "{{vars.install}}", when_changed: *packages, optional: true}
      - name: todos
        run: grep -rnI 'TODO:' src | head -n 20
      - name: search
        when: gte record.stuck 2
        consent: The same tests keep failing. May I search the web for their error messages?
        call: "{{vars.web_search}}"
        each: record.failures
        limit: 2
        with: {query: "{{outputs.poc.techStack.testRunner}} {{it.message}}"}
    after_launch:
      - *install
    after:
      - name: slug
        env: {TITLE: "{{outputs.poc.ideaTitle}}"}
        run: printf 'poc %s\n' "$TITLE" | tr A-Z a-z | tr -cs 'a-z0-9\n' - | cut -c 1-60 | sed 's/-*$//'
      - name: repository
        when: not outputs.poc.repoUrl
        consent: Shall I create the private GitHub repository {{steps.slug.text}}, and push {{workdir}}/ to it, with any workshop notes in it?
        call: "{{vars.create_repository}}"
        with: {name: "{{steps.slug.text}}", private: true, autoInit: true}
        # The owner's name.
        pick: 'https://github\.com/([\w-]+)/'
      - name: push
        when: steps.repository.ok
        call: "{{vars.push_files}}"
        with:
          owner: "{{steps.repository.text}}"
          repo: "{{steps.slug.text}}"
          branch: main
          message: Add the proof of concept
          files: "{{json files.all}}"
      - save: poc
        when: steps.push.ok
        with: {repoSource: github-mcp, repoUrl: "https://github.com/{{steps.repository.text}}/{{steps.slug.text}}"}
      - say: "The proof of concept is in {{workdir}}/{{#if outputs.poc.repoUrl}} and at {{outputs.poc.repoUrl}}{{/if}}, and its README says how to run it."
