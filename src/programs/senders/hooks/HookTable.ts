/** The hooks that a config or a host has named, as they run. */
import { hash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { parseJson } from "../../../layers/channels/sdk/api/Json.js"
import { destinationOf, strayDestinations } from "../../../schema/Destination.js"
import { ConfigError, type StoreError } from "../../../schema/Failure.js"
import { type HookSettings, isWanted, promptOf } from "../../../schema/Hook.js"
import { triggerSessionKey } from "../../../schema/Keys.js"
import { Channels } from "../../../services/Channels.js"
import { minutes } from "../../../services/internal/queue/Keyspace.js"
import { Limits } from "../../../services/Limits.js"
import { Receive } from "../../../services/Receive.js"
import { Secrets } from "../../../services/Secrets.js"
import { type HookRequest, schemes } from "./Schemes.js"

/** What has become of a request. `id` is that of its inbox record. */
export type HookOutcome =
  | { readonly status: "accepted" | "duplicate"; readonly id: string }
  | { readonly status: "ignored" | "unknown_hook" | "unverified" | "malformed" | "refused"; readonly message: string }

export interface HookTableService {
  /**
   * Makes these the hooks. If any is wrong, nothing changes.
   * @internal
   */
  readonly replace: (hooks: Readonly<Record<string, HookSettings>>) => Effect.Effect<void, ConfigError>
  readonly has: (name: string) => boolean
  /** Verifies a request, whose headers have their names in lower case, and stores its turn. */
  readonly deliver: (name: string, request: HookRequest) => Effect.Effect<HookOutcome, StoreError>
}

/** The running hooks. `Hooks.layer` provides it. */
export class HookTable extends Context.Tag("postrider/HookTable")<HookTable, HookTableService>() {}

/** Unless it is told otherwise, GitHub sends its JSON as one field of a form. */
const payloadOf = ({ body }: HookRequest): unknown => {
  const text = new TextDecoder().decode(body)
  return parseJson(text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text)
}

export const makeHookTable: Effect.Effect<HookTableService, never, Receive | Channels> = Effect.gen(function* () {
  const receive = yield* Receive
  const channels = yield* Channels
  const secrets = yield* Secrets
  const limits = yield* Limits
  let hooks = new Map<string, HookSettings>()
  const lastWarned = new WeakMap<HookSettings, number>()

  /** Anyone can cause this, so it is logged once a minute. */
  const unverified = Effect.fnUntraced(function* (name: string, hook: HookSettings) {
    const now = yield* Clock.currentTimeMillis
    if (Math.abs(now - (lastWarned.get(hook) ?? Number.NEGATIVE_INFINITY)) >= minutes(1)) {
      lastWarned.set(hook, now)
      yield* Effect.logWarning(`A request to the hook ${name} was not signed with its secret, as ${hook.scheme} signs`)
    }
    return { status: "unverified", message: "The signature is missing, wrong or too old" } satisfies HookOutcome
  })

  const deliver: HookTableService["deliver"] = Effect.fnUntraced(function* (name, request) {
    const hook = hooks.get(name)
    if (hook === undefined) return { status: "unknown_hook", message: "No such hook" }
    const scheme = schemes[hook.scheme]
    if (!(yield* scheme.verify(request, Redacted.value(hook.secret), hook.header ?? "")))
      return yield* unverified(name, hook)
    const payload = payloadOf(request)
    if (payload === undefined) return { status: "malformed", message: "The body is not JSON" }
    const event = { event: scheme.event(request, payload), payload }
    if (!isWanted(hook, event)) return { status: "ignored", message: "The hook's events or when leave this one out" }
    const prompt = yield* Effect.option(Effect.try(() => promptOf(name, hook, event, limits.messageLength)))
    if (prompt._tag === "None") return { status: "malformed", message: "The body is nested too deeply" }

    const destination = destinationOf(hook)
    const { status, id, reason } = yield* receive.trigger({
      ...destination,
      prompt: prompt.value,
      key: `${name}:${hash("sha256", scheme.deliveryId(request) || request.body, "base64url")}`,
      reason: "hook",
      agent: hook.agent,
      sessionKey: triggerSessionKey(destination, `hook/${name}`)
    })
    if (status !== "refused") return { status: status === "duplicate" ? status : "accepted", id }
    yield* Effect.logError(`An event of the hook ${name} was refused: ${reason}`)
    return { status, message: "The gateway has refused it. Its log says why." }
  })

  return {
    deliver,
    has: (name) => hooks.has(name),
    replace: (next) =>
      Effect.suspend(() => {
        const strays = strayDestinations("hooks", next, [...channels.current.keys()])
        if (strays.length > 0) return new ConfigError({ message: strays.join("\n") })
        secrets.add(Object.values(next).map(({ secret }) => Redacted.value(secret)))
        hooks = new Map(Object.entries(next))
        return Effect.void
      })
  }
})
