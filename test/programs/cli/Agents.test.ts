/** What `init` writes for an agent, and what `doctor` says of one. */
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { parse } from "yaml"
import { checkAgent } from "../../../src/programs/cli/doctor/AgentCheck.js"
import { askAgent } from "../../../src/programs/cli/InitAgent.js"
import { scratchFolder, scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"

it("init sets a named agent up to ask first, and passes its key on without writing it", async () => {
  const { dir, run } = deployment(undefined, { OPENAI_API_KEY: "sk-very-secret" })
  const { stdout } = await run(["init", "--yes", "--agent", "Codex"])
  expect(parse(readFileSync(join(dir, "postrider.yaml"), "utf8")).agent).toEqual({
    type: "acp",
    command: "codex-acp",
    mode: "read-only",
    env: { OPENAI_API_KEY: "$OPENAI_API_KEY", NO_BROWSER: "1" }
  })
  expect(stdout).toContain("export OPENAI_API_KEY=")
})

it.effect.each([
  ["npx -y @agentclientprotocol/claude-agent-acp@0.117.1", "default"],
  ["/opt/bin/qwen --acp", "default"],
  ["my-agent --model qwen", undefined]
])("init knows an agent by its command line: %s", ([command, mode]) =>
  Effect.map(
    askAgent((question) => Effect.succeed(question.includes("key") ? "no" : ""), command),
    (agent) => expect(agent).toEqual({ type: "acp", command, mode })
  )
)

const signedIn = { capabilities: { auth: { status: {} } }, authState: "authenticated" }

const doctor = (behaviour, settings = {}, prompt = false) =>
  Effect.gen(function* () {
    const agent = {
      type: "acp",
      ...scriptedAgent({ ...signedIn, ...behaviour }),
      cwd: yield* scratchFolder,
      env: {},
      ...settings
    }
    const findings = yield* checkAgent("agent", agent, { prompt })
    return findings.map(({ result, detail, mend }) => `${result}: ${detail.split("\n").at(-1)} ${mend ?? ""}`.trim())
  })

it.scoped("doctor shows the mode that turns get, and warns of one that asks nobody", () =>
  Effect.gen(function* () {
    const availableModes = ["auto", "default"].map((id) => ({ id, name: id }))
    const qwen = { name: "qwen-code", offers: { modes: { currentModeId: "auto", availableModes } } }
    expect((yield* doctor(qwen))[1]).toMatch(/^warning: In the mode auto .* asks nobody Set agent.mode to default/)
    expect(yield* doctor(qwen, { mode: "default" })).toEqual([expect.stringMatching(/^ok: .* Mode: default\./)])
    expect(yield* doctor(qwen, { mode: "ask" })).toEqual([
      expect.stringMatching(/^failed: .* It offers: auto, default/)
    ])
    expect((yield* doctor({ name: "OpenCode" }))[1]).toMatch(/^warning: .* Add to agent.env: OPENCODE_PERMISSION: /)
  })
)

it.scoped("doctor fails an agent that is not signed in, whose key is refused, or that cannot reach a server", () =>
  Effect.gen(function* () {
    const signedOut = { authState: "unauthenticated" }
    expect(yield* doctor(signedOut)).toEqual([expect.stringMatching(/^failed: .* not signed in Log in/)])
    const wrongKey = { capabilities: {}, script: [{ fail: { code: -32603, message: "Incorrect API key provided" } }] }
    expect((yield* doctor(wrongKey))[1]).toMatch(/^warning: It cannot say whether it is signed in .* --prompt/)
    expect(yield* doctor(wrongKey, {}, true)).toEqual([expect.stringMatching(/^failed: .* Incorrect API key/)])
    const mcpServers = { wiki: { type: "sse", url: "http://127.0.0.1:1", headers: {} } }
    expect((yield* doctor({}, { mcpServers }))[1]).toMatch(/^failed: It has no transport for the MCP server wiki/)
  })
)
