// What the server sends. The Rust types of the same names are in src/ui/report and src/ui/view.

/**
 * @typedef {"pending" | "blocked" | "in_progress" | "waiting" | "failed" | "skipped" | "done"} State
 * @typedef {"plain" | "good" | "warning" | "bad" | "busy"} Tone
 * @typedef {Record<State | "total", number>} Counts
 * @typedef {{loop: string, id: string}} Key
 * @typedef {{kind: "question" | "approval" | "consent" | "turn", text: string, ready: boolean}} Question
 * @typedef {{cost_usd: number | null, input_tokens: number | null, output_tokens: number | null}} Usage
 *
 * @typedef {object} Listed
 * @property {string} key
 * @property {string} loop
 * @property {string} id
 * @property {string} title
 * @property {State} state
 * @property {string} [reason]
 * @property {Question} [question]
 * @property {string} [agent]
 * @property {string} [parent]
 * @property {string} [source]
 * @property {string[]} [needs]
 *
 * @typedef {object} Launch
 * @property {number} launch
 * @property {Key} item
 * @property {string} title
 * @property {string} agent
 * @property {string | null} host
 * @property {string} stage
 * @property {number} attempt
 * @property {string} cli
 * @property {string | null} model
 * @property {string} started
 * @property {string | null} finished
 * @property {string} [activity]
 * @property {string | null} outcome
 * @property {string} reason
 * @property {Usage} usage
 *
 * @typedef {Launch & {run: string, result: string, tone: Tone}} Attempt
 *
 * @typedef {object} RunOverview
 * @property {string} id
 * @property {"unknown" | "running" | "finished" | "dead"} status
 * @property {string} headline
 * @property {Tone} tone
 * @property {string} started
 * @property {string} updated
 * @property {number} agents
 * @property {string | null} branch
 * @property {{name: string, value: number, source: string}[]} limits
 * @property {Usage} spend
 * @property {string} cost
 * @property {string} tokens
 * @property {number} launches
 * @property {number} done
 * @property {{reason: string, until: string | null} | null} pause
 * @property {boolean} stopping
 * @property {{ending: string, reason: string} | null} finish
 * @property {string | null} command
 *
 * @typedef {object} LoopOverview
 * @property {string} key
 * @property {string} name
 * @property {string[]} stages
 * @property {string} cli
 * @property {string | null} model
 * @property {string | null} gate
 * @property {boolean} takes_items
 * @property {boolean} conversation
 * @property {Counts} counts
 * @property {boolean} complete
 * @property {Question | null} question
 *
 * @typedef {object} Overview
 * @property {string} name
 * @property {string} description
 * @property {boolean} has_yaml
 * @property {string[]} problems
 * @property {string[]} warnings
 * @property {Counts} counts
 * @property {LoopOverview[]} loops
 * @property {{state: "closed" | "half_open" | "open", reason: string}} breaker
 * @property {number} live_runs
 * @property {Launch[]} working
 * @property {RunOverview | null} run
 *
 * @typedef {{at: string, tone: Tone, text: string, item: string | null}} Sentence
 *
 * A flow as the page knows it. `version` grows with every message about it, and `items` is
 * replaced, never changed.
 * @typedef {Overview & {items: Listed[], sentences: Sentence[], version: number}} Flow
 *
 * @typedef {object} ItemDetail
 * @property {string} body
 * @property {string | null} place
 * @property {string[]} needs
 * @property {string[]} needed_by
 * @property {{by: "agent" | "person" | "engine", text: string}[]} conversation
 * @property {string[]} hints
 * @property {Attempt[]} attempts
 * @property {{at: string, verdict: string, went_well: boolean, millis: number, output: string}[]} gates
 * @property {string[]} decisions
 * @property {string[]} sent_back
 * @property {string} cost
 * @property {string} tokens
 *
 * @typedef {{id: string, timestamp: string, app: string, loop: string}} Post
 * @typedef {Post & {item: string, agent: string, decision: string, reasoning: string}} Decision
 * @typedef {Post & {payload: any}} Notice
 * @typedef {{name: string, type: "built-in" | "custom", description: string, loopCount: number}} Template
 */

export {};
