/**
 * The files that people have sent. They lie inside the agent's folder, because agents read there without asking, and
 * stay for as long as their session does, because people ask about them later.
 */
import { createHash } from "node:crypto"
import { mkdir, mkdtemp, readdir, realpath, rm, stat, writeFile } from "node:fs/promises"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { AgentError, describe } from "../../../schema/Failure.js"
import type { PromptAttachment } from "../../../schema/Prompt.js"
import { Limits, type LimitValues } from "../../../services/Limits.js"

export interface Uploads {
  /** Stores a file and gives its path. It goes into `fallback` if the agent's folder takes no files. */
  readonly add: (sessionId: string, file: PromptAttachment, fallback: string) => Effect.Effect<string, AgentError>
  /** Removes a session's files. */
  readonly remove: (sessionId: string) => Effect.Effect<void>
}

const folderName = ".postrider-uploads"

/**
 * Without this, an agent that commits all its changes would commit people's files too. It is not a plain `*`, because
 * Gemini CLI refuses to read a file that it takes to be ignored. Git knows this form, and Gemini CLI does not.
 */
const gitignore = ".gitignore\n/[[:xdigit:]]*\n"

/** A session keeps as many bytes as one message may bring, and the files of this many such messages. */
const messagesPerSession = 5
/** All sessions together keep as much as this many full ones. */
const fullSessions = 5

/** Each file has a folder of its own, whose name starts with this. */
const prefixOf = (sessionId: string) => `${createHash("sha256").update(sessionId).digest("hex").slice(0, 16)}-`

const removeFolder = (folder: string) => rm(folder, { recursive: true, force: true })

const measure = async (folder: string) => {
  const files = await Promise.all((await readdir(folder)).map((name) => stat(join(folder, name))))
  return { folder, at: (await stat(folder)).mtimeMs, bytes: files.reduce((sum, { size }) => sum + size, 0) }
}

/** Removes the oldest files until one of `bytes` fits, both in its session's share and in the whole. */
const makeRoom = async (root: string, prefix: string, bytes: number, limits: LimitValues) => {
  const names = (await readdir(root)).filter((name) => /^[0-9a-f]{16}-/.test(name))
  const measured = await Promise.all(names.map((name) => measure(join(root, name)).catch(() => [])))
  const roomFor = (sessions: number) => ({
    bytes: sessions * limits.attachments * limits.attachmentBytes - bytes,
    files: sessions * limits.attachments * messagesPerSession - 1
  })
  const [own, whole] = [roomFor(1), roomFor(fullSessions)]
  for (const file of measured.flat().sort((a, b) => b.at - a.at)) {
    const rooms = basename(file.folder).startsWith(prefix) ? [own, whole] : [whole]
    if (rooms.some((room) => room.files < 1 || room.bytes < file.bytes)) await removeFolder(file.folder)
    else
      for (const room of rooms) {
        room.files -= 1
        room.bytes -= file.bytes
      }
  }
}

const store = async (root: string, sessionId: string, { name, bytes }: PromptAttachment, limits: LimitValues) => {
  await makeRoom(root, prefixOf(sessionId), bytes.length, limits)
  const path = join(await mkdtemp(join(root, prefixOf(sessionId))), basename(name))
  await writeFile(path, bytes, { mode: 0o600, flag: "wx" })
  return path
}

export const makeUploads = (cwd: string): Uploads => {
  const root = join(cwd, folderName)
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

  /** The agent can put a link in the folder's place, and nothing may be written or removed through that. */
  const checkRoot = async () => {
    if ((await realpath(root)) !== join(await realpath(cwd), folderName)) throw new Error(`${root} is a link`)
  }
  const prepare = async () => {
    const isNew = (await mkdir(root, { recursive: true, mode: 0o700 })) !== undefined
    await checkRoot()
    if (isNew) await writeFile(join(root, ".gitignore"), gitignore, { flag: "wx" })
    return root
  }

  return {
    add: Effect.fnUntraced(function* (sessionId, file, fallback) {
      const limits = yield* Limits
      const folder = yield* Effect.catchAll(Effect.tryPromise(prepare), ({ error }) =>
        Effect.as(Effect.logWarning(`A file is kept outside the agent's folder: ${describe(error)}`), fallback)
      )
      return yield* Effect.tryPromise({
        try: () => store(folder, sessionId, file, limits),
        catch: (error) => new AgentError({ reason: "failed", message: `Cannot store a file: ${describe(error)}` })
      })
    }, oneAtATime),
    remove: (sessionId) =>
      Effect.tryPromise(async () => {
        await checkRoot()
        const names = (await readdir(root)).filter((name) => name.startsWith(prefixOf(sessionId)))
        await Promise.all(names.map((name) => removeFolder(join(root, name))))
      }).pipe(oneAtATime, Effect.ignore)
  }
}
