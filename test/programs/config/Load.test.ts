import { mkdirSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import * as AcpAgent from "../../../src/layers/agents/acp/AcpAgent.js"
import { acpOptionsIn } from "../../../src/programs/config/Agents.js"
import { loadConfig } from "../../../src/programs/config/Load.js"
import { Agent } from "../../../src/services/Agent.js"
import { Channels } from "../../../src/services/Channels.js"
import { defaultLimits } from "../../../src/services/Limits.js"
import { openSession, reportOf, scratchFolder, scriptedAgent, turnOf } from "../../support/AgentTurns.js"

const relay = fileURLToPath(new URL("../../support/relay-channel.mjs", import.meta.url))
const ops = (...lines: Array<string>) => `channels:\n  ops:\n    ${[`type: ${relay}`, ...lines].join("\n    ")}\n`

const load = (text: string | Uint8Array, env = {}) =>
  Effect.gen(function* () {
    const folder = yield* scratchFolder
    writeFileSync(join(folder, "postrider.yaml"), text)
    const config = yield* loadConfig({ file: join(folder, "postrider.yaml"), env })
    const channels = yield* Effect.provide(Channels, Channels.layer(config.channels))
    return { ...config, folder, ops: channels.current.get("ops")?.settings }
  })

const mistakes = (text: string | Uint8Array) => Effect.map(Effect.flip(load(text)), ({ message }) => message)

it.scoped("no file, or an empty one, gives the defaults; a named file must exist", () =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const defaults = {
      state: { type: "sqlite", path: join(homedir(), ".postrider/state.db") },
      http: { host: "127.0.0.1", port: 7433 },
      agent: { type: "echo" },
      limits: defaultLimits
    }
    expect(yield* loadConfig({ cwd })).toMatchObject({ ...defaults, file: undefined })
    expect(yield* load("# nothing yet\n")).toMatchObject(defaults)
    expect(yield* load("state:\rhttp:\r\nagent:\nchannels:\nlimits:\n")).toMatchObject(defaults)
    expect((yield* Effect.flip(loadConfig({ cwd, file: "x.yaml" }))).message).toMatch(/x.yaml: no such file/)
  })
)

it.scoped("ids are kept exactly as they were typed, in YAML and in JSON", () =>
  Effect.gen(function* () {
    const ids = ["1234567890123456789", "+4917012345678", "007", "-1001234", "1.50", "12e3", "0x1F"]
    const yaml = yield* load(
      ops("token: 0123", `allowedUsers: [${ids.join(", ")}]`, `groups: { ${ids[0]}: , 007: {} }`)
    )
    expect(yaml.ops).toMatchObject({ allowedUsers: ids, groups: { [ids[0]!]: null, "007": {} } })
    expect(yaml.secrets).toEqual(["0123"])
    const json = `\uFEFF{\r\n\t"channels": {"ops": {"type": "${relay}", "token": "t", "operators": [${ids[0]}]}}}`
    expect((yield* load(json)).ops?.operators).toEqual([ids[0]])
  })
)

it.scoped("a variable takes the type of its setting, and prose keeps its dollars", () =>
  Effect.gen(function* () {
    const env = { T: "$X", PORT: "81", YES: "true", IDS: "007, +49", ONE: "5", WHO: "Ada", NONE: "" }
    const lines = ["token: $T", "port: ${PORT}", "allowBots: $YES", "pacing: no", "allowedUsers: $IDS"]
    lines.push("operators: [$ONE, $IDS, $NONE]", "instructions: ${WHO} pays $5, $T and $${WHO}", "streaming: off")
    const config = yield* load(`http: { port: $PORT }\n${ops(...lines)}`, env)
    expect([config.http.port, config.secrets]).toEqual([81, ["$X"]])
    expect(config.ops).toMatchObject({
      port: 81,
      allowBots: true,
      pacing: false,
      streaming: "off",
      allowedUsers: ["007", "+49"],
      operators: ["5", "007", "+49"],
      instructions: "Ada pays $5, $T and ${WHO}"
    })
  })
)

