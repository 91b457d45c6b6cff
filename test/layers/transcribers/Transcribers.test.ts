import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Layer, TestClock } from "effect"
import { CommandTranscriber, Http, OpenAiTranscriber, Transcriber } from "postrider"
import { scratchFolder } from "../../support/AgentTurns.js"
import { eventually } from "../../support/Eventually.js"
import { fakeTranscriber, transcriberKey } from "../../support/FakeTranscriber.js"
import { isRunning } from "../../support/Processes.js"
import { serve } from "../../support/Serve.js"

const audio = { kind: "voice", name: "$(reboot).bin", mimeType: "audio/mp4", bytes: Buffer.from("Grüß dich") } as const

/** The words, or else why there are none. */
const heardBy = (layer) =>
  Effect.flatMap(Transcriber, ({ transcribe }) => transcribe!(audio)).pipe(
    Effect.catchAll(({ message }) => Effect.succeed(message)),
    Effect.provide(layer)
  )

it.scopedLive("a server gets the file under a name that it can read, and one more try after a passing fault", () =>
  Effect.gen(function* () {
    const fake = yield* serve(fakeTranscriber())
    const heard = (options) =>
      heardBy(Layer.provide(OpenAiTranscriber.layer({ url: `${fake.url}/v1/`, ...options }), Http.layer))
    fake.failNext("/v1", { kind: "answer", status: 429, headers: { "retry-after": "0" } })
    expect(yield* heard({ apiKey: transcriberKey, language: "de" })).toBe("Grüß dich")
    const form = yield* Effect.promise(fake.requests[1]!.form)
    expect(Object.fromEntries(form)).toMatchObject({ model: "whisper-1", language: "de", file: { name: "voice.m4a" } })
    expect(yield* heard({ apiKey: "wrong-key" })).toBe("The transcriber answered 401: Incorrect API key provided")
    expect(fake.requests).toHaveLength(3)
  })
)

const script = (text: string, more = {}) =>
  heardBy(CommandTranscriber.layer({ command: "sh", args: ["-c", text, "sh"], ...more }))

it.live("a program gets a private file, which is gone afterwards, and its failures are explained", () =>
  Effect.gen(function* () {
    const [words, file] = (yield* script('cat "$1"; printf "\n$1"')).split("\n")
    expect([words, file, existsSync(file)]).toEqual(["Grüß dich", expect.stringMatching(/\/voice\.m4a$/), false])
    expect(yield* script("cat {file}; echo $#")).toBe("Grüß dich0\n")
    expect(yield* script('echo "bad $KEY" >&2; exit 3', { env: { KEY: "hunter2" } })).toBe(
      '"sh" failed: it exited with code 3. bad $KEY'
    )
    expect(yield* script("yes")).toBe('"sh" failed: it printed over a million characters')
    expect(yield* heardBy(CommandTranscriber.layer({ command: "no-such-transcriber" }))).toMatch(/ENOENT/)
  })
)

it.scoped("a program that hangs is killed, with what it has started", () =>
  Effect.gen(function* () {
    const note = join(yield* scratchFolder, "pid")
    const hanging = yield* Effect.fork(script(`sleep 60 & echo $! > ${note}; wait`, { timeout: "1 second" }))
    const pid = yield* eventually(() => existsSync(note) && Number(readFileSync(note, "utf8")))
    yield* TestClock.adjust("1 second")
    expect(yield* hanging).toMatch(/took over 1s$/)
    yield* eventually(() => !isRunning(pid))
  })
)
