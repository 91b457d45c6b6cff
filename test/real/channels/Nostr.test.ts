import { nsecEncode } from "nostr-tools/nip19"
import { nostr } from "postrider/channels/nostr"
import { type ConformanceFixture, conformance } from "postrider/testing"
import { it } from "vitest"
import { FakeNostr, NostrUser } from "../../support/FakeNostr.js"

const fixture: ConformanceFixture = async () => {
  const relay = await new FakeNostr().start()
  const [bot, ann] = [new NostrUser(), new NostrUser()]
  ann.listInboxes(relay, relay.wsUrl)
  const refuse = (reason: string) => async () => {
    relay.refusal = reason
  }
  const writeAbout = (id: string, kind: number, content = "") =>
    ann.write(relay, bot, content, { kind, tags: Object.entries({ p: bot.pubkey, e: id }) })
  let reactionId = ""
  return {
    channel: (settings) => nostr({ privateKey: nsecEncode(bot.secret), relays: [relay.wsUrl], ...settings }),
    userId: ann.npub,
    chats: { direct: { kind: "direct", id: ann.npub } },
    say: (_, { text, file }) => ann.write(relay, bot, text, file && relay.upload({ ...file, name: text }, bot)),
    delete: (_, id) => writeAbout(id, 5),
    react: async (_, { id }, { remove }) => {
      reactionId = await (remove ? writeAbout(reactionId, 5) : writeAbout(id!, 7, "+"))
    },
    reactionsOn: async (_, id) => {
      const about = (kind: number, id: string) =>
        ann.read(relay).filter((event) => event.kind === kind && event.tags.some((tag) => tag.join() === `e,${id}`))
      const standing = about(7, id).filter((reaction) => about(5, reaction.id).length === 0)
      return [...new Map(standing.map(({ id, content }) => [id, content])).values()]
    },
    share: (_, content) =>
      "to" in content ? writeAbout(content.to.id, 14, content.text) : ann.write(relay, bot, relay.url, { kind: 15 }),
    visible: async () =>
      ann
        .read(relay)
        .filter(({ kind }) => kind === 14)
        .map(({ id, content, tags }) => ({
          id,
          text: content,
          replyToId: tags.find(([name]) => name === "e")?.[1]
        })),
    refusals: {
      transient: refuse("error: could not write"),
      rate_limit: refuse("rate-limited: slow down"),
      permission: refuse("blocked: not a member"),
      invalid_payload: refuse("invalid: too far in the past"),
      not_found: async () => ({ kind: "direct", id: new NostrUser().npub })
    },
    replays: true,
    close: () => relay.stop()
  }
}

// Signing and checking take both sides tens of milliseconds a message, which is too slow for the unit tests.
for (const check of await conformance(fixture)) it(check.name, check.run)
