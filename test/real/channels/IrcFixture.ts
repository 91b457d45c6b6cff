import type { MessageTarget } from "postrider/channel-message"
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
    // After a restart the bot may have had to take another nick.
    const currentNick = () => {
      const joined = person.lines.findLast((line) => line.includes(`:${nick}`) && line.includes(" JOIN "))
      return new RegExp(`${nick}_*`).exec(joined ?? "")?.[0] ?? nick
    }
    const addressOf = ({ kind }: MessageTarget) => (kind === "direct" ? currentNick() : room)
    return {
      channel: (settings) => irc({ host: "127.0.0.1", ...connection, nick, join: [room], ...settings }),
      userId: person.mask,
      chats: { direct: { kind: "direct", id: person.nick }, room: { kind: "group", id: room } },
      say: (chat, { text, mention }) =>
        person.write(`PRIVMSG ${addressOf(chat)} :${mention ? `${currentNick()}: ` : ""}${text}`),
      share: async (chat, content) =>
        content.kind === "quote" &&
        person.write(`@+reply=${content.to.id} PRIVMSG ${addressOf(chat)} :${content.text}`),
      react: (chat, { id }, { emoji, remove }) =>
        person.write(`@+draft/reply=${id};+draft/${remove ? "unreact" : "react"}=${emoji} TAGMSG ${addressOf(chat)}`),
      reactionsOn: async (_, id) => {
        await person.write()
        const last = person.lines.findLast((line) => line.includes(`+reply=${id}`) && line.includes(" TAGMSG "))
        return /\+draft\/react=([^; ]+)/.exec(last ?? "")?.slice(1) ?? []
      },
      removeBot: () => person.write(`KICK ${room} ${currentNick()}`),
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
