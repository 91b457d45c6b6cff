/** Calls to https://core.telegram.org/bots/api, and what their errors mean. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ApiRefusal,
  ChannelError,
  type DeliveryFailureKind,
  download,
  type HttpService,
  jsonApi,
  kindOfStatus,
  type MessageAttachment,
  Optional,
  postsNothing,
  readAs
} from "../../../channel-message.js"
import type { TelegramSettings } from "./Settings.js"

export type Params = Readonly<Record<string, unknown>>

export interface BotApi {
  /** `files` become form fields, which `params` can name as `attach://<field>`. */
  readonly call: <A, I>(
    method: string,
    params: Params,
    answer: Schema.Schema<A, I>,
    options?: { readonly timeoutMs?: number; readonly files?: ReadonlyMap<string, File> }
  ) => Effect.Effect<A, ChannelError>
  readonly download: (attachment: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
}

/** The answer of a call whose result is not needed. */
export const Done = Schema.Struct({ ok: Schema.Boolean })

const Stored = Schema.Struct({ result: Schema.Struct({ file_path: Schema.String }) })

const readError = readAs(
  Schema.Struct({
    ok: Schema.Literal(false),
    error_code: Optional.number,
    description: Optional.text,
    parameters: Optional.struct({ retry_after: Optional.number, migrate_to_chat_id: Optional.number })
  })
)

// Nearly every refusal is a 400, and only its words tell the kinds apart.
const badRequests: ReadonlyArray<readonly [RegExp, DeliveryFailureKind]> = [
  [/can't parse/i, "invalid_payload"],
  [/not found|PEER_ID_INVALID|MESSAGE_ID_INVALID|TOPIC_DELETED|chat was (deactivated|deleted)/i, "not_found"],
  [/rights|can't be (edited|deleted)|CHAT_\w+_FORBIDDEN|CHAT_RESTRICTED|TOPIC_CLOSED/i, "permission"]
]

const refusal = (body: unknown, { status }: { readonly status: number }): ApiRefusal | "accepted" | undefined => {
  // The token is part of the path, so a malformed one is a 404. So is a method that an older server lacks.
  if (status === 404)
    return readError(body)?.description?.includes("method not found")
      ? { kind: "invalid_payload" }
      : { kind: "auth", message: "no such bot; check the token and apiRoot" }
  if (status === 401) return { kind: "auth", message: "Unauthorized; check the channel's token with @BotFather" }
  const error = Predicate.hasProperty(body, "result") ? undefined : readError(body)
  if (error === undefined) return undefined
  const { error_code: code = status, description = "", parameters = {} } = error
  if (description.includes("message is not modified")) return "accepted"
  if (parameters.migrate_to_chat_id !== undefined) {
    const movedTo = String(parameters.migrate_to_chat_id)
    return { kind: "not_found", message: `the group is now the supergroup ${movedTo}`, movedTo }
  }
  const named = code === 400 ? badRequests.find(([words]) => words.test(description))?.[1] : undefined
  return {
    kind: named ?? kindOfStatus(code),
    retryAfterMs: parameters.retry_after === undefined ? undefined : parameters.retry_after * 1000
  }
}

const toForm = (params: Params, files: ReadonlyMap<string, File>): FormData => {
  const form = new FormData()
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value))
  }
  for (const [name, file] of files) form.set(name, file)
  return form
}

export const makeBotApi = (http: HttpService, { apiRoot, token }: TelegramSettings): BotApi => {
  const bot = `bot${Redacted.value(token)}/`
  const api = jsonApi(http, { platform: "Telegram", baseUrl: `${apiRoot}/${bot}`, refusal })

  const call: BotApi["call"] = (path, params, answer, { timeoutMs, files } = {}) =>
    api(answer, files?.size ? { path, timeoutMs, body: toForm(params, files) } : { path, timeoutMs, json: params })

  return {
    call,
    download: ({ ref, size = 0 }, maxBytes) =>
      size > maxBytes
        ? new ChannelError({ kind: "invalid_payload", message: `The file is larger than ${maxBytes} bytes` })
        : Effect.flatMap(postsNothing(call("getFile", { file_id: ref }, Stored)), ({ result }) =>
            download(http, { url: `${apiRoot}/file/${bot}${result.file_path}`, maxBytes })
          )
  }
}
