import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import * as Dialects from "../../../../../src/layers/channels/sdk/render/Dialects.js"
import { type MessageRenderAdapter, makeRenderer } from "../../../../../src/layers/channels/sdk/render/Renderer.js"
import { plainFallback } from "../../../../../src/schema/Batch.js"
import type { MessageCapabilities } from "../../../../../src/schema/Capabilities.js"
import type { ChannelMessage } from "../../../../../src/schema/Message.js"
import { message, noteLength } from "./Rendering.js"

const short = { maxLength: noteLength + 12 }
const units = (fields: Partial<ChannelMessage>, can: Partial<MessageCapabilities>, render: MessageRenderAdapter = {}) =>
  Effect.runPromise(makeRenderer({ text: {}, ...can }, render).units(message(fields)))

describe("text", () => {
  it("gives one required unit for a short text, and none for a blank one", async () => {
    expect(await units({ body: { text: "m-123 hello" } }, {})).toEqual([
      { index: 0, kind: "text", payload: { text: "m-123 hello" }, required: true }
    ])
    expect(await units({ body: { text: " \n\t" } }, {})).toEqual([])
    expect(await units({}, {})).toEqual([])
  })

  it("keeps plain text literal", async () => {
    const body = { text: "# **a**\n\n    *b*", format: "plain" } as const
    const [unit] = await units({ body }, {}, { dialect: Dialects.markdown() })
    expect(unit?.payload).toEqual({ text: `\\# \\*\\*a\\*\\*\n\n${"\u00a0".repeat(4)}\\*b\\*`, plain: body.text })
  })

  it.each([
    [{ ...short, chunking: false }, "does not split"],
    [{ maxLength: 10 }, "no room"]
  ])("refuses text that cannot be made to fit %j", async (text, cause) => {
    const rendering = makeRenderer({ text }, {}).units(message({ body: { text: "one two three four" } }))
    const error = await Effect.runPromise(Effect.flip(rendering))
    expect(error.kind).toBe("invalid_payload")
    expect(error.message).toContain(cause)
  })

  it("adds the closing line outside an unclosed fence, and prepares each unit", async () => {
    const rendered = await units(
      { body: { text: "```\nabc", model: "model-1" } },
      { text: short },
      {
        dialect: Dialects.markdown(),
        closingLine: ({ body }) => `by ${body?.model}`,
        prepare: (unit, { id }) => Effect.succeed(`${id}/${unit.index}`)
      }
    )
    expect(rendered.map(({ payload }) => [payload.text, payload.native])).toEqual([
      ["```\nabc\n```", "intent/0"],
      ["by model-1", "intent/1"]
    ])
  })

  it("puts buttons on the last part, where the platform has them", async () => {
    const body = { text: "Run this? Say /yes", buttons: [{ label: "Yes", command: "/yes" }] }
    const shape = async (buttons: boolean) =>
      (await units({ body }, { text: short, buttons })).map(({ kind, payload }) => [kind, payload.buttons])
    expect((await shape(true)).flat()).toEqual(["text", undefined, "card", body.buttons])
    expect((await shape(false)).flat()).toEqual(["text", undefined, "text", undefined])
    expect(await units({ body: { ...body, text: "" } }, { buttons: true })).toMatchObject([
      { kind: "card", payload: { text: "Yes: /yes" } }
    ])
  })
})

describe("attachments", () => {
  const photo = (blobId: string, caption?: string) => ({ kind: "image", blobId, caption }) as const
  const attachments = { upload: true, remoteUrl: false, maxCaptionLength: noteLength + 10, albumSize: 2 }

  it("follow the text in albums, each caption with its own file", async () => {
    const files = [photo("a", "**A**"), photo("b"), photo("c"), photo("d", "too long for a caption")]
    const rendered = await units({ body: { text: "Hi" }, attachments: files }, { attachments })
    const blobs = (files = [] as ChannelMessage["attachments"]) => files?.map((file) => file.blobId).join("")
    expect(rendered.map((u) => [u.index, u.kind, u.required, u.payload.text, blobs(u.payload.attachments)])).toEqual([
      [0, "text", true, "Hi", ""],
      [1, "media", false, "A", "ab"],
      [2, "media", false, "", "c"],
      [3, "media", false, "", "d"],
      [4, "text", true, "too long for a caption", ""]
    ])
  })

  it("are voice only where the platform has it", async () => {
    const fields = { attachments: [{ kind: "voice", blobId: "v" } as const] }
    expect(await units(fields, { attachments: { ...attachments, voice: true } })).toMatchObject([{ kind: "voice" }])
    expect(await units(fields, { attachments })).toMatchObject([
      { kind: "media", payload: { attachments: [{ kind: "audio" }] } }
    ])
  })

  it("become a link or a notice where they cannot go", async () => {
    const files = [
      { kind: "image", url: "https://e.org/a.png", caption: "A cat" },
      { kind: "file", name: "__big__.zip", blobId: "b", size: 11 }
    ] as const
    const said = async (can: Partial<MessageCapabilities>) =>
      (await units({ attachments: files }, can)).map(({ payload }) => payload.text)
    expect(await said({ attachments: { ...attachments, maxBytes: 10 } })).toEqual([
      "https://e.org/a.png",
      "A cat",
      "Could not send __big__.zip: it is 11 bytes, and this chat takes 10."
    ])
    expect((await said({})).at(-1)).toBe("Could not send __big__.zip: this chat takes no uploads.")
  })

  it("go only if they are images, where the platform takes nothing else", async () => {
    const attachments = [
      { kind: "image", blobId: "1" },
      { kind: "file", name: "a.pdf", blobId: "2" },
      { kind: "video", url: "https://example.com/a.mp4" }
    ] as const
    const all = await units({ attachments }, { attachments: { upload: true, remoteUrl: true, imagesOnly: true } })
    expect(all.map(({ kind, payload }) => [kind, payload.text])).toEqual([
      ["media", ""],
      ["text", "Could not send a.pdf: this chat takes only images."],
      ["text", "https://example.com/a.mp4"]
    ])
  })

  it("carry the repeat note as a caption, if there are captions", async () => {
    const [unit] = await units({ attachments: [photo("a")] }, { attachments })
    expect(makeRenderer({ text: {}, attachments }, {}).markRepeat(unit!).payload.text).toBe("(may be a repeat)")
    const uncaptioned = makeRenderer({ text: {}, attachments: { upload: true, remoteUrl: false } }, {})
    expect(uncaptioned.markRepeat(unit!)).toEqual(unit)
  })
})

describe("the repeat note", () => {
  it.each([
    [Dialects.html, "<b>a</b><br>(may be a repeat)", "a\n(may be a repeat)"],
    [Dialects.irc, "\x02a\x02 (may be a repeat)", "a (may be a repeat)"]
  ])("goes once on each form (%#)", async (dialect, text, plain) => {
    const { markRepeat } = makeRenderer({ text: {} }, { dialect })
    const [unit] = await units({ body: { text: "**a**" } }, {}, { dialect })
    expect(markRepeat(markRepeat(unit!)).payload).toEqual({ text, plain })
    expect(markRepeat(plainFallback(unit!)!).payload).toEqual({ text: plain, unformatted: true })
  })
})
