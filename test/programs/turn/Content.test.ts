import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { AgentError, LogListener, Secrets, State } from "postrider"
import { safeFileName } from "../../../src/schema/text/FileName.js"
import { from, inChat, inRoom, scenario, tool } from "./Scenario.js"

const spelling = (emit, text, gapMs) =>
  Effect.forEach(text, (letter) => {
    const say = emit({ type: "text", text: letter })
    return gapMs ? Effect.andThen(say, Effect.sleep(gapMs)) : say
  })

describe("silence", () => {
  const agent = ({ text }, emit) => spelling(emit, text, 400)
  for (const streaming of ["partial", "block"]) {
    scenario(
      `the marker reaches no platform, however it is dressed (${streaming})`,
      { agent, settings: { streaming } },
      function* (qa) {
        const markers = ["NO_REPLY", "NO_REPLYNO_REPLY", "NO_REPLY\n\nNO_REPLY", '"NO_REPLY"', "NO_REPLY.", " "]
        yield* qa.inject(...markers.map((text, chat) => inChat(`${chat}`, text)))
        yield* qa.advance("10 seconds")
        expect([qa.calls("send"), qa.calls("edit")]).toEqual([[], []])
        expect(yield* qa.outcomes).toEqual(Array(6).fill("silent"))
        expect((yield* qa.steps).filter((step) => step === "completed")).toHaveLength(6)
      }
    )

    scenario(
      `an answer that begins or ends like it arrives whole (${streaming})`,
      { agent, settings: { streaming } },
      function* (qa) {
        yield* qa.inject(inChat("a", "NO"), inChat("b", "NO ROOM"), inChat("c", "Ok\nNO_REPLY"))
        yield* qa.advance("10 seconds")
        expect(yield* qa.visible()).toEqual(expect.arrayContaining(["NO", "NO ROOM", "Ok"]))
        expect(yield* qa.visible()).toHaveLength(3)
        expect(JSON.stringify(qa.platform.calls)).not.toMatch(/NO\\*_/)
      }
    )
  }
})

describe("inbound files", () => {
  const file = (qa, ref, size = 1, more = {}) => {
    qa.platform.files.set(ref, new Uint8Array(size))
    return { kind: "image", ref, name: ref, ...more }
  }
  const names = (qa) => qa.prompts.map(({ attachments }) => attachments.map(({ name }) => name))

  it("get names that are safe in a path", () => {
    const given = ["../../.ssh/id", "C:\\a\\b.txt", "-rf $(x)\n.png", "..", undefined, "résumé.pdf"]
    const safe = ["id", "b.txt", "rf_x_.png", "file", "file", "résumé.pdf"]
    expect(given.map((name) => safeFileName(name, "file"))).toEqual(safe)
    expect(Buffer.byteLength(safeFileName(`${"𠮷".repeat(300)}.txt`, "file"))).toBeLessThan(255)
  })

  scenario(
    "are fetched only for admitted senders",
    { settings: { senderPolicy: "allowlist", allowedUsers: ["ann"] } },
    function* (qa) {
      yield* qa.say(
        from("eve", "x", { attachments: [file(qa, "e")] }),
        from("ann", "y", { attachments: [file(qa, "../a", 3)] })
      )
      expect(qa.calls("download")).toMatchObject([{ text: "../a" }])
      expect(qa.prompts).toMatchObject([{ text: "y", attachments: [{ name: "a", bytes: new Uint8Array(3) }] }])
    }
  )

  scenario("are known as pictures by their bytes where the platform names no type", {}, function* (qa) {
    const attachments = [file(qa, "photo"), file(qa, "other")]
    qa.platform.files.set("photo", Uint8Array.of(0xff, 0xd8, 0xff, 0xe0))
    yield* qa.say(from("ann", "see", { attachments }))
    expect(qa.prompts[0].attachments.map(({ mimeType }) => mimeType)).toEqual([
      "image/jpeg",
      "application/octet-stream"
    ])
  })

  const small = { limits: { attachments: 2, attachmentBytes: 2 ** 20 } }
  scenario("past a limit are refused before any download", small, function* (qa) {
    yield* qa.inject({ attachments: [file(qa, "a", 1, { size: 2 ** 20 + 1 })] })
    yield* qa.inject({ attachments: ["a", "b", "c"].map((ref) => file(qa, ref)) })
    expect(yield* qa.visible()).toEqual([
      "That file is too large. I can take 1 MiB.",
      "That is too many files. I can take 2 at a time."
    ])
    expect(qa.calls("download")).toEqual([])
  })

  scenario(
    "get a second try, and both agent and sender are told of one that lied about its size",
    small,
    function* (qa) {
      yield* qa.failNext("transient", { op: "download" })
      yield* qa.inject({ text: "see", attachments: [file(qa, "a"), file(qa, "big", 2 ** 20 + 1, { size: 1 })] })
      yield* qa.settle
      expect([qa.heard(), names(qa)]).toEqual([["see\n\n(The attached file big could not be read.)"], [["a"]]])
      expect((yield* qa.visible())[0]).toBe("I could not read the file big.")
    }
  )

  scenario("that would overfill a collected turn wait for the next", small, function* (qa) {
    yield* qa.say("slow", ...["a", "b", "c"].map((ref) => ({ attachments: [file(qa, ref)] })))
    yield* qa.settle
    expect(names(qa)).toEqual([[], ["a", "b"], ["c"]])
  })

  for (const dispatchMode of ["collect", "followup", "steer"])
    scenario(
      `in an album make one turn, in order, each with its caption (${dispatchMode})`,
      { settings: { dispatchMode } },
      function* (qa) {
        qa.platform.script = ({ op, text }) =>
          op === "download" ? { delayMs: { a: 11_000, b: 5000 }[text] } : undefined
        for (const ref of ["a", "b", "c"]) {
          yield* qa.inject({ text: `about ${ref}`, albumId: "album", attachments: [file(qa, ref)] })
          yield* qa.advance(700)
        }
        yield* qa.settle
        expect(qa.prompts).toMatchObject([
          { attachments: ["a", "b", "c"].map((name) => ({ name, caption: `about ${name}` })) }
        ])
        expect(yield* qa.visible()).toHaveLength(1)
      }
    )

  scenario("in a room's album need only the first one's mention", {}, function* (qa) {
    const photo = (ref, text) =>
      inRoom("ann", text, { albumId: "x", mentioned: Boolean(text), attachments: [file(qa, ref)] })
    yield* qa.say(photo("a", "look"), photo("b"))
    yield* qa.settle
    expect(names(qa)).toEqual([["a", "b"]])
  })
})

