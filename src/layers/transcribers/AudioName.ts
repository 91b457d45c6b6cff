import type { PromptAttachment } from "../../schema/Prompt.js"

const extensions: ReadonlyArray<readonly [type: RegExp, extension: string]> = [
  [/ogg|opus/, "ogg"],
  [/mp4|m4a/, "m4a"],
  [/mpeg|mp3/, "mp3"],
  [/wav/, "wav"],
  [/webm/, "webm"],
  [/flac/, "flac"],
  [/aac/, "aac"],
  [/amr/, "amr"]
]

/** Transcribers tell a format by the file's name, which most voice messages lack. Nothing of the sender's goes into it. */
export const audioName = ({ mimeType, name }: PromptAttachment): string => {
  const extensionFor = (hint: string) => extensions.find(([type]) => type.test(hint.toLowerCase()))?.[1]
  const [type = ""] = mimeType.split(";")
  return `voice.${extensionFor(type) ?? extensionFor(name.split(".").at(-1) ?? "") ?? "ogg"}`
}
