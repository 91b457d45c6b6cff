import { irc } from "postrider/channels/irc"
import type { ConformanceFixture } from "postrider/testing"
import { freshName, ircUser } from "../../support/IrcUser.js"

/** A new person and channel on a real server. The person connects to `port`, and the bot as `connection` says. */
export const ircFixture =
  (port: number, connection: { port: number; tls: boolean; ca?: string }): ConformanceFixture =>
  async () => {
    const person = await ircUser(port)
    const [nick, room] = [freshName("bot"), freshName("#room")]
    await person.write(`JOIN ${room}`)
    return {
      channel: (settings) => irc({ host: "127.0.0.1", ...connection, nick, join: [room], ...settings }),
      userId: person.mask,
      chats: { direct: { kind: "direct", id: person.nick }, room: { kind: "group", id: room } },
      say: async (chat, { text, mention }) => {
        // After a restart the bot may have had to take another nick.
        const joined = person.lines.findLast((line) => line.includes(`:${nick}`) && line.includes(" JOIN "))
        const current = new RegExp(`${nick}_*`).exec(joined ?? "")?.[0] ?? nick
        await person.write(
          `PRIVMSG ${chat.kind === "direct" ? current : room} :${mention ? `${current}: ` : ""}${text}`
        )
      },
      visible: (chat) => person.reads(chat.id),
      refusals: {
        not_found: async () => ({ kind: "direct", id: freshName("nobody") }),
        invalid_payload: async () => ({ kind: "direct", id: `${person.nick},${room}` }),
        permission: async () => {
          await person.write(`MODE ${room} +m`)
          return { kind: "group", id: room }
        }
      },
      close: async () => person.close()
    }
  }
