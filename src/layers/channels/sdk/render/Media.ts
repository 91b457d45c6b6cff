/** Decides how each attachment travels: alone, in an album, or as words where the platform cannot take it. */

import type { MessageCapabilities } from "../../../../schema/Capabilities.js"
import { fileNotice } from "../../../../schema/FileNotice.js"
import type { MessageAttachment } from "../../../../schema/Message.js"
import { phrase, type Wording } from "../../../../schema/Words.js"

/** One call's worth of attachments, or the plain text that stands in for one. */
export type MediaStep = { readonly caption: string } & (
  | { readonly kind: "media" | "voice"; readonly attachments: Array<MessageAttachment> }
  | { readonly kind: "notice"; readonly text: string }
)

type Support = MessageCapabilities["attachments"]

const noticeFor = (file: MessageAttachment, support: Support, wording: Wording): string | undefined => {
  const { url, size = 0 } = file
  const maxBytes = support?.maxBytes ?? Number.POSITIVE_INFINITY
  const hasRoute = file.blobId === undefined ? url !== undefined && support?.remoteUrl : support?.upload
  const isTaken = file.kind === "image" || !support?.imagesOnly
  if (hasRoute && isTaken && size <= maxBytes) return undefined
  const limit = isTaken ? phrase(wording, "overChatLimit", { size, limit: maxBytes }) : phrase(wording, "onlyImages")
  return fileNotice(wording, file, hasRoute ? limit : phrase(wording, "noUploads"))
}

const isVisual = (file: MessageAttachment): boolean => file.kind === "image" || file.kind === "video"

/** The steps for some attachments, in order. An album shows one caption, so a file with its own starts a new one. */
export const mediaSteps = (
  files: ReadonlyArray<MessageAttachment>,
  support: Support,
  wording: Wording
): ReadonlyArray<MediaStep> => {
  const steps: Array<MediaStep> = []
  for (const { caption = "", ...file } of files) {
    const text = noticeFor(file, support, wording)
    const last = steps.at(-1)
    const album = last?.kind === "media" && last.attachments.every(isVisual) ? last.attachments : undefined
    if (text !== undefined) {
      steps.push({ kind: "notice", text, caption })
    } else if (album && album.length < (support?.albumSize ?? 1) && isVisual(file) && caption.trim() === "") {
      album.push(file)
    } else if (file.kind === "voice" && support?.voice) {
      steps.push({ kind: "voice", attachments: [file], caption })
    } else {
      steps.push({ kind: "media", attachments: [file.kind === "voice" ? { ...file, kind: "audio" } : file], caption })
    }
  }
  return steps
}
