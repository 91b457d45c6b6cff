import { Effect } from "effect"
import { type ConformanceFixture, conformance, type QaOptions, QaPlatform } from "postrider/testing"
import { describe, it } from "vitest"

const fixture =
  (options: QaOptions): ConformanceFixture =>
  async () => {
    const qa = new QaPlatform(options)
    const find = (id?: string) => qa.messages.find((message) => message.id === id)!
    const kinds = ["transient", "rate_limit", "auth", "permission", "not_found", "invalid_payload"] as const
    return {
      channel: (settings) => qa.channel({ token: "the-qa-token", ...settings }),
      userId: "user",
      chats: {
        direct: { kind: "direct", id: "chat" },
        room: { kind: "group", id: "room" },
        thread: { kind: "thread", id: "room", threadId: "topic" }
      },
      replays: true,
      say: async (target, { text, mention, file }) => {
        if (file) qa.files.set(file.name, file.bytes)
        const attachments = file && [
          { kind: "image", name: file.name, mimeType: file.mimeType, ref: file.name } as const
        ]
        qa.inject({ target, text, mentioned: mention, attachments })
      },
      visible: async ({ id, threadId }) =>
        qa
          .visible(id)
          .filter(({ target }) => target.threadId === threadId)
          .map((message) => ({ ...message, buttons: message.buttons?.map(({ label }) => label) })),
      press: async (target, { id }, label) =>
        qa.inject({ target, text: find(id).buttons?.find((button) => button.label === label)?.command }),
      repost: async (target, { id, text }) =>
        qa.inject({ target, text, origin: find(id).origin, sender: { id: "other", isBot: true } }),
      refusals: Object.fromEntries(kinds.map((kind) => [kind, async () => qa.failNext({ kind, retryAfterMs: 1000 })])),
      close: async () => {}
    }
  }

const richest = {
  capabilities: { live: { edit: true, delete: true, progress: true, nativeStream: true } },
  hooks: { afterSendSuccess: () => Effect.void, afterCommit: () => Effect.void }
}

describe("QA", async () => {
  for (const check of await conformance(fixture(richest))) it.concurrent(check.name, check.run)
})

describe.each(["keyed", "reconcilable"] as const)("QA, %s", async (kind) => {
  const doubts = (await conformance(fixture({ kind }))).filter(({ name }) => /unknown outcome|part/.test(name))
  for (const check of doubts) it.concurrent(check.name, check.run)
})