it.scoped("what any agent or the transcriber is given from the environment is a secret", () =>
  Effect.gen(function* () {
    const acp = (variable: string) => ({ type: "acp", command: "agent", env: { DB: variable } })
    const text = JSON.stringify({
      agent: acp("$A"),
      agents: { coder: acp("$B") },
      transcriber: { type: "command", command: "hear {file}", env: { DB: "$C", HF_TOKEN: "written-out" } },
      channels: { ops: { type: relay, token: "t", agent: acp("$D") } }
    })
    const env = { A: "db://default", B: "db://named", C: "db://transcriber", D: "db://channel" }
    const { secrets } = yield* load(text, env)
    expect(secrets).toEqual(["t", ...Object.values(env), "written-out"])
  })
)

it.scoped("paths are relative to the file, and the file and the state are protected", () =>
  Effect.gen(function* () {
    const agent = `agent: { type: acp, command: "./bin/agent --name 'A B'", args: [~/x, 1.10], cwd: work }`
    const { folder, ...config } = yield* load(`state: data/s.db\n${agent}\n${ops("token: t", "keyFile: ~/key")}`)
    expect(config).toMatchObject({
      agent: {
        command: join(folder, "bin/agent"),
        args: ["--name", "A B", join(homedir(), "x"), "1.10"],
        cwd: join(folder, "work")
      },
      ops: { keyFile: join(homedir(), "key") },
      protectedPaths: ["postrider.yaml", ".env", "data/s.db"].map((name) => join(folder, name))
    })
  })
)

it.scoped("an agent works in the config's folder only when told to", () =>
  Effect.gen(function* () {
    const acp = "{ type: acp, command: a }"
    const config = yield* load(`state: data/s.db\nagent: ${acp}\n${ops("token: t", `agent: ${acp}`)}`)
    const { folder, file } = config
    const workspace = { cwd: join(folder, "data/workspace") }
    expect([config.agent, config.agents["channels.ops"]]).toMatchObject([workspace, workspace])
    const startedIn = (cwd: string) => Effect.map(loadConfig({ file, cwd, agentCommand: "a" }), ({ agent }) => agent)
    expect(yield* startedIn(folder)).toMatchObject(workspace)
    expect(yield* startedIn(join(folder, "site"))).toMatchObject({ cwd: join(folder, "site") })
    const told = yield* load("agent: { type: acp, command: a postrider.yaml, cwd: . }")
    expect(told.agent).toMatchObject({ cwd: told.folder, args: ["postrider.yaml"] })
  })
)

it.scoped("limits and lengths of time are read with their units, also through an anchor", () =>
  Effect.gen(function* () {
    const channels = `channels:\n  a: &a { type: ${relay}, token: t, turnTimeout: 90s }\n  ops: { <<: *a }`
    const config = yield* load(`limits: { cancelGrace: 2 minutes, parts: 10_000, resends: 0 }\n${channels}`)
    expect(config.limits).toEqual({ ...defaultLimits, cancelGraceMs: 120_000, parts: 10_000, resends: 0 })
    expect(Duration.toMillis(config.ops!.turnTimeout)).toBe(90_000)
  })
)

it.scoped("the secrets are listed, without the harmless values of an agent's environment", () =>
  Effect.gen(function* () {
    const env = { PW: "p%40ss", MODEL: "from-the-environment", HOME: "/home/someone", DEBUG: "1" }
    const given = "{ A: $MODEL, HOME: $HOME, DEBUG: $DEBUG, API_KEY: written-in-the-file, MODE: production }"
    const text = `state: postgres://me:$PW@db/x\n${ops("token: t0ken", `agent: { type: acp, command: a, env: ${given} }`)}`
    const { secrets, state } = yield* load(text, env)
    expect(secrets).toEqual(["t0ken", "from-the-environment", "written-in-the-file", "p%40ss", "p@ss"])
    expect(JSON.stringify(state)).toBe('{"type":"postgres","url":"<redacted>"}')
  })
)

