import { type BigIntStats, constants, fstatSync } from "node:fs"
import { open, readdir, realpath, stat } from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import { buffer } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { lookup } from "mrmime"
import type { OutboundAttachment } from "../../schema/Message.js"
import type { Scrubber } from "../../services/internal/secrets/Scrubber.js"
import { isInside } from "./Paths.js"

/** Which files an agent may send. */
export interface FileRules {
  readonly cwd: string
  readonly maxBytes: number
  /** Never sent: these files, their side files (`state.db-wal`, `postrider.yaml.bak`), and all in these folders. */
  readonly protectedPaths?: ReadonlyArray<string> | undefined
  /** A file that holds one of its secrets is never sent. */
  readonly secrets: Pick<Scrubber, "isIn">
}

/** A file that an agent named is not sent. The message holds no path, so it may be shown in a chat. */
export class FileRefused extends Data.TaggedError("FileRefused")<{ readonly message: string }> {}

// One answer for both, so that a chat cannot learn which files exist elsewhere.
const notThere = "there is no such file in the agent's folder"

/** How a platform should show a file of this type. */
export const kindOf = (mimeType: string): OutboundAttachment["kind"] => {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return "image"
  return mimeType.startsWith("audio/") ? "audio" : mimeType.startsWith("video/") ? "video" : "file"
}

const tooLarge = ({ maxBytes }: FileRules) => `it is larger than ${maxBytes} bytes`

/** Why a file with this content may not be sent, if it may not. */
export const contentFault = (bytes: Buffer, rules: FileRules): string | undefined => {
  if (bytes.length > rules.maxBytes) return tooLarge(rules)
  return rules.secrets.isIn(bytes) ? "it holds a secret of the gateway's" : undefined
}

const isSame = (a: BigIntStats, b: BigIntStats | undefined) => a.dev === b?.dev && a.ino === b.ino
const statOf = (path: string) => stat(path, { bigint: true }).catch(() => undefined)

const withSideFiles = async (path: string): Promise<ReadonlyArray<string>> => {
  const name = basename(path)
  const siblings = await readdir(dirname(path)).catch(() => [])
  const isSide = (sibling: string) => [name, `.${name}`, `#${name}`].some((start) => sibling.startsWith(start))
  return [path, ...siblings.filter(isSide).map((sibling) => join(dirname(path), sibling))]
}

// Files are compared by identity, since one file can have many names.
const isProtected = async (path: string, file: BigIntStats, protectedPath: string): Promise<boolean> => {
  const real = await realpath(protectedPath).catch(() => resolve(protectedPath))
  if (isInside(real, path)) return true
  const related = await Promise.all([protectedPath, real].map(withSideFiles))
  return (await Promise.all(related.flat().map(statOf))).some((other) => isSame(file, other))
}

const statOfDescriptor = (descriptor: string) => {
  try {
    return fstatSync(Number(descriptor), { bigint: true })
  } catch {
    // It was closed after it was listed.
    return undefined
  }
}

/** This finds a host's own databases too. Windows has no such list, and needs none, since it keeps the locks. */
const isOpenHere = async (file: BigIntStats): Promise<boolean> =>
  (await readdir("/dev/fd").catch(() => [])).some((descriptor) => isSame(file, statOfDescriptor(descriptor)))

const read = async (named: string, rules: FileRules): Promise<OutboundAttachment | string> => {
  const root = await realpath(rules.cwd)
  const asked = resolve(rules.cwd, named.startsWith("file:") ? fileURLToPath(named) : named)
  const path = await realpath(asked)
  if (!isInside(root, path)) return notThere

  // These checks come before the file is opened. Closing a file drops every POSIX lock that the process holds on it,
  // and without its locks SQLite loses commits.
  const file = await stat(path, { bigint: true })
  if (!file.isFile()) return "it is not a regular file"
  const guarded = await Promise.all((rules.protectedPaths ?? []).map((other) => isProtected(path, file, other)))
  if (guarded.includes(true) || (await isOpenHere(file))) return "it belongs to the gateway"
  if (file.nlink > 1n) return "it is a hard link, which may lead out of the agent's folder"
  if (file.size > rules.maxBytes) return tooLarge(rules)

  // The file, or a folder on the way to it, may have been replaced since it was checked.
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    if ((await realpath(path)) !== path || !isSame(file, await handle.stat({ bigint: true }))) return notThere
    const bytes = await buffer(handle.createReadStream({ end: rules.maxBytes, autoClose: false }))
    const mimeType = lookup(asked) ?? "application/octet-stream"
    return contentFault(bytes, rules) ?? { kind: kindOf(mimeType), name: basename(asked), mimeType, bytes }
  } finally {
    await handle.close()
  }
}

/** Files are read one at a time, so that a file that is being sent is not taken for one that the process keeps open. */
const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

/** Reads a file that an agent named by its path or `file:` address, if the rules let it be sent. */
export const readAgentFile = (named: string, rules: FileRules): Effect.Effect<OutboundAttachment, FileRefused> =>
  Effect.flatMap(
    oneAtATime(Effect.uninterruptible(Effect.promise(() => read(named, rules).catch(() => notThere)))),
    (result) => (typeof result === "string" ? new FileRefused({ message: result }) : Effect.succeed(result))
  )
