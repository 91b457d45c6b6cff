/** The files and places that a message shows. */
import { inWords, locationText, type MessageAttachment, stickerText } from "../../../channel-message.js"
import type { File, Media } from "./Fields.js"

const attached = (kind: MessageAttachment["kind"], file: File | undefined, mimeType = file?.mime_type) =>
  file === undefined
    ? []
    : [
        {
          kind: mimeType?.startsWith("image/") ? "image" : kind,
          ref: file.file_id,
          name: file.file_name,
          mimeType,
          size: file.file_size
        } satisfies MessageAttachment
      ]

export const filesIn = (media: Media): ReadonlyArray<MessageAttachment> => {
  const { photo, live_photo, animation, document, voice, voice_note, audio, video, video_note, sticker } = media
  const isMoving = sticker?.is_animated || sticker?.is_video
  return [
    ...attached("image", photo?.at(-1), "image/jpeg"),
    ...attached("image", isMoving ? sticker.thumbnail : sticker, "image/webp"),
    ...attached("voice", voice ?? voice_note),
    ...attached("audio", audio),
    ...attached("video", video ?? video_note ?? animation ?? live_photo),
    // An animation is also given as a document, for older bots.
    ...attached("file", animation ? undefined : document)
  ]
}

/** What is said of them beside the files themselves. */
export const mediaInWords = ({ sticker, audio, venue, location = venue?.location }: Media): ReadonlyArray<string> => [
  ...(sticker ? [stickerText(sticker)] : []),
  ...(audio?.title ? [inWords("Audio", audio.title, audio.performer)] : []),
  ...(location
    ? [
        locationText({
          ...location,
          name: venue?.title,
          address: venue?.address,
          isLive: Boolean(location.live_period)
        })
      ]
    : [])
]
