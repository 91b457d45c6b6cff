/** signal-cli's JSON-RPC over HTTP, and what its failures prove. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type DeliveryFailureKind,
  type HttpRequest,
  type HttpService,
  jsonApi,
  Optional,
  readAs
} from "../../../channel-message.js"

/** What became of a send, for each person that it went to. */
export const SendResult = Schema.Struct({
  timestamp: Schema.Number,
  results: Schema.Array(
    Schema.Struct({
      recipientAddress: Schema.Struct({ uuid: Optional.text, number: Optional.text }),
      type: Schema.String,
      retryAfterSeconds: Optional.number
    })
  )
})
export type SendResult = typeof SendResult.Type

/** What an operator does about someone whose key has changed, as it does when they reinstall Signal. */
export const trustAdvice = (person: string): string =>
  `Compare it with them, stop the daemon, and run: signal-cli trust ${person} --verified-safety-number NUMBER`

type Refusal = Pick<ChannelError, "kind" | "message" | "retryAfterMs" | "scope">

/** Worst first: one recipient who may have the message outweighs any number who do not. */
const outcomes: ReadonlyArray<readonly [type: string, DeliveryFailureKind, reason: string]> = [
  ["NETWORK_FAILURE", "unknown", "signal-cli lost its connection to Signal"],
  ["RATE_LIMIT_FAILURE", "rate_limit", "Signal limits this account; it may want signal-cli submitRateLimitChallenge"],
  ["IDENTITY_FAILURE", "permission", "the recipient's safety number has changed; accept it with signal-cli trust"],
  ["INVALID_PRE_KEY_FAILURE", "permission", "one of the recipient's devices has no usable key"],
  ["UNREGISTERED_FAILURE", "not_found", "the recipient is not on Signal"]
]

/** Why a send reached nobody. Undefined if it reached someone, or had nobody to reach. */
const undelivered = ({ results }: SendResult): Refusal | undefined => {
  const types = results.map(({ type }) => type)
  if (types.length === 0 || types.includes("SUCCESS")) return undefined
  const [, kind = "unknown", message = types.join(", ")] = outcomes.find(([type]) => types.includes(type)) ?? []
  if (kind !== "rate_limit") return { kind, message }
  const seconds = Math.max(...results.map(({ retryAfterSeconds = 0 }) => retryAfterSeconds))
  return { kind, message, scope: "account", retryAfterMs: seconds * 1000 || undefined }
}

const wordings: ReadonlyArray<readonly [RegExp, DeliveryFailureKind]> = [
  [/account does not exist|valid account parameter|Authorization failed/i, "auth"],
  [/Group not found|is not registered/, "not_found"],
  [/not a member in group|not allowed to send/, "permission"],
  [/AttachmentInvalidException/, "invalid_payload"]
]

const codes: Readonly<Record<number, DeliveryFailureKind>> = {
  [-1]: "invalid_payload",
  [-4]: "permission",
  [-5]: "rate_limit",
  [-6]: "permission",
  [-32_600]: "invalid_payload",
  [-32_601]: "invalid_payload",
  [-32_602]: "invalid_payload"
}

const readAnswer = readAs(
  Schema.Struct({
    result: Schema.Unknown,
    error: Optional.struct({ code: Schema.Number, message: Schema.String, data: Schema.Unknown })
  })
)
const readResult = readAs(SendResult)
const readErrorData = readAs(Schema.Struct({ response: SendResult }))

const refusalIn = (body: unknown): Refusal | undefined => {
  const { result, error } = readAnswer(body) ?? {}
  // A send that reached nobody is an error whose code says "bad input" even when the network failed.
  const sent = error ? readErrorData(error.data)?.response : readResult(result)
  const refusal = sent && undelivered(sent)
  if (refusal || !error) return refusal
  const kind = wordings.find(([words]) => words.test(error.message))?.[1] ?? codes[error.code] ?? "unknown"
  const advice = kind === "auth" ? ". Check `account`, and that signal-cli has registered or linked it" : ""
  return { kind, message: error.message + advice, scope: kind === "rate_limit" ? "account" : undefined }
}

const wrongHost: Refusal = {
  kind: "auth",
  message: "it answers only under the host and port that it was started with; put those in `apiRoot`"
}

/** Calls one of signal-cli's methods for the channel's account. */
export type Daemon = <A, I>(
  result: Schema.Schema<A, I>,
  method: string,
  params?: object,
  limits?: Pick<HttpRequest, "maxBytes" | "timeoutMs">
) => Effect.Effect<A, ChannelError>

/** The daemon at `apiRoot`. */
export const daemonAt = (http: HttpService, apiRoot: string, account: string): Daemon => {
  const api = jsonApi(http, {
    platform: "signal-cli",
    baseUrl: apiRoot,
    refusal: (body, { status }) => (status === 421 ? wrongHost : refusalIn(body))
  })
  const withAdvice = (error: ChannelError) =>
    error.kind === "transient" && error.scope === "account"
      ? new ChannelError({
          kind: "transient",
          scope: "account",
          message: `${error.message}. Start it with: signal-cli daemon --http --receive-mode=on-connection`
        })
      : error
  return (result, method, params, limits) =>
    Effect.mapBoth(
      api(Schema.Struct({ result }), {
        path: "/api/v1/rpc",
        json: { jsonrpc: "2.0", id: 1, method, params: { account, ...params } },
        ...limits
      }),
      { onSuccess: (answer) => answer.result, onFailure: withAdvice }
    )
}
