import { matrix } from "postrider/channels/matrix"
import type { ConformanceFixture } from "postrider/testing"
import { matrixUser } from "../../support/MatrixUser.js"

/** Lets a user send what any check needs and no more, so that a test can use the rest up. */
export const meteredMessages = { rc_message: { per_second: 0.001, burst_count: 30 } }

export const matrixUsers = async (homeserver: string) => {
  const user = (name: string) => matrixUser(homeserver, name)
  const [bot, person, otherBot] = await Promise.all([user("bot"), user("person"), user("other")])
  return { bot, person, otherBot }
}

/** New users and rooms on a real homeserver that was started with `meteredMessages`. */
export const matrixFixture =
  (homeserver: string, users?: Awaited<ReturnType<typeof matrixUsers>>): ConformanceFixture =>
  async () => {
    const { bot, person, otherBot } = users ?? (await matrixUsers(homeserver))
    const [direct, room] = await Promise.all([person.createRoom(bot), person.createRoom(bot, otherBot)])
    const threadId = await person.say(room, "A thread starts here")

    const bytesAt = async (mxc: string) => {
      const url = `${homeserver}/_matrix/client/v1/media/download/${mxc.slice("mxc://".length)}`
      return new Uint8Array(
        await (await fetch(url, { headers: { authorization: `Bearer ${person.token}` } })).arrayBuffer()
      )
    }

    return {
      channel: (settings) => matrix({ homeserver, accessToken: bot.token, bots: [otherBot.id], ...settings }),
      userId: person.id,
      chats: {
        direct: { kind: "direct", id: direct },
        room: { kind: "group", id: room },
        thread: { kind: "thread", id: room, threadId }
      },
      replays: true,
      crowdMention: "@room",
      say: async (chat, { text, mention, file }) =>
        person.send(chat.id, {
          msgtype: file ? "m.image" : "m.text",
          body: mention ? `${bot.id}: ${text}` : text,
          "m.mentions": { user_ids: mention ? [bot.id] : [] },
          "m.relates_to": chat.threadId && { rel_type: "m.thread", event_id: chat.threadId },
          ...(file && {
            filename: file.name,
            info: { mimetype: file.mimeType },
            url: (await person.call("POST", "/media/v3/upload", file.bytes)).content_uri
          })
        }),
      visible: async (chat) => {
        const messages = await person.reads(chat.id, bot.id)
        // The homeserver's own push rules say who was notified, and how loudly.
        const { notifications } = await person.call("GET", "/notifications")
        const actionsFor = (id: string) =>
          JSON.stringify(notifications.find((one) => one.event.event_id === id)?.actions)
        const here = messages.filter(({ related }) => related?.event_id === chat.threadId)
        return Promise.all(
          here.map(async ({ id, content, related, edits }) => ({
            id,
            text: content.body,
            replyToId: related?.is_falling_back ? undefined : related?.["m.in_reply_to"]?.event_id,
            files: content.url ? [{ bytes: await bytesAt(content.url) }] : [],
            silent: actionsFor(id) === undefined,
            pingsCrowd: [id, ...edits.map((edit) => edit.event_id)].some((one) =>
              /"highlight"(,"value":true)?}/.test(actionsFor(one))
            )
          }))
        )
      },
      repost: async (chat, { id }) => {
        const { content } = await person.call("GET", `/rooms/${chat.id}/event/${id}`)
        await otherBot.send(chat.id, content)
      },
      refusals: {
        auth: async () => {
          await bot.call("POST", "/logout", {})
        },
        permission: async (chat) => {
          await person.call("POST", `/rooms/${chat.id}/kick`, { user_id: bot.id })
        },
        invalid_payload: async (chat) => ({ ...chat, threadId: "$no-such-event" }),
        rate_limit: async (chat) => {
          while (await bot.send(chat.id, {}, "org.example.filler").catch(() => undefined));
        }
      },
      close: async () => {}
    }
  }
