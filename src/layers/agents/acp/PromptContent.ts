import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { basename, join } from "node:path"
import { pathToFileURL } from "node:url"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { AgentError, describe } from "../../../schema/Failure.js"
import type { Prompt, PromptAttachment } from "../../../services/Agent.js"
import { kindOf } from "../AgentFile.js"
import type { Connection } from "./Connection.js"

const rerunNote =
  "[Your last run on the message below was interrupted, and the user has not seen its answer. You may already have " +
  "acted on it: check before you repeat anything that has an effect, then answer in full.]\n\n"

const onDisk = <A>(write: () => Promise<A>) =>
  Effect.tryPromise({
    try: write,
    catch: (error) => new AgentError({ reason: "failed", message: `Cannot store an attachment: ${describe(error)}` })
  })

const blockOf = Effect.fnUntraced(function* ({ about, scratch }: Connection, attachment: PromptAttachment) {
  const { name, mimeType, bytes } = attachment
  const kind = kindOf(mimeType)
  if ((kind === "image" || kind === "audio") && about.agentCapabilities?.promptCapabilities?.[kind]) {
    return { type: kind, mimeType, data: Buffer.from(bytes).toString("base64") } satisfies Acp.ContentBlock
  }
  const folder = yield* Effect.acquireRelease(
    onDisk(() => mkdtemp(join(scratch, "file-"))),
    (made) => Effect.ignoreLogged(onDisk(() => rm(made, { recursive: true, force: true })))
  )
  const path = join(folder, basename(name))
  yield* onDisk(() => writeFile(path, bytes, { mode: 0o600, flag: "wx" }))
  const uri = pathToFileURL(path).href
  return { type: "resource_link", uri, name, mimeType, size: bytes.length } satisfies Acp.ContentBlock
})

const textBlocks = (text: string | undefined): Array<Acp.ContentBlock> => (text ? [{ type: "text", text }] : [])

/** A prompt as the protocol carries it. What the agent cannot take inline is in private files until the scope ends. */
export const promptContent = (
  connection: Connection,
  prompt: Prompt
): Effect.Effect<Array<Acp.ContentBlock>, AgentError, Scope.Scope> =>
  Effect.map(
    Effect.forEach(prompt.attachments, (attachment) =>
      Effect.map(blockOf(connection, attachment), (block) => [block, ...textBlocks(attachment.caption)])
    ),
    (blocks) => [...textBlocks((prompt.attempt > 1 ? rerunNote : "") + prompt.text), ...blocks.flat()]
  )
