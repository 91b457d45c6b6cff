import { Effect } from "effect"
import type { MessageTarget } from "postrider/channel-message"
import { type ConformanceFixture, conformance, type QaOptions, QaPlatform, type SharedContent } from "postrider/testing"
import { describe, it } from "vitest"

const messageWith = (qa: QaPlatform, target: MessageTarget, content: SharedContent) => {
  switch (content.kind) {
    case "quote":
    case "quotedFile": {
      const { id, text } = content.to
      const { attachments } = qa.events.find((event) => event.id === id)
      qa.quotable.set(id, { text, attachments })
      return { text: content.text, relation: { kind: "reply", replyToId: id } }
    }
    case "threadRoot":
      qa.quotable.set("root", { text: content.root })
      return { text: content.text, mentioned: true, target: { ...target, threadId: "root" } }
    case "forward":
      return { forwarded: [{ text: content.text }] }
    case "transcript":
      qa.files.set("voice", Buffer.from("OggS"))
      return { attachments: [{ kind: "voice", ref: "voice", transcript: content.text }] }
    default:
      return { unreadable: ["a hologram"] }
  }
}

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
        qa.inject({ _tag: "Press", target, command: find(id).buttons?.find((each) => each.label === label)?.command }),
      edit: async (target, id, { text, mention }) => qa.inject({ _tag: "Edit", target, id, text, mentioned: mention }),
      delete: async (target, id) => qa.inject({ _tag: "Deletion", target, id }),
      react: async (target, { id }, { emoji, remove }) =>
        qa.inject({ _tag: "Reaction", target, id: id!, [remove ? "removed" : "added"]: [emoji] }),
      moveChat: async (target) => {
        const to = { ...target, id: "new-room" }
        qa.inject({ _tag: "ChatMoved", target, to })
        return to
      },
      removeBot: async (target) => qa.inject({ _tag: "BotRemoved", target }),
      reactionsOn: async (_, id) => qa.reactions.get(id) ?? [],
      pressStop: async (target) => qa.inject({ _tag: "Press", target, command: "/cancel" }),
      commandMenu: async () => qa.commands.map(({ name }) => name),
      share: async (target, content) => qa.inject({ target, ...messageWith(qa, target, content) }),
      repost: async (target, { id, text }) =>
        qa.inject({ target, text, origin: find(id).origin, sender: { id: "other", isBot: true } }),
      refusals: Object.fromEntries(kinds.map((kind) => [kind, async () => qa.failNext({ kind, retryAfterMs: 1000 })])),
      close: async () => {}
    }
  }

const richest = {
  capabilities: { live: { edit: true, delete: true, progress: true, nativeStream: true, stopButton: true } },
  hooks: { afterSendSuccess: () => Effect.void, afterCommit: () => Effect.void }
}

describe("QA", async () => {
  for (const check of await conformance(fixture(richest))) it.concurrent(check.name, check.run)
})

describe.each(["keyed", "reconcilable"] as const)("QA, %s", async (kind) => {
  const doubts = (await conformance(fixture({ kind }))).filter(({ name }) => /unknown outcome|part/.test(name))
  for (const check of doubts) it.concurrent(check.name, check.run)
})