it.scoped("every mistake gets one line, with its path and what would be right", () =>
  Effect.gen(function* () {
    const top = "htp: {}\nhttp: { port: 70000 }\nagent: { type: acp, args: a b }\nlimits: { drainMs: 5, maxAge: 5 }\n"
    const lines = ["senderPolicy: alowlist", "allowed_users: []", "operators: [[]]", "port: 1.5", "typing: 2"]
    const others = "  b: { type: telegran }\n  c: { type: telegram, agent: { type: apc } }\n  d:\n"
    expect((yield* mistakes(top + ops(...lines) + others)).split("\n")).toEqual([
      'htp: unknown key; did you mean "http"?',
      "http.port: expected a number between 0 and 65535",
      "agent.command: missing; expected text",
      "agent.args: expected a list",
      'limits.drainMs: unknown key; did you mean "drain"?',
      'limits.maxAge: expected a length of time with its unit, such as "30 minutes" or "90s"',
      'channels.ops.allowed_users: unknown key; did you mean "allowedUsers"?',
      "channels.ops.token: missing; expected text",
      "channels.ops.port: expected a whole number",
      'channels.ops.senderPolicy: expected pairing, allowlist or open; did you mean "allowlist"?',
      "channels.ops.operators[0]: expected an id, as text or a whole number",
      "channels.ops.typing: expected true or false",
      expect.stringMatching(/^channels.b.type: neither a built-in .* did you mean "telegram"\?$/),
      expect.stringMatching(/^channels.c.agent.type: expected acp or echo/),
      expect.stringMatching(/^channels.d: expected a map of keys and values, but it is empty/)
    ])
  })
)

