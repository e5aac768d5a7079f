# Six conversations that lead from a business problem to a plan for a proof of concept.
# What each one settles is saved in outputs/, where you can edit it.
version: 2
name: workshop
description: A guided talk from a business problem to one chosen idea and its plan

# The optional look-ups, each as SERVER/TOOL. Servers come from .mcp.json or .vscode/mcp.json,
# and a look-up whose server is missing or down is left out.
vars:
  web_search: web/search
  team_insights: workiq/analyze_team
  find_library: context7/resolve-library-id
  library_docs: context7/query-docs
  azure_docs: azure/documentation
  learn_docs: microsoft-learn/microsoft_docs_search

agent:
  cli: claude
  permissions: read
  # For one turn.
  timeout: 2m

# For one run. A run that reaches a limit stops, and the next one carries on.
limits:
  cost_usd: 20
  launches: 200

x-shapes:
  text: &text {type: string, minLength: 1}
  texts: &texts {type: array, items: {type: string}}
  score: &score {type: number, minimum: 1, maximum: 5}

x-consent:
  web: &web May I search the web for news, competitors and trends? Your description of the business goes to the search server.
  libraries: &libraries May I look up libraries for the first three ideas? Their titles and descriptions go to the documentation server.

loops:
  discover-loop:
    name: Discover
    prompt: 00-discover-loop/prompt.md
    tracker: 00-discover-loop/tracker.md
    conversation: true
    approval: true
    outputs:
      businessContext:
        schema:
          type: object
          required: [businessDescription, challenges]
          properties:
            businessDescription: *text
            challenges: {type: array, minItems: 1, items: *text}
            constraints: *texts
            successMetrics:
              type: array
              items:
                type: object
                required: [name]
                properties: {name: *text, value: {type: [string, number]}, unit: {type: string}}
      workflow:
        refers: {edges.fromStepId: workflow.activities.id, edges.toStepId: workflow.activities.id}
        schema:
          type: object
          required: [activities, edges]
          properties:
            activities:
              type: array
              minItems: 1
              items:
                type: object
                required: [id, name]
                properties: {id: *text, name: *text, description: {type: string}, metrics: {type: [string, array]}}
            edges:
              type: array
              items:
                type: object
                required: [fromStepId, toStepId]
                properties: {fromStepId: *text, toStepId: *text}
      topic:
        optional: true
        schema:
          type: object
          required: [topicArea]
          properties: {topicArea: *text, scopeNotes: {type: string}}
      sessionName:
        optional: true
        keep: first
        schema: {type: string, description: Three to six words, pattern: '^\S+(\s+\S+){2,5}$'}
    after:
      - name: news
        when: outputs.businessContext
        consent: *web
        call: "{{vars.web_search}}"
        with: {query: "Recent news: {{outputs.businessContext.businessDescription}}"}
      - name: competitors
        when: outputs.businessContext
        consent: *web
        call: "{{vars.web_search}}"
        with: {query: "Competitors: {{outputs.businessContext.businessDescription}}"}
      - name: trends
        when: outputs.businessContext
        consent: *web
        call: "{{vars.web_search}}"
        with: {query: "Industry trends in AI: {{outputs.businessContext.businessDescription}}"}
      - name: team
        when: outputs.businessContext
        consent: May I ask your organisation's server about the team? It reads internal data, and the findings go into later prompts.
        call: "{{vars.team_insights}}"
        with: {summary: "{{outputs.businessContext.businessDescription}}"}
      - save: discovery
        when: or (or steps.news.ok steps.competitors.ok) (or steps.trends.ok steps.team.ok)
        with:
          enrichment:
            webSearchResults: "{{steps.news.text}}"
            companyNews: "{{json steps.news.lines}}"
            competitorInfo: "{{json steps.competitors.lines}}"
            industryTrends: "{{json steps.trends.lines}}"
            workiqInsights:
              teamExpertise: "{{json steps.team.json.teamExpertise}}"
              collaborationPatterns: "{{json steps.team.json.collaborationPatterns}}"
              documentationGaps: "{{json steps.team.json.documentationGaps}}"
              notes: "{{#unless steps.team.json.teamExpertise}}{{steps.team.text}}{{/unless}}"
            sourcesUsed:
              - "{{#if (or steps.news.ok (or steps.competitors.ok steps.trends.ok))}}websearch{{/if}}"
              - "{{#if steps.team.ok}}workiq{{/if}}"
            enrichedAt: "{{now}}"

  ideate-loop:
    name: Ideate
    prompt: 01-ideate-loop/prompt.md
    tracker: 01-ideate-loop/tracker.md
    conversation: true
    approval: true
    before_launch:
      - {name: cards, run: cat "$RALPH_FLOW_DIR/01-ideate-loop/cards.md"}
    outputs:
      ideas:
        merge_by: id
        refers: {workflowStepIds: workflow.activities.id}
        schema:
          type: array
          minItems: 1
          items:
            type: object
            required: [id, title, description, workflowStepIds]
            properties:
              id: *text
              title: *text
              description: *text
              workflowStepIds: *texts
              aspirationalScope: {type: string}
              assumptions: *texts

  design-loop:
    name: Design
    prompt: 02-design-loop/prompt.md
    tracker: 02-design-loop/tracker.md
    conversation: true
    approval: true
    before:
      - name: libraries
        consent: *libraries
        call: "{{vars.find_library}}"
        each: outputs.ideas
        limit: 3
        with: {libraryName: "{{it.title}}", query: "{{it.description}}"}
        pick: 'library ID: (\S+)'
      - name: docs
        consent: *libraries
        call: "{{vars.library_docs}}"
        each: steps.libraries.each
        with: {libraryId: "{{it.text}}", query: "{{it.it.description}}"}
    outputs:
      evaluation:
        refers: {ideas.ideaId: ideas.id}
        schema:
          type: object
          required: [method, ideas]
          properties:
            method: {enum: [feasibility-value-matrix, custom]}
            ideas:
              type: array
              minItems: 1
              items:
                type: object
                required: [ideaId, feasibility, value]
                properties:
                  ideaId: *text
                  feasibility: *score
                  value: *score
                  humanValueScore: *score
                  risks: *texts
                  dataNeeded: *texts
                  humanValue: *texts
                  kpisInfluenced: *texts
      architecture: {fence: mermaid}

  select-loop:
    name: Select
    prompt: 03-select-loop/prompt.md
    tracker: 03-select-loop/tracker.md
    conversation: true
    approval: true
    outputs:
      selection:
        refers: {ideaId: ideas.id}
        # Your `continue` sets these two, and nothing else does.
        confirmed: confirmedByUser
        confirmed_at: confirmedAt
        suggest:
          ideaId: "{{#each (rank outputs.evaluation.ideas feasibility=0.3 value=0.4 humanValueScore=0.3)}}{{#if @first}}{{ideaId}}{{/if}}{{/each}}"
          selectionRationale: It ranks first on feasibility (30%), business value (40%) and human value (30%).
        schema:
          type: object
          required: [ideaId, selectionRationale]
          properties: {ideaId: *text, selectionRationale: *text}

  plan-loop:
    name: Plan
    prompt: 04-plan-loop/prompt.md
    tracker: 04-plan-loop/tracker.md
    conversation: true
    approval: true
    before:
      # Only the names of the services leave this machine.
      - name: services
        env: {TEXT: "{{outputs.architecture}} {{json outputs.selection}} {{json outputs.businessContext.constraints}}"}
        run: printf '%s' "$TEXT" | grep -oE 'Azure( [A-Z][A-Za-z]*)*' | sort -u
      - name: azure
        call: "{{vars.azure_docs}}"
        each: steps.services.lines
        limit: 3
        with: {intent: "Architecture guidance for {{it}}"}
      - name: learn
        call: "{{vars.learn_docs}}"
        each: steps.services.lines
        limit: 3
        with: {query: "{{it}} architecture guidance"}
    outputs:
      plan:
        schema:
          type: object
          required: [milestones]
          properties:
            milestones:
              type: array
              minItems: 1
              items:
                type: object
                required: [id, title, items]
                properties: {id: *text, title: *text, items: *texts}
            architectureNotes: {type: string}
            dependencies: *texts

  develop-loop:
    name: Develop
    prompt: 05-develop-loop/prompt.md
    tracker: 05-develop-loop/tracker.md
    conversation: true
    approval: true
    outputs:
      poc:
        schema:
          title: Proof of concept
          type: object
          required: [repoSource, iterations]
          properties:
            repoSource: {enum: [local, github-mcp]}
            iterations: {type: array, maxItems: 0}
            techStack:
              type: object
              required: [language, runtime, testRunner]
              properties:
                language: *text
                runtime: *text
                testRunner: *text
                framework: {type: string}
                buildCommand: {type: string}
            scenarios: *texts
            constraints: *texts
            successCriteria: *texts
    after:
      - say: |
          The workshop is complete. To write it up:
            ralph export --flow {{APP_NAME}}
          To have the proof of concept built and tested:
            ralph init poc && ralph run --flow poc
