/** Which files WhatsApp takes, and as what. https://developers.facebook.com/docs/whatsapp/cloud-api/reference/media */
import { isUtf8 } from "node:buffer"
import type { MessageAttachment } from "../../../channel-message.js"

const office = String.raw`msword|vnd\.ms-(excel|powerpoint)|vnd\.openxmlformats-officedocument\.\w+\.(document|sheet|presentation)`

const accepted = [
  { as: "image", types: /^image\/(jpeg|png)$/, maxBytes: 5_000_000 },
  { as: "video", types: /^video\/(mp4|3gpp)$/, maxBytes: 16_000_000 },
  { as: "audio", types: /^audio\/(aac|amr|mpeg|mp4|ogg)$/, maxBytes: 16_000_000 },
  { as: "document", types: /^image\/webp$/, maxBytes: 500_000 },
  { as: "document", types: new RegExp(`^(text/plain|application/(pdf|${office}))$`), maxBytes: 100_000_000 }
] as const

export interface Route {
  /** The type of the message. */
  readonly type: "image" | "video" | "audio" | "document"
  /** The type that the file is uploaded under. */
  readonly mimeType: string
}

/**
 * Undefined if WhatsApp would refuse the file. Any text, such as CSV or source code, can go as plain text under its own
 * name. A sound cannot have a caption, so with one it is a document. `bytes` is undefined for a linked file.
 */
export const routeOf = (file: MessageAttachment, bytes: Uint8Array | undefined, caption: string): Route | undefined => {
  const mimeType = file.mimeType?.split(";")[0]?.trim().toLowerCase() ?? ""
  const wanted = file.kind === "voice" ? "audio" : file.kind
  const type = wanted === "file" || (wanted === "audio" && caption !== "") ? "document" : wanted
  const match = accepted.find(({ types, maxBytes }) => types.test(mimeType) && (bytes?.length ?? 0) <= maxBytes)
  if (match) return { type: match.as === type ? type : "document", mimeType }
  if (bytes === undefined) return mimeType === "" ? { type, mimeType } : undefined
  return isUtf8(bytes) && !bytes.includes(0) ? { type: "document", mimeType: "text/plain" } : undefined
}