it.scoped.each([
  [ops("token: $UNSET"), /^channels.ops.token: the environment variable UNSET is not set/],
  [ops("token: ${T:-hunter2}"), /^channels.ops.token: a variable cannot have a default/],
  [ops("token: [hunter2]"), /^channels.ops.token: expected text$/],
  [ops('token: " "'), /^channels.ops.token: expected text that is not empty$/],
  [ops("token: t", "apiRoot: hunter2"), /^channels.ops.apiRoot: expected an address that starts with http/],
  [ops("token: t", "port: hunter2"), /^channels.ops.port: expected a number$/],
  [ops("token: t", "groups: { 1: { requireMentions: no } }"), /^channels.ops.groups.1.requireMentions: unknown[^\n]*$/],
  ["http: { port:hunter2 }", /^http.port: unknown key; put a colon and a space/],
  ["state: mysql://me:hunter2@db", /^state: expected the path of a SQLite file/],
  ["agent: { command: opencode }", /^agent.type: missing; expected acp or echo$/],
  ["- hunter2", /^the config: expected a map/],
  [ops("token: !hunter2"), /line 4, column 12: .* needs quotes/],
  [ops("token: *hunter2"), /line 4, column 12: .* needs quotes/],
  [ops("token: @hunter2"), /line 4, column 12: .* needs quotes/],
  [ops("token: “hunter2”"), /line 4, column 12: .* typographic quotes/],
  [ops('token: "a" hunter2'), /line 4, column 16/],
  [ops("token: a", "token: hunter2"), /line 5, column 5: this key is given twice/],
  ["http: { port: ${PORT} }", /line 1, column 16: .*\$\{NAME\} needs quotes/],
  ["http:\n\tport: 1", /line 2, column 1: indent with spaces/],
  ["```yaml\nstate: a\n```", /line 1, column 1: remove the ``` lines/],
  ['// mine\n{"state": "a"}', /line 1, column 1: a comment starts with #/],
  ["http:\n\u00a0\u00a0port: 1", /line 2, column 1: a no-break space/],
  ["state:\u00a0a\nhttp: {}", /line 1, column 1: a no-break space/],
  [ops("token: t", "operators: [42.0, 1.2E+18]"), /operators\[0\]: expected an id.*\n.*operators\[1\]: expected an id/],
  ["a: &a [*a, *a, *a]", /nested too deeply|circular/],
  [Buffer.from("\uFEFFstate: a", "utf16le"), /save it again as UTF-8/]
] as const)("a mistake is explained without its value: %#", ([text, explanation]) =>
  Effect.gen(function* () {
    const message = yield* mistakes(text)
    expect(message).toMatch(explanation)
    expect(message).not.toContain("hunter2")
  })
)

it.scoped.each([
  ["#general", "it is empty; give it a value or remove it (a value that starts with # needs quotes)"],
  ['"*"', "leave this key out to match any"],
  ["-100123, -100124", "give each a route of its own"]
])("a route for the chat %s is refused, since it would match other chats than were meant", ([chat, why]) =>
  Effect.gen(function* () {
    const routes = `routes:\n  - channel: ops\n    chat: ${chat}\n`
    expect(yield* mistakes(routes + ops("token: t"))).toContain(`routes[0].chat: ${why}`)
  })
)

it.scoped("a third-party package is found from the config's folder", () =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const home = join(cwd, "node_modules/postrider-relay")
    mkdirSync(home, { recursive: true })
    writeFileSync(join(home, "package.json"), JSON.stringify({ exports: { import: "./main.mjs" } }))
    writeFileSync(join(home, "main.mjs"), "export default {}")
    writeFileSync(join(cwd, "postrider.json"), JSON.stringify({ channels: { a: { type: "postrider-relay" } } }))
    expect((yield* Effect.flip(loadConfig({ cwd }))).message).toBe(
      "channels.a.type: the default export of postrider-relay should be what defineChannel returns"
    )
  })
)

it.scoped("a channel's own agent cannot send the config", () =>
  Effect.gen(function* () {
    const config = yield* load(
      ops("token: t", `agent: ${JSON.stringify({ type: "acp", ...scriptedAgent(), cwd: "." })}`)
    )
    const ask = Effect.flatMap(Agent, (agent) =>
      Effect.flatMap(openSession(agent), (id) => turnOf(agent, id, ["MEDIA: postrider.yaml"]).run)
    )
    const own = AcpAgent.layer(
      acpOptionsIn({ ...config, keepersIn: undefined }, "channels.ops", config.agents["channels.ops"])
    )
    expect(yield* Effect.provide(ask, own)).toBe("(A file was not sent: it belongs to the gateway.)")
  })
)

it.scoped("an agent's MCP servers reach its sessions beside the gateway's, and their credentials are secrets", () =>
  Effect.gen(function* () {
    const { command, args } = scriptedAgent({ capabilities: { mcpCapabilities: { http: true } } })
    const mcpServers = {
      notes: { command: "node postrider.yaml", env: { NOTES_DB: "$NOTES_DB" } },
      wiki: { url: "http://127.0.0.1:1/mcp/", headers: { Authorization: "Bearer wiki-password" } }
    }
    const text = JSON.stringify({ state: "state.db", agent: { type: "acp", command, args, mcpServers } })
    const config = yield* load(text, { NOTES_DB: "db://me:hunter2@notes" })
    expect(config.secrets).toEqual(["db://me:hunter2@notes", "wiki-password"])

    const gateways = { name: "postrider", command: "tool", args: [], env: [] }
    const { setup } = yield* Effect.provide(
      Effect.flatMap(Agent, (agent) => Effect.flatMap(openSession(agent), (id) => reportOf(agent, id))),
      AcpAgent.layer(
        acpOptionsIn({ ...config, keepersIn: undefined }, "default", config.agent, { mcpServers: () => [gateways] })
      )
    )
    const env = [{ name: "NOTES_DB", value: "db://me:hunter2@notes" }]
    const headers = [{ name: "Authorization", value: "Bearer wiki-password" }]
    expect(setup.mcpServers).toEqual([
      gateways,
      { name: "notes", command: "node", args: [join(config.folder, "postrider.yaml")], env },
      { name: "wiki", type: "http", url: "http://127.0.0.1:1/mcp/", headers }
    ])
  })
)

it.scoped.each([
  ["wiki: { url: wiki.test }", "agent.mcpServers.wiki.url: expected an address that starts with http:// or https://"],
  ["wiki: { comand: wiki }", 'agent.mcpServers.wiki.comand: unknown key; did you mean "command"?'],
  ["postrider: { command: a }", 'agent.mcpServers: the name "postrider" is taken']
])("a mistake in an MCP server is named: %s", ([server, message]) =>
  Effect.map(mistakes(`agent:\n  type: acp\n  command: a\n  mcpServers:\n    ${server}\n`), (text) =>
    expect(text).toContain(message)
  )
)
