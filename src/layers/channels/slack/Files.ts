/** The files of an inbound message. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  attachmentKind,
  ChannelError,
  download,
  type HttpService,
  linkCardText,
  type MessagePiece,
  unlessRefused
} from "../../../channel-message.js"
import type { SlackApi } from "./Api.js"
import { File } from "./Payloads.js"

export type Download = (
  address: string,
  maxBytes: number,
  timeoutMs?: number
) => Effect.Effect<Uint8Array, ChannelError>

const FileInfo = Schema.Struct({ file: File })

const transcriptBytes = 256 * 1024

/**
 * Whoever shares an external file chooses its address. So the token goes only to Slack's file store, and not even to
 * Slack's other addresses, where it would call the Web API for them.
 */
const isStoredFile = (url: URL, apiRoot: string) =>
  /^\/files-(pri|tmb)\/(?!.*%2f)/i.test(url.pathname) &&
  (url.origin === new URL(apiRoot).origin || (url.protocol === "https:" && /\.slack(-gov)?\.com$/.test(url.hostname)))

export const makeDownload =
  (http: HttpService, apiRoot: string, token: AccessToken): Download =>
  (address, maxBytes, timeoutMs = 120_000) => {
    const url = URL.parse(address)
    if (url === null || !isStoredFile(url, apiRoot))
      return new ChannelError({ kind: "not_found", message: "The file is not stored in Slack" })
    return download(http, { url: url.href, token, maxBytes, timeoutMs })
  }

/** The words of a WebVTT file: what follows the line of times in each cue. */
const wordsOfCues = (bytes: Uint8Array): string =>
  new TextDecoder()
    .decode(bytes)
    .split(/\r?\n\r?\n/)
    .flatMap((cue) => /-->.*\r?\n(?:- )?([^]*)/.exec(cue)?.[1]?.trim() ?? [])
    .join(" ")

/** The event has only the start of a long transcript, and half of one would pass for all that was said. */
const transcriptOf = ({ transcription, vtt = "" }: File, fetch: Download): Effect.Effect<string | undefined> => {
  if (transcription?.status !== "complete") return Effect.succeed(undefined)
  const { content, has_more } = transcription.preview ?? {}
  if (content && !has_more) return Effect.succeed(content)
  return Effect.match(fetch(vtt, transcriptBytes, 2000), {
    onSuccess: (bytes) => wordsOfCues(bytes) || undefined,
    onFailure: () => undefined
  })
}

/** A file is one to download, a link to another service, or out of our reach. */
export const readFile = (api: SlackApi, fetch: Download, given: File): Effect.Effect<MessagePiece, ChannelError> =>
  Effect.gen(function* () {
    const isStub = given.file_access === "check_file_info"
    const info = isStub
      ? yield* unlessRefused(api("files.info", { file: given.id }, FileInfo), "read a file")
      : undefined
    const file = info?.file ?? given
    const { name, title = name, mimetype: mimeType, subtype, size, url_private: ref } = file
    if (ref === undefined) return { unreadable: title || "a file" }
    if (file.mode === "external") return { text: linkCardText({ title, url: ref }) }
    const kind = subtype === "slack_audio" ? "voice" : attachmentKind(mimeType)
    return { file: { kind, name, mimeType, size, ref, transcript: yield* transcriptOf(file, fetch) } }
  })
