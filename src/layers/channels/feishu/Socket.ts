/** Events over a socket, which needs no public address. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  type ChannelError,
  type Inlet,
  type JsonApi,
  openSocket,
  parseJson,
  type Watermark
} from "../../../channel-message.js"
import type { FeishuSettings } from "./Api.js"
import type { Frame, Frames } from "./Frames.js"

const Endpoint = Schema.Struct({
  data: Schema.Struct({ URL: Schema.String, ClientConfig: Schema.Struct({ PingInterval: Schema.Positive }) })
})

const maxUnfinished = 16
const maxPieces = 64

/** A large event comes in numbered pieces. This gives the event with its last piece. */
const makeAssembler = () => {
  const unfinished = new Map<string | undefined, Map<number, Uint8Array>>()
  return ({ headers, payload }: Frame): string | undefined => {
    const [id, sum] = [headers.get("message_id"), Number(headers.get("sum") ?? 1)]
    const pieces = (unfinished.get(id) ?? new Map<number, Uint8Array>()).set(Number(headers.get("seq")), payload)
    unfinished.delete(id)
    if (pieces.size >= sum)
      return String(Buffer.concat([...pieces].sort(([a], [b]) => a - b).map(([, piece]) => piece)))
    // What is dropped here is never acknowledged, so Feishu sends it again.
    if (unfinished.size >= maxUnfinished) unfinished.clear()
    if (sum <= maxPieces) unfinished.set(id, pieces)
    return undefined
  }
}

export const listen = (
  open: JsonApi,
  { appId, appSecret }: FeishuSettings,
  frames: Frames,
  watermark: Watermark<unknown>,
  inlet: Inlet<unknown>
): Effect.Effect<never, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const json = { AppID: appId, AppSecret: Redacted.value(appSecret) }
    const { URL: url, ClientConfig } = (yield* open(Endpoint, { path: "/callback/ws/endpoint", json })).data
    const everyMs = ClientConfig.PingInterval * 1000
    const socket = yield* openSocket({ url, pingEveryMs: false, idleTimeoutMs: 2 * everyMs + 10_000 })
    const ping = socket.send(frames.ping(Number(URL.parse(url)?.searchParams.get("service_id"))))
    yield* ping
    yield* socket.heartbeat(everyMs, ping)
    yield* watermark.catchUp(inlet)

    const assemble = makeAssembler()
    return yield* Effect.forever(
      Effect.gen(function* () {
        const frame = frames.read(yield* socket.nextBytes)
        if (frame?.headers.get("type") !== "event") return yield* inlet.alive
        const event = assemble(frame)
        if (event === undefined) return
        yield* watermark.deliver(inlet, [parseJson(event)])
        yield* socket.send(frames.acknowledge(frame))
      })
    )
  })