describe("secrets", () => {
  const token = "tok-5ecret-value"
  const key = 'multi\nline "hunter2"'
  const guarded = (agent, more) => ({
    agent,
    settings: { token, streaming: "partial", ...more },
    provide: Layer.merge(Secrets.layer([key]), LogListener.layer())
  })
  const everything = (qa) =>
    Effect.gen(function* () {
      const intents = yield* (yield* State).outbox.list({ limit: 100 })
      return JSON.stringify([qa.prompts, qa.logs, qa.platform.calls, intents, yield* qa.events, yield* qa.records])
    })

  scenario("that people paste reach no prompt, row or chat", guarded(), function* (qa) {
    const relation = { kind: "reply", quote: { text: token } }
    yield* qa.inject(inRoom("ann", `is ${token} or ${key} right?`, { relation, raw: { nested: [key] } }))
    expect(qa.heard()).toEqual(['[ann]: (quoting someone: "[redacted]") is [redacted] or [redacted] right?'])
    expect(yield* everything(qa)).not.toMatch(/5ecret|hunter2/)
  })

  scenario(
    "that are streamed letter by letter reach no event or preview",
    guarded((_, emit) => spelling(emit, `a ${token} to`, 200)),
    function* (qa) {
      yield* qa.inject("go")
      yield* qa.settle
      expect((yield* qa.events).map(({ chunk = "" }) => chunk).join("")).toBe("a [redacted] to")
      expect(qa.calls("edit").length).toBeGreaterThan(0)
      expect(yield* everything(qa)).not.toContain("tok-")
    }
  )

  const leaky = (end) => (_, emit) =>
    Effect.all([emit(tool(token)), emit({ type: "permission", title: token, detail: key }), end])
  for (const [how, end] of [
    ["failure", new AgentError({ reason: "failed", message: `401 for ${token}` })],
    ["defect", Effect.die(new Error(`401 for ${token}`))]
  ] as const)
    scenario(
      `in a tool, an approval or a ${how} reach no log, event, row or chat`,
      guarded(leaky(end), { operators: ["user"] }),
      function* (qa) {
        yield* qa.say("go", "/deny")
        expect(qa.logs.join()).toContain("401 for [redacted]")
        expect(yield* everything(qa)).not.toMatch(/5ecret|hunter2/)
      }
    )

  scenario("that equal an id or a number lose no message", guarded(undefined, { token: "123456" }), function* (qa) {
    yield* qa.inject(inChat("123456", "hi", { timestamp: 1_234_567 }))
    expect(yield* qa.visible("123456")).toEqual(["re: hi"])
  })
})
