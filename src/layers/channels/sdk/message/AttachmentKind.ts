import type { MessageAttachment } from "../../../../schema/Message.js"

/** The kind of a file that a platform describes by its MIME type alone. */
export const attachmentKind = (mimeType: string | undefined): MessageAttachment["kind"] =>
  (["image", "audio", "video"] as const).find((kind) => mimeType?.startsWith(`${kind}/`)) ?? "file"
