/** Transcribes with a program on this machine, which is given a file and prints its words. */
import { type ChildProcessByStdio, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Readable } from "node:stream"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describe } from "../../schema/Failure.js"
import type { PromptAttachment } from "../../schema/Prompt.js"
import { Transcriber, type TranscriberService } from "../../services/Transcriber.js"
import { environmentFor, hideValues } from "../agents/acp/Environment.js"
import { hasGroups, signal } from "../agents/acp/Launch.js"
import { audioName } from "./AudioName.js"

export interface CommandTranscriberOptions {
  /** No shell reads it. */
  readonly command: string
  /** `{file}` stands for the path of the audio. If no argument has it, the path comes last. */
  readonly args?: ReadonlyArray<string> | undefined
  /** Added to a short allowlist of the gateway's own variables (PATH, HOME and the like). */
  readonly env?: Readonly<Record<string, string>> | undefined
  /** For one run. Two minutes if absent. */
  readonly timeout?: Duration.DurationInput | undefined
  /** How many run at once. Two if absent, since each may take a whole core. */
  readonly concurrency?: number | undefined
}

const longestOutput = 1024 * 1024

const outputOf = async (child: ChildProcessByStdio<null, Readable, Readable>): Promise<string> => {
  let [words, errors] = ["", ""]
  child.stderr.setEncoding("utf8").on("data", (text: string) => (errors = (errors + text).slice(-2000)))
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    words += text
    if (words.length > longestOutput) child.emit("error", new Error("it printed over a million characters"))
  })
  const [code, name]: ReadonlyArray<number | string | null> = await once(child, "close")
  if (code === 0) return words
  throw new Error(`it ${name ? `was killed by ${name}` : `exited with code ${code}`}. ${errors.trim()}`.trim())
}

/** @internal */
export const make = (options: CommandTranscriberOptions): TranscriberService => {
  const { command, args = [], env = {}, timeout = "2 minutes", concurrency = 2 } = options
  const template = args.some((arg) => arg.includes("{file}")) ? args : [...args, "{file}"]
  const failure = (error: unknown) => new Error(`"${command}" failed: ${hideValues(describe(error), env)}`)
  const attempt = <A>(action: () => Promise<A>) => Effect.tryPromise({ try: action, catch: failure })

  const run = Effect.fnUntraced(function* (audio: PromptAttachment) {
    const cwd = yield* Effect.acquireRelease(
      attempt(() => mkdtemp(join(tmpdir(), "postrider-voice-"))),
      (folder) => Effect.ignoreLogged(attempt(() => rm(folder, { recursive: true, force: true })))
    )
    const file = join(cwd, audioName(audio))
    yield* attempt(() => writeFile(file, audio.bytes))
    const start = () => {
      const words = template.map((arg) => arg.replaceAll("{file}", () => file))
      const child = spawn(command, words, {
        cwd,
        env: environmentFor(env),
        detached: hasGroups,
        stdio: ["ignore", "pipe", "pipe"]
      })
      // Its end is awaited at once, since a missing program is reported in the next tick.
      const output = outputOf(child.on("error", () => {}))
      output.catch(() => {})
      return { child, output }
    }
    const { output } = yield* Effect.acquireRelease(Effect.try({ try: start, catch: failure }), ({ child }) =>
      Effect.sync(() => {
        if (child.pid !== undefined) signal(child.pid, "SIGKILL")
        child.stdout.destroy()
      })
    )
    return yield* Effect.timeoutFail(
      attempt(() => output),
      { duration: timeout, onTimeout: () => failure(`it took over ${Duration.format(timeout)}`) }
    )
  }, Effect.scoped)

  const slots = Effect.unsafeMakeSemaphore(concurrency)
  return { transcribe: (audio) => slots.withPermits(1)(run(audio)) }
}

/** The program runs in a private folder, which is removed afterwards, as is every process that it has started. */
export const layer = (options: CommandTranscriberOptions): Layer.Layer<Transcriber> =>
  Layer.sync(Transcriber, () => make(options))
