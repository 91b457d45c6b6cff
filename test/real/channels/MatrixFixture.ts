import { matrix } from "postrider/channels/matrix"
import type { ConformanceFixture } from "postrider/testing"
import { withEncryption } from "../../support/MatrixClient.js"
import { edit, matrixUser, reaction } from "../../support/MatrixUser.js"

/** Lets a user send what any check needs and no more, so that a test can use the rest up. */
export const meteredMessages = { rc_message: { per_second: 0.001, burst_count: 60 } }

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

    const written = (text: string, mention: boolean) => ({
      msgtype: "m.text",
      body: mention ? `${bot.id}: ${text}` : text,
      "m.mentions": { user_ids: mention ? [bot.id] : [] }
    })
    const inThread = (event_id?: string) => event_id && { rel_type: "m.thread", event_id }
    const pollText = (text: string) => ({ "org.matrix.msc1767.text": text })

    /** A reaction of the bot's is a button if a line of the message says what it means. */
    const buttonsOf = async (room: string, id: string, body: string) =>
      (await person.reactions(room, id, bot.id)).map(({ key }) => ({
        key,
        label:
          body
            .split("\n")
            .find((line) => line.startsWith(`${key} `))
            ?.slice(key.length + 1) ?? key
      }))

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
          ...written(text, mention),
          "m.relates_to": inThread(chat.threadId),
          ...(file && {
            msgtype: "m.image",
            filename: file.name,
            info: { mimetype: file.mimeType },
            ...(await person.upload(file.bytes))
          })
        }),
      edit: (chat, id, { text, mention }) => person.send(chat.id, edit(id, written(text, mention))),
      delete: (chat, id) => person.redact(chat.id, id),
      react: async (chat, { id }, { emoji, remove }) =>
        remove
          ? person.redact(chat.id, (await person.reactions(chat.id, id!, person.id))[0]!.event_id)
          : person.send(chat.id, reaction(id!, emoji), "m.reaction"),
      press: async (chat, { id, text }, wanted) => {
        const { key } = (await buttonsOf(chat.id, id!, text)).find(({ label }) => label === wanted)!
        await person.send(chat.id, reaction(id!, key), "m.reaction")
      },
      reactionsOn: async (chat, id) => (await person.reactions(chat.id, id, bot.id)).map(({ key }) => key),
      moveChat: async (chat) => {
        const { replacement_room: id } = await person.call("POST", `/rooms/${chat.id}/upgrade`, { new_version: "12" })
        await person.call("POST", `/rooms/${id}/invite`, { user_id: bot.id })
        return { ...chat, id }
      },
      removeBot: (chat) => person.call("POST", `/rooms/${chat.id}/kick`, { user_id: bot.id }),
      share: async ({ id: room }, content) => {
        switch (content.kind) {
          case "quote":
          case "quotedFile": {
            const related = { "m.in_reply_to": { event_id: content.to.id } }
            return person.send(room, { ...written(content.text, false), "m.relates_to": related })
          }
          case "threadRoot": {
            const related = inThread(await person.say(room, content.root))
            return person.send(room, { ...written(content.text, true), "m.relates_to": related })
          }
          case "forward":
            return person.send(room, { ...written(content.text, false), "m.forwarded": { sender: otherBot.id } })
          case "location": {
            const geo_uri = `geo:${content.latitude},${content.longitude};u=10`
            return person.send(room, { msgtype: "m.location", body: content.name, geo_uri })
          }
          case "poll": {
            const type = "org.matrix.msc3381.poll.start"
            const answers = content.options.map((option) => ({ id: option, ...pollText(option) }))
            return person.send(room, { [type]: { question: pollText(content.question), answers } }, type)
          }
          case "sticker":
            return person.send(
              room,
              { body: "A cat", info: {}, ...(await person.upload(Buffer.from("cat"))) },
              "m.sticker"
            )
          case "linkCard": {
            const formatted_body = `<a href="${content.url}">${content.title}</a>`
            return person.send(room, {
              ...written(content.title, false),
              format: "org.matrix.custom.html",
              formatted_body
            })
          }
          default:
            return person.send(room, { call_id: "1", version: "1", lifetime: 60_000 }, "m.call.invite")
        }
      },
      visible: async (chat) => {
        const messages = await person.reads(chat.id, bot.id)
        const actionsFor = await person.alerts()
        const here = messages.filter(({ related }) => related?.event_id === chat.threadId)
        return Promise.all(
          here.map(async ({ id, content, related, edits }) => ({
            id,
            text: content.body,
            replyToId: related?.is_falling_back ? undefined : related?.["m.in_reply_to"]?.event_id,
            files: content.filename ? [{ bytes: await person.download(content) }] : [],
            buttons: (await buttonsOf(chat.id, id, content.body)).map(({ label }) => label),
            silent: actionsFor(id) === undefined,
            pingsCrowd: [id, ...edits.map((edit) => edit.event_id)].some((one) =>
              /"highlight"(,"value":true)?}/.test(actionsFor(one))
            )
          }))
        )
      },
      repost: async (chat, { id }) => {
        await otherBot.send(chat.id, await person.content(chat.id, id!))
      },
      refusals: {
        auth: async () => {
          await bot.call("POST", "/logout", {})
        },
        permission: async (chat) => {
          await person.call("POST", `/rooms/${chat.id}/kick`, { user_id: bot.id })
        },
        invalid_payload: async (chat) => ({ ...chat, threadId: "$no-such-event" }),
        rate_limit: async () => {
          const elsewhere = await bot.createRoom()
          while (await bot.send(elsewhere, {}, "org.example.filler").catch(() => undefined));
        }
      },
      close: async () => {}
    }
  }

/** The same in encrypted rooms, where the person is on matrix-js-sdk. */
export const encryptedMatrixFixture =
  (homeserver: string): ConformanceFixture =>
  async (gateway) => {
    const users = await matrixUsers(homeserver)
    const person = await withEncryption(users.person)
    return { ...(await matrixFixture(homeserver, { ...users, person })(gateway)), close: async () => person.stop() }
  }
