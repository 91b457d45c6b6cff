import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { Deferred, Effect, Layer, Logger } from "effect"
import * as AcpAgent from "../../src/layers/agents/acp/AcpAgent.js"
import type { Prompt } from "../../src/schema/Prompt.js"
import type { AgentService } from "../../src/services/Agent.js"
import { Send } from "../../src/services/Send.js"
import { type AgentEvent, type Emit, type PermissionRequest, Turn } from "../../src/services/Turn.js"

/** An empty folder that goes with the scope. */
export const scratchFolder = Effect.acquireRelease(
  Effect.sync(() => realpathSync(mkdtempSync(join(tmpdir(), "postrider-test-")))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true, force: true }))
)

/** The command of an ACP agent whose prompt is its script: see scripted-agent.mjs. */
export const scriptedAgent = (behaviour: object = {}) => ({
  command: process.execPath,
  args: [fileURLToPath(new URL("./scripted-agent.mjs", import.meta.url)), JSON.stringify(behaviour)]
})

/** That agent, in an empty folder in which it also keeps its sessions. What it causes to be logged goes into `log`. */
export const startScripted = (behaviour: object, options: Partial<AcpAgent.AcpOptions> = {}, log: Array<string> = []) =>
  Effect.gen(function* () {
    const logger = Logger.make(({ message }) => void log.push(String(message)))
    yield* Layer.build(Logger.replace(Logger.defaultLogger, logger))
    const cwd = options.cwd ?? (yield* scratchFolder)
    return yield* AcpAgent.make({ ...scriptedAgent({ sessions: cwd, ...behaviour }), cwd, ...options })
  })

/** What the scripted agent has been sent, up to and with this prompt. */
export const reportOf = (agent: AgentService, sessionId: string, prompt: Partial<Prompt> = {}) =>
  Effect.map(turnOf(agent, sessionId, [{ report: true }], prompt).run, JSON.parse)

export const openSession = (agent: AgentService, resume?: string, channel = "ops") =>
  agent.open({ sessionKey: "key", channel, resume })

/** A turn at the `Agent` port, with all that it has emitted so far. `run` gives its text. */
export const turnOf = (
  agent: AgentService,
  sessionId: string,
  script: string | ReadonlyArray<unknown>,
  {
    answer,
    outcomes = [],
    ...prompt
  }: Partial<Prompt> & { answer?: Effect.Effect<"approved" | "denied">; outcomes?: Array<object> } = {}
) => {
  const events: Array<AgentEvent | PermissionRequest> = []
  const heard = Effect.runSync(Deferred.make<void>())
  const emit = (event: AgentEvent | PermissionRequest) =>
    Effect.suspend(() => {
      events.push(event)
      Deferred.unsafeDone(heard, Effect.void)
      return event.type === "permission" ? (answer ?? Effect.never) : Effect.void
    })
  const text = () => events.map((event) => (event.type === "text" ? event.text : "")).join("")
  const full: Prompt = {
    sessionId,
    sessionKey: "key",
    channel: "ops",
    text: typeof script === "string" ? script : JSON.stringify(script),
    attachments: [],
    sender: { id: "1" },
    target: { kind: "direct", id: "1" },
    identity: { id: "channel:ops", displayName: "ops" },
    memoryScope: { namespace: "channel:ops", mode: "metadata-only" },
    turnId: "turn",
    attempt: 1,
    ...prompt
  }
  const questions: Array<object> = []
  const ask = (question) => Effect.sync(() => outcomes[questions.push(question) - 1] ?? { _tag: "Expired" })
  const sent: Array<object> = []
  const enqueue = (message) => Effect.sync(() => sent.push(message))
  const through = (method: "prompt" | "followUp") =>
    Effect.suspend(() => agent[method]!(full, emit as Emit)).pipe(
      Effect.provideService(Turn, { ask } as never),
      Effect.provideService(Send, { enqueue } as never),
      Effect.map(text)
    )
  return {
    events,
    questions,
    sent,
    text,
    run: through("prompt"),
    followUp: through("followUp"),
    heard: Deferred.await(heard)
  }
}
