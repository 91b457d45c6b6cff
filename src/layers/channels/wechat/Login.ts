/** The login: an operator scans a QR code, and WeChat issues the bot's token. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { BaseUrl, ChannelError, type ChannelHost, Optional, postsNothing, readAs } from "../../../channel-message.js"
import { makeILink, protocolVersion, type WeChatSettings } from "./Api.js"

const Login = Schema.Struct({ token: Schema.String, root: Schema.String, botId: Schema.String })
export type Login = typeof Login.Type
const readLogin = readAs(Schema.parseJson(Login))

const Code = Schema.Struct({ qrcode: Schema.String, link: Schema.String, root: Schema.String, until: Schema.Number })
type Code = typeof Code.Type
const readCode = readAs(Schema.parseJson(Code))

const Issued = Schema.Struct({ qrcode: Schema.String, qrcode_img_content: Schema.String })
const Progress = Schema.Struct({
  status: Schema.String,
  redirect_host: Optional.text,
  bot_token: Optional.text,
  baseurl: Optional.text,
  ilink_bot_id: Optional.text,
  ilink_user_id: Optional.text
})
const readRoot = readAs(BaseUrl)

const codeLastsMs = 5 * 60_000

const endings = ["expired", "verify_code_blocked", "binded_redirect"]
const typeTheNumber =
  "WeChat wants the number that the phone shows. Put it in the channel's `verifyCode`, and restart at once."

export interface Session {
  /** With no login, it starts one and fails with what the operator has to do. */
  readonly login: Effect.Effect<Login, ChannelError>
  /** Tells WeChat that the bot is online. It fails only if WeChat or the login does not work. */
  readonly announce: Effect.Effect<unknown, ChannelError>
  /** A call as the bot. If WeChat has ended the login, it starts another in the same way. */
  readonly call: <A, I>(
    result: Schema.Schema<A, I>,
    path: string,
    fields: object,
    timeoutMs?: number
  ) => Effect.Effect<A, ChannelError>
}

export const makeSession = (settings: WeChatSettings, host: ChannelHost): Effect.Effect<Session, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { secrets } = host
    const iLink = makeILink(host.http)
    const scope = yield* Effect.scope
    const lock = yield* Effect.makeSemaphore(1)
    const stored = Effect.map(secrets.get("login"), readLogin)
    /** What the operator has to do. It is set for as long as a code is being watched. */
    let instruction: string | undefined

    const instruct = (text: string) => {
      const isNew = text !== instruction
      instruction = text
      return isNew ? Effect.logWarning(`${host.name}: ${text}`) : Effect.void
    }

    // The code is stored, so that one which `doctor` printed, or which waits for its number, outlives a restart.
    const keep = (code: Code) => Effect.as(secrets.set("code", JSON.stringify(code), codeLastsMs), code)

    const currentCode = Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const pending = readCode(yield* secrets.get("code"))
      if (pending && pending.until > now) return pending
      const old = yield* stored
      const root = settings.apiRoot
      const request = { path: "get_bot_qrcode?bot_type=3", json: { local_token_list: old ? [old.token] : [] } }
      const { qrcode, qrcode_img_content: link } = yield* postsNothing(iLink(Issued, { root }, request))
      return yield* keep({ qrcode, link, root, until: now + codeLastsMs })
    })

    const watch = Effect.fnUntraced(function* (first: Code) {
      let code = first
      let untried = settings.verifyCode
      let verify_code: string | undefined
      while ((yield* Clock.currentTimeMillis) < code.until) {
        const query = { qrcode: code.qrcode, verify_code }
        const request = { method: "GET", path: "get_qrcode_status", query, timeoutMs: 40_000 } as const
        // It is a long poll, which a proxy may cut short.
        const progress = yield* Effect.orElseSucceed(iLink(Progress, code, request), (): typeof Progress.Type => ({
          status: "wait"
        }))
        const { status, bot_token: token, ilink_bot_id: botId, ilink_user_id: ownerId = "", redirect_host } = progress
        if (status === "confirmed" && token && botId) {
          const login: Login = { token, botId, root: readRoot(progress.baseurl) ?? settings.apiRoot }
          yield* secrets.set("login", JSON.stringify(login), Number.POSITIVE_INFINITY)
          yield* Effect.logInfo(`${host.name}: Logged in to WeChat. The code was scanned by ${ownerId}.`)
          break
        }
        if (endings.includes(status)) break
        if (redirect_host) code = yield* keep({ ...code, root: `${new URL(code.root).protocol}//${redirect_host}` })
        // A number is tried once, because wrong ones lock the login.
        verify_code = status === "need_verifycode" ? untried : undefined
        if (verify_code !== undefined) untried = undefined
        else if (status === "need_verifycode") yield* instruct(typeTheNumber)
        if (verify_code === undefined && !redirect_host) yield* Effect.sleep(1000)
      }
      yield* secrets.remove("code")
    })

    const begin = Effect.gen(function* () {
      if (instruction !== undefined) return instruction
      const code = yield* currentCode
      const scan = `Log in: with the gateway running, open ${code.link} and scan the code with WeChat.`
      yield* instruct(scan)
      yield* watch(code).pipe(
        Effect.catchAll((error) => Effect.logWarning(`${host.name}: The login was not stored: ${error.message}`)),
        Effect.ensuring(Effect.sync(() => (instruction = undefined))),
        Effect.interruptible,
        Effect.forkIn(scope)
      )
      return scan
    })
    const askOperator = Effect.flatMap(
      lock.withPermits(1)(begin),
      (message) => new ChannelError({ kind: "auth", scope: "account", message })
    )

    const login = Effect.flatMap(stored, (found) => (found ? Effect.succeed(found) : askOperator))
    const base_info = { channel_version: protocolVersion, bot_agent: "Postrider/0" }
    const call: Session["call"] = (result, path, fields, timeoutMs) =>
      Effect.flatMap(login, (at) =>
        Effect.catchIf(
          iLink(result, at, { path, json: { ...fields, base_info }, timeoutMs }),
          ({ kind }) => kind === "auth",
          () => askOperator
        )
      )
    const announce = Effect.catchIf(
      call(Schema.Unknown, "msg/notifystart", {}),
      ({ kind }) => kind === "invalid_payload" || kind === "not_found",
      () => Effect.void
    )
    return { login, call, announce }
  })
