/** The login, and the library's calls with their failures classed. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberSet from "effect/FiberSet"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import { ChannelError, describe, type HttpService, refusalOf } from "../../../channel-message.js"
import type { Api, Library } from "./Library.js"
import type { ZaloPersonalSettings } from "./Settings.js"

export interface Login {
  readonly api: Api
  /** By Zalo's clock, if it said. */
  readonly at: number | undefined
}

export interface Session {
  /** Logs in anew. Each socket needs its own login: the library's listener does not survive being stopped. */
  readonly renew: Effect.Effect<Login, ChannelError>
  readonly call: <A>(use: (api: Api) => A | Promise<A>) => Effect.Effect<A, ChannelError>
}

const loggedOut = (why: string) =>
  new ChannelError({ kind: "auth", message: `Zalo refuses this session (${why}); log in again for new settings` })

/** Zalo's codes are unpublished. A code means that it read the call and said no; with none, nothing is known. */
const classify = (error: unknown): ChannelError => {
  if (ChannelError.is(error)) return error
  const code = Predicate.hasProperty(error, "code") && Predicate.isNumber(error.code) ? error.code : undefined
  const message = `Zalo answered${code === undefined ? "" : ` error ${code}`}: ${describe(error)}`
  if (code === 600) return loggedOut("error 600")
  if (code === 221) return new ChannelError({ kind: "rate_limit", scope: "account", retryAfterMs: 3_600_000, message })
  if (code === 114) return new ChannelError({ kind: "invalid_payload", message })
  return new ChannelError({ kind: code === undefined || code < 0 ? "unknown" : "permission", message })
}

/** A login posts nothing, and no chat can be served without one. The library throws for a dead session in many ways. */
const classifyLogin = (error: unknown): ChannelError => {
  if (!ChannelError.is(error)) return loggedOut(describe(error))
  if (error.kind === "auth" || error.kind === "permission") return loggedOut(error.message)
  return new ChannelError({ kind: "transient", scope: "account", message: error.message })
}

const cookiesOf = (header: string) =>
  Array.from(header.matchAll(/([^;=\s]+)=([^;]*)/g), ([, key = "", value = ""]) => ({
    key,
    value: value.trim(),
    domain: "chat.zalo.me"
  }))

export const makeSession = (
  { Zalo }: Library,
  http: HttpService,
  { cookie, imei, userAgent, apiRoot }: ZaloPersonalSettings
): Effect.Effect<Session, never, Scope.Scope> =>
  Effect.gen(function* () {
    const run = yield* FiberSet.makeRuntimePromise()
    const lock = yield* Effect.makeSemaphore(1)
    let current: Api | undefined
    let serverTime: number | undefined

    // Through our own client, the library's requests get deadlines, the proxy, and a true account of what left.
    const polyfill = async (address: string, init: RequestInit): Promise<Response> => {
      const { pathname, search } = new URL(address)
      const headers = new Headers(init.headers)
      headers.delete("accept-encoding")
      const exchange = http.request({
        method: init.method === "POST" ? "POST" : "GET",
        url: apiRoot ? apiRoot + pathname + search : address,
        headers: Object.fromEntries(headers),
        body: init.body instanceof URLSearchParams ? init.body : undefined
      })
      const response = Either.getOrThrowWith(await run(Effect.either(exchange)), (error) => error)
      if (response.status !== 200) throw refusalOf(response, `Zalo answered ${response.status}`)
      serverTime = Date.parse(response.headers.date ?? "") || undefined
      return new Response(response.text())
    }

    const logIn = Effect.tryPromise({
      try: async (): Promise<Login> => {
        const credentials = { cookie: cookiesOf(Redacted.value(cookie)), imei: Redacted.value(imei), userAgent }
        // Without `selfListen`, the library keeps the account's own removal from a group to itself.
        current = await new Zalo({ checkUpdate: false, logging: false, selfListen: true, polyfill }).login(credentials)
        return { api: current, at: serverTime }
      },
      catch: classifyLogin
    })
    const known = Effect.suspend(() => (current ? Effect.succeed(current) : Effect.map(logIn, ({ api }) => api)))

    return {
      renew: lock.withPermits(1)(logIn),
      call: (use) =>
        Effect.flatMap(lock.withPermits(1)(known), (api) =>
          Effect.tryPromise({
            try: async () => use(api),
            catch: (thrown) => {
              const error = classify(thrown)
              if (error.kind === "auth" && current === api) current = undefined
              return error
            }
          })
        )
    }
  })
