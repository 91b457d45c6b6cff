/** One `imsg rpc` process: JSON-RPC on its standard streams, an object to a line. */
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Mailbox from "effect/Mailbox"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  type DeliveryFailureKind,
  describe,
  makeCorrelator,
  Optional,
  parseJson,
  readAs
} from "../../../channel-message.js"

const RpcError = Schema.Struct({ code: Schema.Number, message: Schema.String, data: Schema.Unknown })

/** An error's data is a text or this object, whose `disposition` says how far a send had come. */
const readErrorData = readAs(Schema.Struct({ detail: Schema.String, disposition: Optional.text }))

const Frame = Schema.Struct({
  id: Schema.NullishOr(Schema.String),
  method: Optional.text,
  params: Schema.Unknown,
  result: Schema.Unknown,
  error: Optional.of(RpcError)
})
type Frame = typeof Frame.Type
const readFrame = readAs(Frame)

/** A running process. */
export interface Rpc {
  readonly call: <A, I>(result: Schema.Schema<A, I>, method: string, params: object) => Effect.Effect<A, ChannelError>
  /** The notifications that are waiting, at least one. It fails once the process has ended. */
  readonly notifications: Effect.Effect<Iterable<Pick<Frame, "method" | "params">>, ChannelError>
}

/** AppleScript's own words. Any other failure of it may have come after Messages took the text. */
const wordings: ReadonlyArray<readonly [RegExp, DeliveryFailureKind, advice?: string]> = [
  [/Full Disk Access/, "auth", "give the program that starts Postrider Full Disk Access, under Privacy & Security"],
  [/-1743|not authori[sz]ed/i, "auth", "let Postrider control Messages, under Privacy & Security, Automation"],
  [/-1728|Can.t get chat id/, "not_found"]
]

const codes: Readonly<Record<number, DeliveryFailureKind>> = {
  [-32_000]: "transient",
  // The Messages database cannot be opened.
  [-32_002]: "auth",
  [-32_600]: "invalid_payload",
  [-32_601]: "invalid_payload",
  [-32_602]: "invalid_payload"
}

const refusalOf = ({ code, message, data }: typeof RpcError.Type): ChannelError => {
  const { detail = Predicate.isString(data) ? data : message, disposition } = readErrorData(data) ?? {}
  const [, named, advice = detail.slice(0, 400)] = wordings.find(([words]) => words.test(detail)) ?? []
  const kind = named ?? codes[code] ?? (disposition === "not_started" ? "transient" : "unknown")
  // Where imsg says that the message may have gone, no wording proves otherwise.
  return new ChannelError({ kind: code === -32_001 ? "unknown" : kind, message: `imsg: ${advice}` })
}

/** Messages can take half a minute to start, and imsg then waits for the row that it writes. */
const answerWithinMs = 60_000

const outage = (message: string) => new ChannelError({ kind: "transient", scope: "account", message })

/** Starts the process, and ends it with the scope. */
export const startRpc = (command: string, args: ReadonlyArray<string>): Effect.Effect<Rpc, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const child = yield* Effect.acquireRelease(
      Effect.sync(() => spawn(command, args)),
      (started) =>
        Effect.sync(() => {
          started.stdin.destroy()
          started.kill()
        })
    )
    const lines = yield* Mailbox.make<string, ChannelError>()
    let stderrTail = ""
    child.stdin.on("error", () => child.kill())
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderrTail = (stderrTail + text).slice(-400)
    })
    createInterface({ input: child.stdout }).on("line", (line) => lines.unsafeOffer(line))
    child.on("close", (code, signal) =>
      lines.unsafeDone(Exit.fail(outage(`imsg ended with ${signal ?? code} ${stderrTail}`.trim())))
    )
    child.on("error", (error) => {
      const advice = "Install it with `brew install steipete/tap/imsg`, or set `command`"
      lines.unsafeDone(Exit.fail(outage(`Cannot run ${command}: ${describe(error)}. ${advice}`)))
    })
    const nextLine = Effect.catchTag(lines.take, "NoSuchElementException", Effect.die)
    if (child.pid === undefined) yield* nextLine

    const answers = yield* makeCorrelator<Frame>("imsg")
    const notified = yield* Mailbox.make<Frame, ChannelError>()
    const ended = yield* Deferred.make<never, ChannelError>()
    const route = (frame: Frame | undefined) => {
      if (frame?.id) return answers.answer(frame.id, frame)
      return frame?.method ? notified.offer(frame) : Effect.void
    }
    yield* Effect.flatMap(nextLine, (line) => route(readFrame(parseJson(line)))).pipe(
      Effect.forever,
      Effect.catchAll((error) => Effect.zipRight(notified.fail(error), Deferred.fail(ended, error))),
      Effect.forkScoped
    )
    const unanswered = Effect.mapError(ended, ({ message }) => new ChannelError({ kind: "unknown", message }))

    return {
      notifications: Effect.map(notified.takeAll, ([frames]) => frames),
      call: Effect.fnUntraced(function* (schema, method, params) {
        const id = answers.nextId()
        const write = Effect.sync(() =>
          child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`)
        )
        const { result, error } = yield* answers.request(id, Effect.zipRight(write, unanswered), answerWithinMs)
        if (error) return yield* refusalOf(error)
        const unreadable = `imsg's answer to ${method} cannot be read`
        return readAs(schema)(result) ?? (yield* new ChannelError({ kind: "unknown", message: unreadable }))
      })
    }
  })
