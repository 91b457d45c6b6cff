import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { readAgentFile } from "../../layers/agents/AgentFile.js"
import type { AcpOptions } from "../../layers/agents/acp/AcpAgent.js"
import { callerOf, newKey, tokenFor } from "../../layers/agents/acp/CallerTokens.js"
import type { WatchedTurn } from "../../layers/agents/acp/Listen.js"
import type { Destination } from "../../schema/Destination.js"
import { ConfigError, describe } from "../../schema/Failure.js"
import { longestKey } from "../../services/internal/send/Prepare.js"
import { withoutParentSpan } from "../../services/internal/telemetry/Spans.js"
import { Limits } from "../../services/Limits.js"
import { Send } from "../../services/Send.js"
import type { State } from "../../services/State.js"
import { outcomeOf } from "./Broadcast.js"
import { CallRefused, makeCallers } from "./tool/Callers.js"
import { readHistory, setReaction } from "./tool/ChatTools.js"
import type { InputOf, ToolName } from "./tool/Definitions.js"
import type { Endpoint, Handler } from "./tool/McpEndpoint.js"
import { cancelReminder, listReminders, setReminder, setTimezone } from "./tool/ReminderTools.js"

export interface MessageToolOptions {
  /** Other chats that the agent may post in, by the names that it is offered. There are none by default. */
  readonly destinations?: Readonly<Record<string, Destination>> | undefined
}

const names: ReadonlyArray<ToolName> = [
  "send_message",
  "set_reaction",
  "read_history",
  "set_reminder",
  "list_reminders",
  "cancel_reminder",
  "set_timezone"
]

/** Well inside the time that agents give a tool. */
const maxWait = "15 seconds"

const post = Effect.fnUntraced(function* (
  { prompt, rules }: WatchedTurn,
  options: MessageToolOptions,
  input: InputOf<"send_message">,
  idempotencyKey: string
) {
  const { text, files = [], to } = input
  const destination = to === undefined ? prompt : options.destinations?.[to]
  if (destination === undefined) return yield* new CallRefused({ message: `There is no chat named ${to}` })
  if (files.length > rules.maxFiles)
    return yield* new CallRefused({ message: `A message holds at most ${rules.maxFiles} files` })
  const attachments = yield* Effect.forEach(files, (file) =>
    Effect.mapError(
      readAgentFile(file, rules),
      ({ message }) => new CallRefused({ message: `Nothing was sent, because of ${file}: ${message}` })
    )
  )
  const { id } = yield* Send.enqueue(
    {
      channel: destination.channel,
      target: destination.target,
      body: text ? { text } : undefined,
      attachments,
      relation: { kind: to === undefined ? "system" : "broadcast", reason: "message_tool" }
    },
    { idempotencyKey }
  )
  const outcome = yield* outcomeOf(id, { maxWait })
  if (outcome.status === "sent") return "Sent."
  if (outcome.status === "queued") return "Queued. It will be delivered, so do not send it again."
  return yield* new CallRefused({ message: `It was not delivered: ${outcome.failure.message}` })
})

/** Listens on a free loopback port, and gives that. */
const listen = (listener: RequestListener) =>
  Effect.acquireRelease(
    Effect.sync(() => createServer(listener)),
    (server) => Effect.sync(() => server.close().closeAllConnections())
  ).pipe(
    Effect.tryMapPromise({
      try: async (server) => {
        await once(server.listen(0, "127.0.0.1"), "listening")
        const address = server.address()
        return Predicate.isString(address) ? 0 : (address?.port ?? 0)
      },
      catch: (error) => new ConfigError({ message: `messageTool: cannot listen on 127.0.0.1: ${describe(error)}` })
    })
  )

/**
 * Serves the tools for messages, reactions, history and reminders over MCP, on loopback, while the scope lasts. Add what it returns to the
 * options of an `AcpAgent`. A call acts in the conversation of the turn that made it, and is refused if that is in doubt.
 */
export const make: (
  options?: MessageToolOptions
) => Effect.Effect<
  Pick<AcpOptions, "mcpServers" | "watchTools" | "toolServer">,
  ConfigError,
  Send | State | Scope.Scope
> = Effect.fnUntraced(function* (options = {}) {
  const callers = makeCallers(names)
  const limits = yield* Limits
  const run = yield* withoutParentSpan(FiberSet.makeRuntimePromise<Send | State>())
  /** `key` is the same when a keeper delivers the call again. Erasing finds a post by the turn that it names. */
  const handler =
    <Name extends ToolName>(
      name: Name,
      act: (turn: WatchedTurn, input: InputOf<Name>, key: string) => Effect.Effect<string, Error, Send | State>
    ): Handler<Name> =>
    ({ callerId, callId }, input) =>
      callers.identify(callerId, name, input).pipe(
        Effect.flatMap((turn) =>
          act(turn, input, `${turn.prompt.turnId}/tool/${callId ?? randomUUID()}`.slice(-longestKey))
        ),
        Effect.match({
          onSuccess: (text) => ({ text, isError: false }),
          onFailure: ({ message }) => ({ text: message, isError: true })
        }),
        run
      )
  const reminderHandlers = {
    set_reminder: handler("set_reminder", ({ prompt }, input, key) => setReminder(prompt, input, key)),
    list_reminders: handler("list_reminders", ({ prompt }) => listReminders(prompt)),
    cancel_reminder: handler("cancel_reminder", ({ prompt }, input) => cancelReminder(prompt, input)),
    set_timezone: handler("set_timezone", ({ prompt }, input) => setTimezone(prompt, input))
  }
  const chatHandlers = {
    send_message: handler("send_message", (turn, input, key) => post(turn, options, input, key)),
    set_reaction: handler("set_reaction", setReaction),
    read_history: handler("read_history", readHistory)
  }
  const tools = {
    destinations: Object.keys(options.destinations ?? {}),
    get handlers() {
      return { ...chatHandlers, ...(limits.reminders > 0 && reminderHandlers) }
    }
  }

  const key = newKey()
  let endpoint: Promise<Endpoint> | undefined
  const port = yield* listen((request, response) => {
    const callerId = callerOf(key, request.headers.authorization ?? "")
    if (callerId === undefined) return void response.writeHead(401).end()
    endpoint ??= import("./tool/McpEndpoint.js").then(({ makeEndpoint }) => makeEndpoint(tools))
    endpoint.then((serve) => serve(callerId, request, response)).catch(() => response.destroy())
  })
  const toolServer = { port, key }
  return {
    toolServer,
    watchTools: callers.watch,
    mcpServers: ({ caller }) => {
      const { port, key } = caller.toolServer ?? toolServer
      const headers = [{ name: "Authorization", value: tokenFor(key, caller.id) }]
      return [{ type: "http", name: "postrider", url: `http://127.0.0.1:${port}/mcp`, headers }]
    }
  }
})
