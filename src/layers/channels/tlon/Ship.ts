/** Eyre, a ship's HTTP interface: logging in, reading with scries, and writing and listening on channels. */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  cachedToken,
  type HttpService,
  jsonApi,
  Optional,
  postsNothing,
  readEach,
  readServerEvents,
  refusalOf
} from "../../../channel-message.js"

const Answer = Schema.Struct({
  /** `poke`, `subscribe`, `diff` or `quit`. */
  response: Schema.String,
  json: Schema.Unknown,
  err: Optional.text
})
const readAnswers = readEach(Schema.parseJson(Answer), "an event of the ship's")

/** What a channel says of an action, or passes on from a subscription. */
export type Answer = typeof Answer.Type

/** A subscription or a poke, on the ship itself. */
export type Action =
  | { readonly action: "subscribe"; readonly app: string; readonly path: string }
  | { readonly action: "poke"; readonly app: string; readonly mark: string; readonly json: unknown }

/** An Eyre channel. It keeps its answers until they are read. */
export interface Channel {
  /** Reads until the stream ends. A keep-alive is an empty batch. */
  readonly read: (
    onAnswers: (answers: ReadonlyArray<Answer>) => Effect.Effect<void, ChannelError>
  ) => Effect.Effect<void, ChannelError>
}

/** A ship that we hold the code of. */
export interface Ship {
  /** With its `~`. */
  readonly name: Effect.Effect<string, ChannelError>
  readonly scry: <A, I>(result: Schema.Schema<A, I>, path: string) => Effect.Effect<A, ChannelError>
  /** Opens a channel with its actions, and deletes it with the scope. That the ship took them is not yet success. */
  readonly open: (actions: ReadonlyArray<Action>) => Effect.Effect<Channel, ChannelError, Scope.Scope>
}

const session = /urbauth-(~[a-z-]+)=[^;,\s]+/
/** Eyre sends a keep-alive every 20 s. */
const longestSilenceMs = 70_000
/** Eyre ends a subscription that has 50 events unacknowledged. Each acknowledgement costs the ship a write. */
const acknowledgeEvery = 20

/** The ship at `url`. It logs in when it first needs to, and again when the session has lapsed. */
export const shipAt = (http: HttpService, url: string, code: Redacted.Redacted): Effect.Effect<Ship> =>
  Effect.gen(function* () {
    const body = new URLSearchParams({ password: Redacted.value(code) })
    const token = yield* cachedToken(
      Effect.flatMap(http.request({ method: "POST", url: `${url}/~/login`, body }), (response) => {
        const [cookie] = session.exec(response.headers["set-cookie"] ?? "") ?? []
        // A refused login sets a cookie too, for a guest.
        if (cookie && response.status < 400) return Effect.succeed({ value: cookie })
        const message = `The ship answered the login with ${response.status}. Check \`url\`, and that \`code\` is what +code prints`
        return response.status < 500 && response.status !== 429
          ? new ChannelError({ kind: "auth", message })
          : refusalOf(response, message)
      })
    )
    const api = jsonApi(http, {
      platform: "The ship",
      baseUrl: url,
      token,
      tokenHeaders: (cookie) => ({ cookie }),
      refusal: (_, { status }) => (status === 403 ? { kind: "auth" } : undefined)
    })
    const name = Effect.map(token.get, (cookie) => session.exec(cookie)?.[1] ?? "")

    return {
      name,
      scry: (result, path) => postsNothing(api(result, { method: "GET", path: `/~/scry${path}.json` })),
      open: Effect.fnUntraced(function* (actions) {
        const ship = (yield* name).slice(1)
        const path = `/~/channel/postrider-${randomUUID()}`
        let lastId = 0
        const put = (all: ReadonlyArray<object>, timeoutMs?: number) =>
          api(Schema.Unknown, { method: "PUT", path, json: all.map((one) => ({ id: ++lastId, ...one })), timeoutMs })
        yield* Effect.addFinalizer(() => Effect.ignore(put([{ action: "delete" }], 2000)))
        yield* put(actions.map((action) => ({ ...action, ship })))

        let unacknowledged = 0
        const read: Channel["read"] = (onAnswers) =>
          Effect.flatMap(token.get, (cookie) =>
            readServerEvents(
              http,
              { url: url + path, headers: { cookie }, timeoutMs: longestSilenceMs },
              Effect.fnUntraced(function* (events) {
                yield* onAnswers(yield* readAnswers(events.map(({ data }) => data)))
                unacknowledged += events.length
                if (unacknowledged < acknowledgeEvery) return
                unacknowledged = 0
                yield* put([{ action: "ack", "event-id": Number(events.at(-1)?.id) }])
              })
            )
          )
        return { read }
      })
    }
  })
