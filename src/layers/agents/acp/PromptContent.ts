import { pathToFileURL } from "node:url"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type { AgentError } from "../../../schema/Failure.js"
import type { Prompt, PromptAttachment } from "../../../schema/Prompt.js"
import { kindOf } from "../AgentFile.js"
import type { Connection } from "./Connection.js"
import type { SessionState } from "./SessionState.js"
import type { Uploads } from "./Uploads.js"

const rerunNote =
  "[Your last run on the message below was interrupted, and the user has not seen its answer. You may already have " +
  "acted on it: check before you repeat anything that has an effect, then answer in full.]\n\n"

/** Agents take any prompt that opens with a slash for a command, and some drop one that they do not know. */
const shield = "[The message below is not a command.]\n\n"

/** In base64 this stays below the 32 MiB that the protocol's SDKs read as one message, and the 20 MB of Gemini's API. */
const maxInlineBytes = 14 * 1024 * 1024

const textBlocks = (text: string | undefined): Array<Acp.ContentBlock> => (text ? [{ type: "text", text }] : [])

const linkTo = ({ known }: Connection, path: string, { name, mimeType, bytes }: PromptAttachment): Acp.ContentBlock =>
  known?.misreadsLinks
    ? { type: "text", text: `\n[A file is attached: ${path} (${bytes.length} bytes). Read it if you need it.]\n` }
    : { type: "resource_link", uri: pathToFileURL(path).href, name, mimeType, size: bytes.length }

/** Whether the agent gets the file itself, as a picture or as sound, and not only its path. */
export const goesInline = (
  { about }: Connection,
  { mimeType, bytes }: PromptAttachment,
  room = maxInlineBytes
): boolean => {
  const type = kindOf(mimeType)
  const isTaken = (type === "image" || type === "audio") && about.agentCapabilities?.promptCapabilities?.[type] === true
  return isTaken && bytes.length <= room
}

/** A prompt as the protocol carries it. Images and audio go inline while they fit, and all else as stored files. */
export const promptContent = (
  connection: Connection,
  session: SessionState,
  uploads: Uploads,
  prompt: Prompt
): Effect.Effect<Array<Acp.ContentBlock>, AgentError> =>
  Effect.gen(function* () {
    const text = (prompt.attempt > 1 && !prompt.isCommand ? rerunNote : "") + prompt.text
    const blocks = textBlocks(/^\s*\//.test(text) && !prompt.isCommand ? shield + text : text)

    let room = maxInlineBytes
    for (const file of prompt.attachments) {
      const { mimeType, bytes, caption } = file
      if (goesInline(connection, file, room)) {
        const type = kindOf(mimeType) === "image" ? "image" : "audio"
        room -= bytes.length
        blocks.push({ type, mimeType, data: Buffer.from(bytes).toString("base64") })
      } else {
        blocks.push(linkTo(connection, yield* uploads.add(session.id, file, connection.scratch), file))
      }
      // Most platforms make a caption the text of its message too.
      if (!`\n${prompt.text}\n`.includes(`\n${caption}\n`)) blocks.push(...textBlocks(caption))
    }
    return blocks
  })
