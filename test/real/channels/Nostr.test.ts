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
  return {
    channel: (settings) => nostr({ privateKey: nsecEncode(bot.secret), relays: [relay.wsUrl], ...settings }),
    userId: ann.npub,
    chats: { direct: { kind: "direct", id: ann.npub } },
    say: (_, { text }) => ann.write(relay, bot, text),
    visible: async () =>
      ann.read(relay).map(({ id, content, tags }) => ({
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
